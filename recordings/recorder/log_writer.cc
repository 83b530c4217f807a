#include "recordings/recorder/log_writer.h"

#include <algorithm>
#include <array>

#include "recordings/recorder/line_writer.h"

namespace cq::recorder {
namespace {

// How long a CQ must stay empty for its first `idle` line. Each later one needs
// twice as long as the last.
constexpr uint32_t kFirstIdleMs = 500;
// Beyond this, a post that has not returned is given up on.
constexpr size_t kMostHeld = size_t{1} << 20;

// For each BlindSpot.
constexpr std::array kBlindSpotNames = {
    "a QP that was made through dlsym() or by a verb that it does not know",
    "requests that are built by a function that it does not know",
    "the receives of XRC, of tag matching, of a WQ or of an unknown SRQ",
    "a queue that the program reads or writes directly",
    "what a vendor's own command does to a queue"};

uint64_t QueueKey(MessageKind post, const Message& message) {
  return uint64_t{post == MessageKind::kPostSrqRecv ? message.srq : message.qp}
             << 8 |
         static_cast<uint8_t>(post);
}

template <typename Words, typename Meaning>
bool Means(const Words& words, int code, Meaning meaning) {
  const auto* word = recordings::WordFor(words, code);
  return word != nullptr && word->meaning == meaning;
}

}  // namespace

LogWriter::LogWriter(const std::string& kernel, Describe describe)
    : describe_(std::move(describe)) {
  LineWriter(text_, "meta")
      .Number(recordings::kFormatKey, recordings::kFormatVersion)
      .Text("kernel", kernel);
}

void LogWriter::Add(const Message& message) {
  if (message.kind == MessageKind::kOutcome) {
    Conclude(message);
  } else if (message.kind < MessageKind::kOutcome) {
    open_[QueueKey(message.kind, message)].push_back(released_ + held_.size());
    held_.push_back({message, /*open=*/true});
  } else {
    held_.push_back({message});
  }
  Release(/*everything=*/false);
}

void LogWriter::Conclude(const Message& outcome) {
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
void LogWriter::Release(bool everything) {
  while (!held_.empty() &&
         (!held_.front().open || everything || held_.size() > kMostHeld)) {
    Write(held_.front().message);
    held_.pop_front();
    ++released_;
  }
}

void LogWriter::Finish(int exit_code, bool cut_short) {
  Release(/*everything=*/true);
  for (const auto& [id, cq] : cqs_) {
    RequirePolling(cq);
  }
  if (cut_short) {
    WriteMissed("the rest of a process that outlived the program");
  }
  LineWriter(text_, "end").Number("exit_code", exit_code);
}

// What happens to a QP may lead to a completion on its CQs or its peer's, so
// their idle time starts again.
void LogWriter::Touch(const Message& message, uint32_t qp) {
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

uint32_t LogWriter::QpNumbered(const Message& message) const {
  const auto found = numbered_.find({message.device, message.qp_num});
  return found == numbered_.end() ? 0 : found->second;
}

void LogWriter::WriteMissed(const char* what, uint32_t qp, uint32_t cq) {
  const auto is_first = [](auto& objects, uint32_t id) {
    const auto found = objects.find(id);
    return found != objects.end() && !std::exchange(found->second.missed, true);
  };
  const bool names_qp = is_first(qps_, qp);
  const bool names_cq = is_first(cqs_, cq);
  if (missed_.insert(what).second || names_qp || names_cq) {
    LineWriter(text_, "unrecorded")
        .Text("what", what)
        .NumberIf(names_qp, "qp", qp)
        .NumberIf(names_cq, "cq", cq);
  }
}

// A program may leave receives unused, but waits for a signaled send. So if the
// send's CQ is never polled, it may be read in a way that we cannot see.
void LogWriter::ExpectPolling(const Message& post) {
  const auto qp = qps_.find(post.qp);
  if (qp == qps_.end() || post.ret != 0) {
    return;
  }
  if (const auto cq = cqs_.find(qp->second.send_cq); cq != cqs_.end()) {
    cq->second.needs_polling |= post.signaled || qp->second.signals_all;
  }
}

void LogWriter::RequirePolling(const Cq& cq) {
  if (!cq.polled && (cq.needs_polling || cq.adopted)) {
    WriteMissed("the completions of a CQ that libibverbs never polled");
  }
}

void LogWriter::WriteEmptied(uint32_t id, Cq& cq) {
  if (std::exchange(cq.may_hold_leftovers, false)) {
    LineWriter(text_, "empty").Number("cq", id);
  }
}

void LogWriter::WriteDestroying(uint32_t qp) {
  LineWriter(text_, "stopping").Number("qp", qp);
  Qp& record = qps_[qp];
  record.destroying = true;
  for (const uint32_t id : std::set{record.send_cq, record.recv_cq}) {
    if (const auto cq = cqs_.find(id); cq != cqs_.end()) {
      ++cq->second.destroys;
      cq->second.may_hold_leftovers = true;
    }
  }
}

void LogWriter::WriteDestroyed(uint32_t qp, int ret) {
  const auto found = qps_.find(qp);
  if (found == qps_.end()) {
    return;  // The reuse of its number has shown it already.
  }
  LineWriter(text_, "destroy_qp").Number("qp", qp).Number("ret", ret);
  found->second.destroying = false;
  if (ret == 0) {
    qps_.erase(found);
    open_.erase(QueueKey(MessageKind::kPostSend, {.qp = qp}));
    open_.erase(QueueKey(MessageKind::kPostRecv, {.qp = qp}));
  }
}

void LogWriter::WriteDevice(int device) {
  if (devices_.insert(device).second) {
    const auto [name, driver] = describe_(device);
    LineWriter(text_, "meta").Text("device", name).Text("driver", driver);
  }
}

void LogWriter::WritePost(const Message& post) {
  if (post.withdrawn) {
    return;
  }
  ++requests_;
  const bool sends = post.kind == MessageKind::kPostSend;
  if (sends) {
    ExpectPolling(post);
  }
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
  const bool shared = post.kind == MessageKind::kPostSrqRecv;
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

void LogWriter::WriteCompletion(const Message& completion) {
  cqs_[completion.cq].polled = true;
  const uint32_t id = QpNumbered(completion);
  if (id == 0) {
    // A CQ that gives no QP's number is of no use for any of them.
    WriteMissed("the QP that a completion is for", 0,
                completion.qp_num == kAbsent ? completion.cq : 0);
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

void LogWriter::WriteCreation(const Message& creation) {
  WriteDevice(creation.device);
  // Another thread can be given the number before the destroy has told us.
  if (const auto old = qps_.find(QpNumbered(creation));
      old != qps_.end() && old->second.destroying) {
    WriteDestroyed(old->first, 0);
  }
  qps_[creation.qp] = {.send_cq = creation.cq,
                       .recv_cq = creation.recv_cq,
                       .iwarp = creation.iwarp,
                       .signals_all = creation.signaled};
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

void LogWriter::WriteModify(const Message& modify) {
  using recordings::kStates;
  const uint32_t peer = modify.qp_num == kAbsent ? 0 : QpNumbered(modify);
  if (const auto qp = qps_.find(modify.qp);
      qp != qps_.end() && modify.ret == 0 &&
      modify.kind == MessageKind::kModifyQp) {
    qp->second.peer = peer != 0 ? peer : qp->second.peer;
    if (Means(kStates, modify.code, recordings::State::kReset)) {
      qp->second.ready = qp->second.told_of_event = false;
    } else if (!Means(kStates, modify.code, recordings::State::kInit) &&
               !Means(kStates, modify.code, recordings::State::kRtr)) {
      qp->second.ready = true;
    }
  }
  const auto* state = WordFor(kStates, modify.code);
  LineWriter(text_,
             modify.kind == MessageKind::kQueryQp ? "query_qp" : "modify_qp")
      .Number("qp", modify.qp)
      .Text("state", state != nullptr ? state->name : "UNKNOWN")
      .Number("ret", modify.ret)
      .NumberIf(peer != 0, "dest_qp", peer)
      .NumberIf(modify.timeout != kAbsent, "timeout", modify.timeout)
      .NumberIf(modify.retries != kAbsent, "retry_cnt", modify.retries)
      .NumberIf(modify.rnr_retries != kAbsent, "rnr_retry", modify.rnr_retries)
      .Number("t_ms", modify.time_ms);
}

void LogWriter::WriteIdle(const Message& poll) {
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

void LogWriter::Write(const Message& message) {
  switch (message.kind) {
    case MessageKind::kCompletion:
      return WriteCompletion(message);
    case MessageKind::kEmptyPoll:
      return WriteIdle(message);
    case MessageKind::kEmptied: {
      Cq& cq = cqs_[message.cq];
      cq.polled = true;
      // Otherwise a destroy may have added to the CQ after the poll.
      if (message.count == cq.destroys) {
        WriteEmptied(message.cq, cq);
      }
      return;
    }
    case MessageKind::kCreateCq:
      WriteDevice(message.device);
      cqs_[message.cq] = {.active_ms = message.time_ms,
                          .next_idle_ms = kFirstIdleMs,
                          .adopted = message.adopted};
      LineWriter(text_, "create_cq")
          .Number("cq", message.cq)
          .Number("depth", message.count);
      return;
    case MessageKind::kDestroyCq:
      RequirePolling(cqs_[message.cq]);
      WriteEmptied(message.cq, cqs_[message.cq]);
      cqs_.erase(message.cq);
      return;
    case MessageKind::kCreateSrq:
      LineWriter(text_, "create_srq")
          .Number("srq", message.srq)
          .Number("depth", message.count);
      return;
    case MessageKind::kCreateQp:
      return WriteCreation(message);
    case MessageKind::kModifyQp:
    case MessageKind::kQueryQp:
      WriteModify(message);
      break;
    case MessageKind::kStopping:
      LineWriter(text_, "stopping").Number("qp", message.qp);
      break;
    case MessageKind::kDestroying:
      WriteDestroying(message.qp);
      break;
    case MessageKind::kDestroyQp:
      Touch(message, message.qp);
      return WriteDestroyed(message.qp, message.ret);
    case MessageKind::kAsync:
      LineWriter(text_, "async")
          .Name("type", recordings::kAsyncEvents, message.code)
          .NumberIf(message.qp != 0, "qp", message.qp)
          .NumberIf(Means(recordings::kAsyncEvents, message.code,
                          recordings::AsyncEffect::kCqOverrun),
                    "cq", message.cq)
          .Number("t_ms", message.time_ms);
      break;
    case MessageKind::kBlindSpot:
      // An unknown QP may have the number of one that has been destroyed.
      numbered_.erase({message.device, message.qp_num});
      return WriteMissed(kBlindSpotNames.at(message.code), message.qp,
                         message.cq);
    default:
      WritePost(message);
  }
  Touch(message, message.qp);
}

}  // namespace cq::recorder
