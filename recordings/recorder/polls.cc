// Records completions, from ibv_poll_cq() and from ibv_start_poll().

#include <poll.h>

#include <cerrno>
#include <utility>

#include "recordings/recorder/channel.h"
#include "recordings/recorder/objects.h"
#include "recordings/recorder/shadows.h"

namespace cq::recorder {
namespace {

// A program that spins on a CQ would otherwise fill the ring.
constexpr uint32_t kEmptyPollEveryMs = 50;

// Reading the event would take it from the program.
bool HasUnreadEvent(const ibv_context& context) {
  const int saved = errno;
  pollfd events = {context.async_fd, POLLIN, 0};
  const bool any = poll(&events, 1, 0) > 0;
  errno = saved;
  return any;
}

void SendCompletion(const ibv_context* context, const CqShadow& cq,
                    const ibv_wc& wc) {
  Send({.kind = MessageKind::kCompletion,
        .unseen_event =
            wc.status == IBV_WC_WR_FLUSH_ERR && HasUnreadEvent(*context),
        .device = ShadowOf<ContextShadow>(context).device,
        .cq = cq.id,
        .qp_num = static_cast<int32_t>(wc.qp_num),
        .code = static_cast<int32_t>(wc.status),
        // On an error the opcode is garbage.
        .opcode = wc.status == IBV_WC_SUCCESS ? static_cast<int32_t>(wc.opcode)
                                              : kAbsent,
        .wr_id = wc.wr_id});
}

// Taken before a poll, since the thread may sleep after it.
struct PollStart {
  explicit PollStart(const CqShadow& cq) : destroys(cq.destroys) {}

  uint32_t destroys;
  uint32_t ms = NowMs();
};

void SendEmptyPoll(CqShadow& cq, const PollStart& start) {
  if (std::exchange(cq.destroys_when_empty, start.destroys) != start.destroys) {
    Send({.kind = MessageKind::kEmptied, .cq = cq.id, .count = start.destroys});
  }
  if (start.ms - cq.last_empty_ms >= kEmptyPollEveryMs) {
    cq.last_empty_ms = start.ms;
    Send({.kind = MessageKind::kEmptyPoll, .cq = cq.id, .time_ms = start.ms});
  }
}

int PollCq(ibv_cq* cq, int budget, ibv_wc* completions) {
  CqShadow& shadow = AdoptCq(cq);
  const QueueGuard guard(shadow.polls);
  const PollStart start(shadow);
  const int count =
      ShadowOf<ContextShadow>(cq->context).ops.poll_cq(cq, budget, completions);
  if (shadow.polls.nested()) {
    return count;
  }
  for (int i = 0; i < count; ++i) {
    SendCompletion(cq->context, shadow, completions[i]);
  }
  if (count == 0 && budget > 0) {
    SendEmptyPoll(shadow, start);
  }
  return count;
}

void SendCurrent(ibv_cq_ex* cq, const CqShadow& shadow) {
  ibv_wc wc = {.wr_id = cq->wr_id, .status = cq->status};
  wc.qp_num = cq->read_qp_num != nullptr ? ibv_wc_read_qp_num(cq) : kAbsent;
  if (wc.status == IBV_WC_SUCCESS) {
    wc.opcode = ibv_wc_read_opcode(cq);
  }
  SendCompletion(cq->context, shadow, wc);
}

// The program calls ibv_end_poll() only if this succeeds.
int StartPoll(ibv_cq_ex* cq, ibv_poll_cq_attr* attributes) {
  auto& shadow = ShadowOf<CqShadow>(cq);
  shadow.polls.Lock();
  const PollStart start(shadow);
  const int ret = shadow.original.start_poll(cq, attributes);
  if (ret == 0) {
    SendCurrent(cq, shadow);
    return ret;
  }
  if (ret == ENOENT) {
    SendEmptyPoll(shadow, start);
  }
  shadow.polls.Unlock();
  return ret;
}

int NextPoll(ibv_cq_ex* cq) {
  auto& shadow = ShadowOf<CqShadow>(cq);
  const PollStart start(shadow);
  const int ret = shadow.original.next_poll(cq);
  if (ret == 0) {
    SendCurrent(cq, shadow);
  } else if (ret == ENOENT) {
    SendEmptyPoll(shadow, start);
  }
  return ret;
}

void EndPoll(ibv_cq_ex* cq) {
  auto& shadow = ShadowOf<CqShadow>(cq);
  shadow.original.end_poll(cq);
  shadow.polls.Unlock();
}

}  // namespace

void HookPolls(ibv_context& context, ContextShadow& shadow) {
  Hook(context.ops.poll_cq, shadow.ops.poll_cq, &PollCq);
}

void HookPolls(ibv_cq_ex& cq, CqShadow& shadow) {
  Hook(cq.start_poll, shadow.original.start_poll, &StartPoll);
  Hook(cq.next_poll, shadow.original.next_poll, &NextPoll);
  Hook(cq.end_poll, shadow.original.end_poll, &EndPoll);
}

}  // namespace cq::recorder
