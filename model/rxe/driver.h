// The driver's entry points other than its tasks: the verbs, packet arrival,
// the skb destructor and the timers. Each leaves a fact in the QP and wakes a
// task. Every wake-up is explicit, so that a missing one shows as a hang.

#ifndef CQCHECK_MODEL_RXE_DRIVER_H_
#define CQCHECK_MODEL_RXE_DRIVER_H_

#include <cstdint>

#include "core/kit.h"
#include "model/rxe/network.h"
#include "model/rxe/packets.h"
#include "model/rxe/qp_state.h"
#include "model/rxe/settings.h"
#include "model/rxe/truth.h"
#include "properties/contract.h"

namespace rxe {

// What the parts of the driver share.
struct Parts {
  Qp& qp;
  const Sizes& sizes;
  const Switches& switches;
  Network& network;
  Truth& truth;
  cq::Contract& contract;
};

class Driver : protected Parts {
 public:
  explicit Driver(const Parts& parts) : Parts(parts) {}

  void rxe_qp_from_attr(cq::Seq sq_psn) {
    qp.state = cq::QpState::kRts;
    qp.req = {.psn = sq_psn,
              .rd_atomic = static_cast<uint8_t>(sizes.max_rd_atomic)};
    qp.comp = {.psn = sq_psn};
    reset_retry_counters();
  }

  void rxe_qp_error() {
    if (qp.state != cq::QpState::kErr) {
      contract.StateChanged(kSendQueue.qp, "ERR");
      truth.EnteredErr();
    }
    qp.state = cq::QpState::kErr;
    WakeRequester();
    WakeCompleter();
    // In ERR, the timers could only wake a task by luck.
    qp.retrans_timer = qp.rnr_nak_timer = false;
    network.Disconnect();
  }

  // For a user-space QP this is only a doorbell, in ERR too.
  void rxe_post_send(const Wqe& wqe) {
    truth.Accepted(wqe.wr_id, wqe.opcode, wqe.fence);
    qp.sq.PushBack(wqe);
    WakeRequester();
  }

  Cqe rxe_poll_cq() { return qp.scq.PopFront(); }

  void rxe_comp_queue_pkt(const Response& response) {
    cq::Note(NameOf(response.syndrome), " ", response.psn, " arrives");
    qp.resp_pkts.PushBack(response);
    WakeCompleter();
  }

  void rxe_skb_tx_dtor() {
    if (qp.req.need_req_skb && network.skb_out() < sizes.skb_low) {
      cq::Note("rxe_skb_tx_dtor: wakes the requester");
      WakeRequester();
    }
  }

  void retransmit_timer() {
    qp.retrans_timer = false;
    qp.comp.timeout = true;
    WakeCompleter();
  }

  void rnr_nak_timer() {
    qp.rnr_nak_timer = false;
    if (switches.rewind_waits_for_rnr) {
      qp.req.need_retry = true;
      qp.req.wait_for_rnr_timer = false;
    }
    WakeRequester();
  }

  // Forgets the slots that both cursors have passed. The driver leaves its
  // timer running on an empty queue, where it can only be early for a later
  // request; that request's own timer covers the case, and is charged as a
  // loss.
  void EndRun() {
    for (; qp.cons > 0 && qp.wqe_index > 0; --qp.cons, --qp.wqe_index) {
      qp.sq.PopFront();
    }
    qp.retrans_timer &= !qp.sq.empty();
  }

 protected:
  void WakeRequester() { qp.req_task = true; }
  void WakeCompleter() {
    (switches.one_task ? qp.req_task : qp.comp_task) = true;
  }

  void reset_retry_counters() {
    qp.comp.retry_cnt = qp.comp.rnr_retry = sizes.retries;
    qp.comp.started_retry = false;
  }
};

}  // namespace rxe

#endif  // CQCHECK_MODEL_RXE_DRIVER_H_
