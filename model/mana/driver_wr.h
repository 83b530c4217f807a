// Posting. It succeeds in every state: in ERR the WR waits in its shadow for
// some later poll. Posting shares no lock with polling.

#ifndef CQCHECK_MODEL_MANA_DRIVER_WR_H_
#define CQCHECK_MODEL_MANA_DRIVER_WR_H_

#include <utility>

#include "core/kit.h"
#include "model/mana/driver.h"

namespace mana {

inline bool Driver::post_send(int qp, const verbs::SendWr& wr) {
  const bool mmq = verbs::IsLocal(wr.opcode);
  if (state_.qps[qp].Shadow(mmq).size() == config_.verbs.depth ||
      !device_.HasRoom(qp, mmq ? HwQueue::kMmq : HwQueue::kSreq)) {
    return false;
  }
  return config_.verbs.connected() ? mana_ib_post_send_rc(qp, wr)
                                   : mana_ib_post_send_ud(qp, wr);
}

inline bool Driver::mana_ib_post_send_rc(int qp, const verbs::SendWr& wr) {
  DriverQp& rc = state_.qps[qp];
  const uint32_t mask = config_.psn_mask();
  const bool mmq = verbs::IsLocal(wr.opcode);

  // Only the first WR after a change of ring is fenced without being asked.
  const bool owed =
      std::exchange(mmq ? rc.mmq_fence_owed : rc.sq_fence_owed, false);
  const bool fenced = wr.fence || owed;
  cq::Seq packets = 0;
  if (mmq) {
    rc.sq_fence_owed = true;
    rc.next_fsn = (rc.next_fsn + 1) & mask;
  } else {
    rc.mmq_fence_owed = has_.fence_mmq_after_sq;
    const auto mtu = static_cast<uint32_t>(config_.verbs.mtu);
    packets = cq::Max(1, (wr.length + (mtu - 1)) / mtu);
    rc.next_psn = (rc.next_psn + packets) & mask;
  }

  const ShadowWqe shadow{
      .psn = (rc.next_psn - 1) & mask,
      .fsn = (rc.next_fsn - 1) & mask,
      .wr_id = wr.wr_id,
      .signaled = wr.signaled,
      .fenced = fenced && (wr.signaled || has_.keep_unsignaled_fence)};
  rc.Shadow(mmq).PushBack(shadow);
  cq::Note(mmq ? "on MMQ, FSN " : "on SREQ, last PSN ", shadow.Key(mmq));
  device_.PostSend(qp, mmq,
                   {.sequence = shadow.Key(mmq),
                    .wr_id = wr.wr_id,
                    .read = wr.opcode == verbs::Opcode::kRead,
                    .fenced = fenced,
                    .wants_cqe = mmq && wr.signaled},
                   packets);

  if (config_.arm == Arming::kAtPost && !mmq && wr.signaled &&
      !std::exchange(rc.arm_outstanding, true)) {
    device_.ArmPsn(qp, shadow_queue_get_next_to_signal(rc)->psn);
  }
  notify_after_post({qp, Side::kSend});
  return true;
}

inline bool Driver::mana_ib_post_send_ud(int qp, const verbs::SendWr& wr) {
  if (wr.opcode != verbs::Opcode::kSend) {
    return false;
  }
  DriverQp& ud = state_.qps[qp];
  const cq::Seq offset =
      std::exchange(ud.next_psn, (ud.next_psn + 1) & config_.psn_mask());
  ud.shadow_sq.PushBack(
      {.psn = offset, .wr_id = wr.wr_id, .signaled = wr.signaled});
  device_.PostSend(qp, /*mmq=*/false,
                   {.sequence = offset,
                    .wr_id = wr.wr_id,
                    .wants_cqe = wr.signaled || has_.signal_every_datagram},
                   /*packets=*/1);
  if (!has_.post_calls_handler && is_listed({qp, Side::kSend})) {
    upcalls_.comp_handler(config_.verbs.CqOf(Side::kSend));
  }
  notify_after_post({qp, Side::kSend});
  return true;
}

inline bool Driver::post_recv(int qp, cq::Count wr_id) {
  DriverQp& owner = state_.qps[qp];
  if (owner.shadow_rq.size() == config_.verbs.depth ||
      !device_.HasRoom(qp, HwQueue::kRresp)) {
    return false;
  }
  const RecvWqe wqe{.offset = owner.next_recv_offset, .wr_id = wr_id};
  owner.next_recv_offset = (wqe.offset + 1) & config_.psn_mask();
  owner.shadow_rq.PushBack(wqe);
  device_.PostRecv(qp, wqe);
  notify_after_post({qp, Side::kRecv});
  return true;
}

inline void Driver::notify_after_post(cq::WorkQueue queue, cq::Where where) {
  if (has_.post_calls_handler && is_listed(queue)) {
    call_handler(config_.verbs.CqOf(queue.side), where);
  }
}

}  // namespace mana

#endif  // CQCHECK_MODEL_MANA_DRIVER_WR_H_
