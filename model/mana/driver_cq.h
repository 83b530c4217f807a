// Polling and arming. A poll handles CQEs for as long as it has room for
// completions, and flushes listed QPs only once it has found the ring empty. A
// CQE that runs out of room stays pending, and is handled again from its start.

#ifndef CQCHECK_MODEL_MANA_DRIVER_CQ_H_
#define CQCHECK_MODEL_MANA_DRIVER_CQ_H_

#include <cstdint>

#include "core/kit.h"
#include "model/mana/driver.h"

namespace mana {

inline void Driver::poll_cq(int cq, int budget) {
  state_.cqs[cq].poll = {.step = Poll::Step::kReadCqe,
                         .room = static_cast<uint8_t>(budget)};
  mana_ib_poll_cq(cq);
  if (!config_.split_poll) {
    FinishPoll(cq);
  }
}

inline void Driver::FinishPoll(int cq) {
  while (state_.cqs[cq].poll.step != Poll::Step::kIdle) {
    mana_ib_poll_cq(cq);
  }
}

inline void Driver::PollActions(cq::Actions& actions) {
  actions.When(config_.split_poll, [&] {
    actions.ForEach("cq", config_.verbs.cqs(), [&](int cq) {
      actions.AddFair("poll_cq_continues", "poller",
                      state_.cqs[cq].poll.step != Poll::Step::kIdle,
                      [&] { mana_ib_poll_cq(cq); });
    });
  });
}

inline bool Driver::HasUnreadCqe(int cq) const {
  return state_.cqs[cq].has_pending_cqe || !device_.CqRing(cq).empty();
}

inline int Driver::MostCompletions(int cq) const {
  if (!HasUnreadCqe(cq) && !mana_ib_cq_has_flush_work(cq) &&
      !config_.split_poll) {
    return 0;
  }
  int outstanding = 0;
  for (int qp = 0; qp < config_.verbs.qps; ++qp) {
    outstanding += state_.qps[qp].Outstanding(Side::kSend) +
                   state_.qps[qp].Outstanding(Side::kRecv);
  }
  return config_.split_poll ? config_.verbs.requests() : outstanding;
}

// One step of a poll, between which a post can land.
inline void Driver::mana_ib_poll_cq(int cq) {
  DriverCq& queue = state_.cqs[cq];
  Poll& poll = queue.poll;
  if (poll.step == Poll::Step::kPickArm) {
    pick_arm_psn(cq);
    return;
  }
  if (poll.step == Poll::Step::kRingArm) {
    const int qp = queue.pending_cqe.qp;
    if (poll.has_arm_psn) {
      device_.ArmPsn(qp, poll.arm_psn);
    } else {
      state_.qps[qp].arm_outstanding = false;
    }
    poll = {.step = Poll::Step::kReadCqe, .room = poll.room};
    finish_cqe(cq);
    return;
  }
  if (poll.room > 0 && poll.step == Poll::Step::kReadCqe) {
    if (!queue.has_pending_cqe && !device_.CqRing(cq).empty()) {
      queue.pending_cqe = device_.CqRing(cq).PopFront();
      queue.has_pending_cqe = true;
      queue.armed_at -= queue.armed_at > 0 ? 1 : 0;
    }
    if (queue.has_pending_cqe) {
      mana_handle_cqe(cq);
      return;
    }
    poll.step = Poll::Step::kFlush;
  }
  if (poll.room == 0 || !mana_flush_completions(cq)) {
    poll = {};
    upcalls_.PollReturned(cq);
  }
}

inline void Driver::mana_handle_cqe(int cq) {
  DriverCq& queue = state_.cqs[cq];
  const Cqe cqe = queue.pending_cqe;
  const DriverQp& owner = state_.qps[cqe.qp];
  if (cqe.type == CqeType::kNoQp || owner.destroying || owner.freed ||
      owner.generation != cqe.generation) {
    cq::Note("drops a CQE that has no QP");
    queue.pending_cqe = {};
    queue.has_pending_cqe = false;
    return;
  }
  cq::Note("reads CQE ", cqe);
  mana_get_qp_ref(cqe.qp);
  const Prompt prompt(contract_, cq::Origin::kCqe, cqe.life);
  bool consumed = true;
  if (cqe.type == CqeType::kArmedCmpl) {
    if (handle_psn_cqe(cq, cqe)) {
      return;
    }
    consumed = false;
  } else if (cqe.type == CqeType::kLwr) {
    consumed = mana_advance_send(cq, cqe.qp, /*mmq=*/true, cqe.sequence);
  } else if (cqe.type == CqeType::kUdSend) {
    handle_ud_sq_cqe(cq, cqe);
  } else if (cqe.type == CqeType::kRecv) {
    handle_rq_cqe(cq, cqe);
  } else {
    consumed = handle_error_cqe(cq, cqe);
  }
  if (consumed) {
    finish_cqe(cq);
  } else {
    cq::Note("no room: the CQE stays pending");
    mana_put_qp_ref(cqe.qp);
  }
}

inline void Driver::finish_cqe(int cq) {
  DriverCq& queue = state_.cqs[cq];
  mana_put_qp_ref(queue.pending_cqe.qp, cq::Where::Here("mana_handle_cqe"));
  queue.pending_cqe = {};
  queue.has_pending_cqe = false;
}

// If it returns true, the poll's next two steps arm again and finish the CQE.
inline bool Driver::handle_psn_cqe(int cq, const Cqe& cqe) {
  if (!mana_advance_send(cq, cqe.qp, /*mmq=*/false, cqe.sequence)) {
    return false;
  }
  state_.cqs[cq].poll.step = Poll::Step::kPickArm;
  return true;
}

inline void Driver::pick_arm_psn(int cq) {
  const Cqe& cqe = state_.cqs[cq].pending_cqe;
  Poll& poll = state_.cqs[cq].poll;
  poll.step = Poll::Step::kRingArm;
  if (const auto* wqe = shadow_queue_get_next_to_signal(state_.qps[cqe.qp])) {
    poll.has_arm_psn = true;
    poll.arm_psn = wqe->psn;
  } else if (config_.arm == Arming::kFallback) {
    poll.has_arm_psn = true;
    poll.arm_psn = has_.mask_arm_psn ? (cqe.sequence + 1) & config_.psn_mask()
                                     : cqe.sequence + 1;
  } else {
    cq::Note("finds no signaled WR to arm");
  }
}

// The cursor passes what it returns, so no entry is chosen twice.
inline const ShadowWqe* Driver::shadow_queue_get_next_to_signal(DriverQp& qp) {
  while (static_cast<int>(qp.arm_cursor) < qp.shadow_sq.size()) {
    const ShadowWqe& wqe = qp.shadow_sq[static_cast<int>(qp.arm_cursor++)];
    if (wqe.signaled) {
      return &wqe;
    }
  }
  return nullptr;
}

inline bool Driver::room_for(int cq, const ShadowWqe& wqe) const {
  return state_.cqs[cq].poll.room > 0 ||
         (has_.retire_without_room && !wqe.signaled);
}

// Retires as successes the entries of one shadow up to `sequence`, which is not
// checked against what was posted. Returns false if room runs out.
inline bool Driver::mana_advance_send(int cq, int qp, bool mmq,
                                      cq::Seq sequence) {
  const cq::Ring<ShadowWqe>& shadow = state_.qps[qp].Shadow(mmq);
  while (!shadow.empty() && PsnLe(shadow.front().Key(mmq), sequence)) {
    if (!mana_complete_send_dependencies(cq, qp, mmq) ||
        !room_for(cq, shadow.front())) {
      return false;
    }
    mana_complete_send(cq, qp, mmq, WcStatus::kSuccess);
  }
  return true;
}

// If the oldest entry of one shadow is fenced, retires as successes those of
// the other that it waited for. Their own fenced marks are not looked at.
inline bool Driver::mana_complete_send_dependencies(int cq, int qp, bool mmq) {
  const ShadowWqe& wqe = state_.qps[qp].Shadow(mmq).front();
  const cq::Ring<ShadowWqe>& other = state_.qps[qp].Shadow(!mmq);
  while (wqe.fenced && !other.empty() &&
         PsnLe(other.front().Key(!mmq), wqe.Key(!mmq))) {
    if (!room_for(cq, other.front())) {
      return false;
    }
    mana_complete_send(cq, qp, !mmq, WcStatus::kSuccess);
  }
  return true;
}

inline void Driver::mana_complete_send(int cq, int qp, bool mmq,
                                       WcStatus status, cq::Where where) {
  DriverQp& owner = state_.qps[qp];
  const ShadowWqe wqe = owner.Shadow(mmq).PopFront();
  owner.arm_cursor -= !mmq && owner.arm_cursor > 0 ? 1 : 0;
  const cq::Request request{{qp, Side::kSend}, wqe.wr_id};
  const bool completes = wqe.signaled || status != WcStatus::kSuccess;
  contract_.Retired(request, status, completes, "", where);
  if (completes) {
    --state_.cqs[cq].poll.room;
    upcalls_.Complete(cq, request, status, where);
  }
}

inline void Driver::complete_recv(int cq, int qp, WcStatus status,
                                  cq::Where where) {
  const cq::Request request{{qp, Side::kRecv},
                            state_.qps[qp].shadow_rq.PopFront().wr_id};
  contract_.Retired(request, status, /*completes=*/true, "", where);
  --state_.cqs[cq].poll.room;
  upcalls_.Complete(cq, request, status, where);
}

// Matches by offset, passing over unsignaled entries only.
inline void Driver::handle_ud_sq_cqe(int cq, const Cqe& cqe) {
  const cq::Ring<ShadowWqe>& shadow = state_.qps[cqe.qp].shadow_sq;
  for (int index = 0; index < shadow.size(); ++index) {
    if (shadow[index].psn == cqe.sequence) {
      for (int count = 0; count <= index; ++count) {
        mana_complete_send(cq, cqe.qp, /*mmq=*/false, WcStatus::kSuccess);
      }
      return;
    }
    if (shadow[index].signaled) {
      return;
    }
  }
}

inline void Driver::handle_rq_cqe(int cq, const Cqe& cqe) {
  const cq::Ring<RecvWqe>& shadow = state_.qps[cqe.qp].shadow_rq;
  if (!shadow.empty() && shadow.front().offset == cqe.sequence) {
    complete_recv(cq, cqe.qp, WcStatus::kSuccess);
  }
}

inline bool Driver::mana_cqe_is_send(const Cqe& cqe) const {
  if (config_.swap_recv_rings && config_.verbs.connected() &&
      (cqe.queue == HwQueue::kRreq || cqe.queue == HwQueue::kRresp)) {
    return cqe.queue == HwQueue::kRresp;
  }
  return cqe.queue != HwQueue::kRresp && cqe.queue != HwQueue::kSresp;
}

// The victim is the oldest entry left in the shadow, whatever the CQE names.
inline bool Driver::handle_error_cqe(int cq, const Cqe& cqe) {
  DriverQp& owner = state_.qps[cqe.qp];
  const Poll& poll = state_.cqs[cq].poll;
  const bool send = mana_cqe_is_send(cqe);
  const bool mmq = cqe.queue == HwQueue::kMmq;
  const WcStatus status =
      cqe.type == CqeType::kErrorFlush ? WcStatus::kFlush : WcStatus::kError;

  if (send && config_.verbs.connected() &&
      (!mana_advance_send(cq, cqe.qp, mmq, cqe.sequence - 1) ||
       (poll.room == 0 && !has_.retire_without_room))) {
    return false;
  }
  if (send && !owner.Shadow(mmq).empty()) {
    if ((has_.victim_retires_dependencies &&
         !mana_complete_send_dependencies(cq, cqe.qp, mmq)) ||
        poll.room == 0) {
      return false;
    }
    mana_complete_send(cq, cqe.qp, mmq, status);
  } else if (!send && !owner.shadow_rq.empty()) {
    complete_recv(cq, cqe.qp, status);
  }

  // The other side waits for the error work, or for the consumer's modify.
  list_qp(cq, {cqe.qp, send ? Side::kSend : Side::kRecv});
  if (config_.verbs.qp_type != verbs::QpType::kGsi || has_.gsi_error_work) {
    mana_ib_schedule_qp_error(cqe.qp);
  }
  return true;
}

// Merges the two send shadows into posting order.
inline bool Driver::next_shadow_wqe_is_sq(const DriverQp& qp) const {
  if (qp.shadow_sq.empty() || qp.shadow_mmq.empty()) {
    return qp.shadow_mmq.empty();
  }
  return PsnLe(qp.shadow_sq.front().psn, qp.shadow_mmq.front().psn) &&
         PsnLe(qp.shadow_sq.front().fsn, qp.shadow_mmq.front().fsn);
}

// Flushes one WR, or returns false at the end of the lists. A QP stays listed
// when it is empty, so that later WRs are flushed too.
inline bool Driver::mana_flush_completions(int cq) {
  DriverCq& queue = state_.cqs[cq];
  const auto& [send_list, recv_list] = queue.err_qp_lists;
  for (uint8_t& done = queue.poll.flushed_qps;
       done < send_list.size() + recv_list.size(); ++done) {
    const bool send = done < send_list.size();
    const int qp = send ? send_list[done] : recv_list[done - send_list.size()];
    const DriverQp& owner = state_.qps[qp];
    contract_.Touched(!owner.freed, "a listed QP");
    if (send && owner.Outstanding(Side::kSend) > 0) {
      mana_complete_send(cq, qp, !next_shadow_wqe_is_sq(owner),
                         WcStatus::kFlush);
      return true;
    }
    if (!send && !owner.shadow_rq.empty()) {
      complete_recv(cq, qp, WcStatus::kFlush);
      return true;
    }
  }
  return false;
}

inline bool Driver::mana_ib_cq_has_flush_work(int cq) const {
  for (const Side side : {Side::kSend, Side::kRecv}) {
    for (const int qp : state_.cqs[cq].err_qp_lists[static_cast<int>(side)]) {
      if (state_.qps[qp].Outstanding(side) > 0) {
        return true;
      }
    }
  }
  return false;
}

// mana_ib_arm_cq. Unread CQEs are left to the device, which interrupts if it is
// armed behind them. The same place cannot be armed twice, so then the doorbell
// moves one slot on, if that slot is filled.
inline bool Driver::req_notify_cq(int cq) {
  DriverCq& queue = state_.cqs[cq];
  const int unread = device_.CqRing(cq).size();
  const int place = static_cast<int>(queue.armed_at);
  if (place <= unread) {
    if (place > 0) {
      cq::Note("mana_ib_arm_cq: arms past an unread CQE");
    }
    ++queue.armed_at;
    device_.ArmCq(cq, place);
  }
  return (has_.report_pending_cqe && queue.has_pending_cqe) ||
         (has_.report_flush_work && mana_ib_cq_has_flush_work(cq)) ||
         (has_.report_unread_cqe && unread > 0);
}

inline void Driver::mana_ib_cq_clean(int cq, int qp) {
  const auto is_mine = [&](const Cqe& cqe) {
    return cqe.type != CqeType::kNoQp && cqe.qp == qp &&
           cqe.generation == state_.qps[qp].generation;
  };
  DriverCq& queue = state_.cqs[cq];
  if (is_mine(queue.pending_cqe)) {
    queue.pending_cqe = {};
    queue.has_pending_cqe = false;
  }
  for (Cqe& cqe : device_.CqRing(cq)) {
    if (is_mine(cqe)) {
      cq::Note("mana_ib_cq_clean: blanks CQE ", cqe);
      cqe = {};
    }
  }
}

}  // namespace mana

#endif  // CQCHECK_MODEL_MANA_DRIVER_CQ_H_
