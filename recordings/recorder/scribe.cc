#include "recordings/recorder/scribe.h"

#include <algorithm>

#include "recordings/recorder/line_writer.h"

namespace cq::recorder {
namespace {

// How long a CQ must stay empty for its first `idle` line. Each later one needs
// twice as long as the last.
constexpr uint32_t kFirstIdleMs = 500;
// Beyond this, a post that has not returned is given up on.
constexpr size_t kMostHeld = size_t{1} << 20;

uint64_t QueueKey(Verb post, const Message& message) {
  return uint64_t{post == Verb::kPostSrqRecv ? message.srq : message.qp} << 8 |
         static_cast<uint8_t>(post);
}

template <typename Words, typename Meaning>
bool Means(const Words& words, int code, Meaning meaning) {
  const auto* word = recordings::WordFor(words, code);
  return word != nullptr && word->meaning == meaning;
}

}  // namespace

Scribe::Scribe(const std::string& kernel, Describe describe)
    : describe_(std::move(describe)) {
  LineWriter(text_, "meta")
      .Number(recordings::kFormatKey, recordings::kFormatVersion)
      .Text("kernel", kernel);
}

void Scribe::Add(const Message& message) {
  if (message.verb == Verb::kOutcome) {
    Conclude(message);
  } else if (message.verb < Verb::kOutcome) {
    open_[QueueKey(message.verb, message)].push_back(released_ + held_.size());
    held_.push_back({message, /*open=*/true});
  } else {
    held_.push_back({message});
  }
  Release(/*everything=*/false);
}

void Scribe::Conclude(const Message& outcome) {
  std::vector<uint64_t>& places = open_[QueueKey(outcome.post, outcome)];
  for (size_t i = 0; i < places.size(); ++i) {
    const bool accepted =
        !outcome.withdrawn && (outcome.ret == 0 || i < outcome.count);
    if (places[i] >= released_) {
      Held& held = held_[places[i] - released_];
      held.open = false;
      held.message.withdrawn = outcome.withdrawn;
      held.message.ret = accepted ? 0 : outcome.ret;
      // The device may have seen it only now, however long ago it was built.
      held.message.time_ms = outcome.time_ms;
    } else if (!accepted) {
      WriteMissed("the refusal of a post that was very slow to return");
    }
  }
  places.clear();
}

// A post that never returns may have been accepted, and is written so.
void Scribe::Release(bool everything) {
  while (!held_.empty() &&
         (!held_.front().open || everything || held_.size() > kMostHeld)) {
    Write(held_.front().message);
    held_.pop_front();
    ++released_;
  }
}

void Scribe::Finish(int exit_code) {
  Release(/*everything=*/true);
  LineWriter(text_, "end").Number("exit_code", exit_code);
}

// What happens to a QP may lead to a completion on its CQs or its peer's, so
// their idle time starts again.
void Scribe::Touch(const Message& message, uint32_t qp) {
  const auto touch = [&](uint32_t id) {
    if (const auto found = cqs_.find(id); found != cqs_.end()) {
      // Threads stamp their messages before they queue for the ring.
      Cq& cq = found->second;
      cq.active_ms +=
          std::max(static_cast<int32_t>(message.time_ms - cq.active_ms), 0);
      cq.next_idle_ms = kFirstIdleMs;
    }
  };
  touch(message.cq);
  auto found = qps_.find(qp);
  for (int end = 0; end < 2 && found != qps_.end(); ++end) {
    touch(found->second.send_cq);
    touch(found->second.recv_cq);
    found = qps_.find(found->second.peer);
  }
}

uint32_t Scribe::QpNumbered(const Message& message) const {
  const auto found = numbered_.find({message.device, message.qp_num});
  return found == numbered_.end() ? 0 : found->second;
}

void Scribe::WriteMissed(const char* what) {
  if (missed_.insert(what).second) {
    LineWriter(text_, "unrecorded").Text("what", what);
  }
}

void Scribe::WriteDevice(int device) {
  if (devices_.insert(device).second) {
    const auto [name, driver] = describe_(device);
    LineWriter(text_, "meta").Text("device", name).Text("driver", driver);
  }
}

void Scribe::WritePost(const Message& post) {
  if (post.withdrawn) {
    return;
  }
  ++requests_;
  const bool sends = post.verb == Verb::kPostSend;
  // On iWARP the kernel makes the connection, with no modify to show for it.
  if (const auto qp = qps_.find(post.qp);
      sends && post.ret == 0 && qp != qps_.end() && qp->second.iwarp &&
      !std::exchange(qp->second.ready, true)) {
    LineWriter(text_, "modify_qp")
        .Number("qp", post.qp)
        .Text("state", "RTS")
        .Number("ret", 0)
        .Text("via", "rdma_cm");
  }
  const bool shared = post.verb == Verb::kPostSrqRecv;
  const char* receive = shared ? "post_srq_recv" : "post_recv";
  LineWriter line(text_, sends ? "post_send" : receive);
  line.Number(shared ? "srq" : "qp", shared ? post.srq : post.qp)
      .Number("wr_id", post.wr_id);
  if (sends) {
    line.Name("opcode", recordings::kSendOpcodes, post.opcode)
        .Flag("signaled", post.signaled)
        .Flag("fence", post.fenced);
  }
  line.Number("ret", post.ret).Number("t_ms", post.time_ms);
}

void Scribe::WriteCompletion(const Message& completion) {
  const uint32_t id = QpNumbered(completion);
  if (id == 0) {
    WriteMissed("the QP that a completion names");
    return;
  }
  Touch(completion, id);
  // The program's events, and iWARP's closing of a connection, are reasons for
  // a flush that the log would otherwise lack.
  if (const auto qp = qps_.find(id);
      qp != qps_.end() && (completion.unseen_event || qp->second.iwarp) &&
      Means(recordings::kStatuses, completion.code, WcStatus::kFlush) &&
      !std::exchange(qp->second.told_of_event, true)) {
    LineWriter(text_, "async").Number("qp", id).Text("type", "UNSEEN");
  }
  LineWriter line(text_, "wc");
  line.Number("cq", completion.cq)
      .Number("qp", id)
      .Number("wr_id", completion.wr_id)
      .Name("status", recordings::kStatuses, completion.code);
  if (completion.opcode != kAbsent) {
    line.Name("opcode", recordings::kCompletionOpcodes, completion.opcode);
  }
  line.Number("t_ms", completion.time_ms);
}

void Scribe::WriteCreation(const Message& creation) {
  WriteDevice(creation.device);
  qps_[creation.qp] = {.send_cq = creation.cq,
                       .recv_cq = creation.recv_cq,
                       .iwarp = creation.iwarp};
  numbered_[{creation.device, creation.qp_num}] = creation.qp;
  const auto* type = WordFor(recordings::kTransports, creation.code);
  LineWriter(text_, "create_qp")
      .Number("qp", creation.qp)
      .Text("type", type != nullptr ? type->name : "DRIVER")
      .Number("send_cq", creation.cq)
      .Number("recv_cq", creation.recv_cq)
      .NumberIf(creation.srq != 0, "srq", creation.srq)
      .Number("sq_depth", creation.count)
      .Number("rq_depth", creation.recv_depth)
      .Flag("sq_sig_all", creation.signaled)
      .Number("qp_num", creation.qp_num);
}

void Scribe::WriteModify(const Message& modify) {
  using recordings::kStates;
  const uint32_t peer = modify.qp_num == kAbsent ? 0 : QpNumbered(modify);
  if (const auto qp = qps_.find(modify.qp);
      qp != qps_.end() && modify.ret == 0 && modify.verb == Verb::kModifyQp) {
    qp->second.peer = peer != 0 ? peer : qp->second.peer;
    if (Means(kStates, modify.code, recordings::State::kReset)) {
      qp->second.ready = qp->second.told_of_event = false;
    } else if (!Means(kStates, modify.code, recordings::State::kInit) &&
               !Means(kStates, modify.code, recordings::State::kRtr)) {
      qp->second.ready = true;
    }
  }
  const auto* state = WordFor(kStates, modify.code);
  LineWriter(text_, modify.verb == Verb::kQueryQp ? "query_qp" : "modify_qp")
      .Number("qp", modify.qp)
      .Text("state", state != nullptr ? state->name : "UNKNOWN")
      .Number("ret", modify.ret)
      .NumberIf(peer != 0, "dest_qp", peer)
      .NumberIf(modify.timeout != kAbsent, "timeout", modify.timeout)
      .NumberIf(modify.retries != kAbsent, "retry_cnt", modify.retries)
      .NumberIf(modify.rnr_retries != kAbsent, "rnr_retry", modify.rnr_retries)
      .Number("t_ms", modify.time_ms);
}

void Scribe::WriteIdle(const Message& poll) {
  Cq& cq = cqs_[poll.cq];
  const auto idle_ms = static_cast<int32_t>(poll.time_ms - cq.active_ms);
  if (idle_ms >= static_cast<int64_t>(cq.next_idle_ms)) {
    cq.next_idle_ms = 2 * static_cast<uint32_t>(idle_ms);
    LineWriter(text_, "idle")
        .Number("cq", poll.cq)
        .Number("idle_ms", idle_ms)
        .Number("t_ms", poll.time_ms);
  }
}

void Scribe::Write(const Message& message) {
  switch (message.verb) {
    case Verb::kCompletion:
      return WriteCompletion(message);
    case Verb::kEmptyPoll:
      return WriteIdle(message);
    case Verb::kCreateCq:
      WriteDevice(message.device);
      cqs_[message.cq] = {message.time_ms, kFirstIdleMs};
      LineWriter(text_, "create_cq")
          .Number("cq", message.cq)
          .Number("depth", message.count);
      return;
    case Verb::kDestroyCq:
      cqs_.erase(message.cq);
      return;
    case Verb::kCreateSrq:
      LineWriter(text_, "create_srq")
          .Number("srq", message.srq)
          .Number("depth", message.count);
      return;
    case Verb::kCreateQp:
      return WriteCreation(message);
    case Verb::kModifyQp:
    case Verb::kQueryQp:
      WriteModify(message);
      break;
    case Verb::kStopping:
      LineWriter(text_, "stopping").Number("qp", message.qp);
      break;
    case Verb::kDestroyQp:
      LineWriter(text_, "destroy_qp")
          .Number("qp", message.qp)
          .Number("ret", message.ret);
      break;
    case Verb::kAsync:
      LineWriter(text_, "async")
          .Name("type", recordings::kNews, message.code)
          .NumberIf(message.qp != 0, "qp", message.qp)
          .NumberIf(Means(recordings::kNews, message.code,
                          recordings::News::kCqOverrun),
                    "cq", message.cq)
          .Number("t_ms", message.time_ms);
      break;
    case Verb::kUnknownQp:
      return WriteMissed("a queue that a vendor's own verbs made");
    case Verb::kUnknownCq:
      return WriteMissed("a CQ that a vendor's own verbs made");
    default:
      WritePost(message);
  }
  Touch(message, message.qp);
  if (message.verb == Verb::kDestroyQp && message.ret == 0) {
    qps_.erase(message.qp);
    open_.erase(QueueKey(Verb::kPostSend, message));
    open_.erase(QueueKey(Verb::kPostRecv, message));
  }
}

}  // namespace cq::recorder
