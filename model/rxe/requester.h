// The requester: sends one packet of the WQE at req.wqe_index, or finds that it
// has to pause, or that the WQE is bad. The revisions differ mostly in which of
// those take the error path, and in what that path stops.

#ifndef CQCHECK_MODEL_RXE_REQUESTER_H_
#define CQCHECK_MODEL_RXE_REQUESTER_H_

#include <utility>

#include "core/kit.h"
#include "model/rxe/completer.h"
#include "model/rxe/driver.h"
#include "model/rxe/packets.h"
#include "model/rxe/qp_state.h"
#include "model/rxe/settings.h"
#include "model/rxe/truth.h"
#include "properties/contract.h"

namespace rxe {

class Requester : Driver {
 public:
  Requester(const Parts& parts, Completer& completer)
      : Driver(parts), completer_(completer) {}

  Task rxe_requester() {
    if (qp.state == cq::QpState::kErr || qp.req.stopped) {
      Wqe* wqe = req_next_wqe();
      if (wqe != nullptr && switches.stopped_requester_hands_over) {
        return Error(*wqe);
      }
      cq::Note("is stopped, and does nothing");
      return Task::kIdle;
    }
    if (qp.req.need_retry && !qp.req.wait_for_rnr_timer) {
      req_retry();
      qp.req.need_retry = false;
    }
    Wqe* wqe = req_next_wqe();
    if (wqe == nullptr) {
      return Task::kIdle;
    }
    if (rxe_wqe_is_fenced(*wqe)) {
      cq::Note(RequestOf(wqe->wr_id), " pauses: fence");
      qp.req.wait_fence = true;
      return Task::kIdle;
    }
    return IsLocal(wqe->opcode) ? rxe_do_local_ops(*wqe) : TrySend(*wqe);
  }

 private:
  Wqe* req_next_wqe() {
    return qp.wqe_index < qp.sq.size() ? &qp.sq[qp.wqe_index] : nullptr;
  }

  // Goes back to the oldest unacknowledged PSN. Statuses and credits stay.
  void req_retry() {
    cq::Note("req_retry: rewinds to PSN ", qp.comp.psn);
    qp.wqe_index = qp.cons;
    qp.req.psn = qp.comp.psn;
    qp.req.mid_message = false;
    bool first = true;
    for (int i = qp.cons;
         i < qp.sq.size() && qp.sq[i].state != WqeState::kPosted; ++i) {
      Wqe& wqe = qp.sq[i];
      if (wqe.state == WqeState::kDone) {
        continue;
      }
      if (!std::exchange(first, false)) {
        wqe.resid = wqe.length;
      } else if (wqe.opcode != Opcode::kRead) {
        retry_first_write_send(wqe);
      }
      wqe.state = WqeState::kPosted;
    }
  }

  // Skips the packets that have been acknowledged, which may be all of them.
  void retry_first_write_send(Wqe& wqe) {
    const cq::Seq acknowledged = sizes.Wrap(qp.comp.psn - wqe.first_psn);
    const bool some_left = acknowledged < wqe.length;
    wqe.resid = some_left ? wqe.length - acknowledged : 0;
    qp.req.mid_message = some_left && acknowledged != 0;
  }

  bool rxe_wqe_is_fenced(const Wqe& wqe) const {
    const bool at_head = qp.wqe_index == qp.cons;
    if (!switches.fence_counts_reads) {
      return wqe.fence && !at_head;
    }
    if (wqe.opcode == Opcode::kLocalInv) {
      return !at_head;
    }
    return wqe.fence && qp.req.rd_atomic != sizes.max_rd_atomic;
  }

  Task rxe_do_local_ops(Wqe& wqe) {
    truth.Ran(wqe.wr_id);
    truth.Executed(wqe.wr_id);
    wqe.state = WqeState::kDone;
    wqe.SetStatus(Status::kSuccess);
    ++qp.wqe_index;
    if (wqe.signaled || switches.local_ops_always_wake) {
      WakeCompleter();
    }
    return Task::kAgain;
  }

  Task TrySend(Wqe& wqe) {
    if (sizes.After(qp.req.psn, qp.comp.psn + sizes.window)) {
      qp.req.wait_psn = true;
      return PauseFor(Pause::kWindow, wqe);
    }
    if (network.skb_out() > sizes.skb_high) {
      qp.req.need_req_skb = true;
      return PauseFor(Pause::kSkbs, wqe);
    }
    if (wqe.opcode == Opcode::kBadOpcode) {
      Reject(wqe, "next_opcode: ", Status::kLocQpOpErr);
      return switches.bad_opcode_is_error ? Error(wqe) : Task::kIdle;
    }
    if (wqe.opcode == Opcode::kRead && !check_init_depth(wqe)) {
      return PauseFor(Pause::kReadDepth, wqe);
    }
    if (wqe.opcode == Opcode::kBadLkey) {
      Reject(wqe, "finish_packet: ", Status::kLocQpOpErr);
      return Error(wqe);
    }
    const Packet packet = init_req_packet(wqe);
    rxe_xmit_packet(packet);
    update_wqe_psn(wqe, packet);
    update_state(wqe, packet);
    return Task::kAgain;
  }

  // Returns whether the READ holds a credit.
  bool check_init_depth(Wqe& wqe) {
    if (!wqe.has_rd_atomic) {
      wqe.has_rd_atomic = qp.req.rd_atomic > 0;
      qp.req.need_rd_atomic = !wqe.has_rd_atomic;
      qp.req.rd_atomic -= wqe.has_rd_atomic ? 1 : 0;
    }
    return wqe.has_rd_atomic;
  }

  Packet init_req_packet(const Wqe& wqe) {
    const bool read = wqe.opcode == Opcode::kRead;
    const bool last = read || wqe.resid <= 1;
    const bool ack_req = last || ++qp.req.noack_pkts == sizes.ack_interval;
    if (ack_req) {
      qp.req.noack_pkts = 0;
    }
    return {.psn = qp.req.psn,
            .psns = read ? PacketsLeft(wqe) : 1,
            .opcode = wqe.opcode,
            .last = last,
            .ack_req = ack_req,
            .wr_id = wqe.wr_id};
  }

  // An empty message still takes a packet.
  static cq::Seq PacketsLeft(const Wqe& wqe) {
    return wqe.resid == 0 ? 1 : wqe.resid;
  }

  void rxe_xmit_packet(const Packet& packet) {
    cq::Note("sends PSN ", packet.psn, " of ", RequestOf(packet.wr_id));
    truth.Ran(packet.wr_id);
    network.Enqueue(packet);
  }

  void update_wqe_psn(Wqe& wqe, const Packet& packet) {
    if (!qp.req.mid_message) {
      wqe.first_psn = packet.psn;
      wqe.last_psn = sizes.Wrap(packet.psn + PacketsLeft(wqe) - 1);
    }
    qp.req.psn = sizes.Wrap(packet.psn + packet.psns);
  }

  void update_state(Wqe& wqe, const Packet& packet) {
    if (wqe.opcode != Opcode::kRead) {
      wqe.resid = PacketsLeft(wqe) - 1;
    }
    wqe.state = packet.last ? WqeState::kPending : WqeState::kProcessing;
    qp.wqe_index += packet.last ? 1 : 0;
    qp.req.mid_message = !packet.last;
    qp.req.need_req_skb = false;
    qp.retrans_timer = true;
  }

  // The caller has set the flag that gets the requester woken.
  Task PauseFor(Pause pause, Wqe& wqe) {
    cq::Note(RequestOf(wqe.wr_id), " pauses: ", NameOf(pause));
    if (!switches.pauses_are_errors) {
      return Task::kIdle;
    }
    wqe.SetStatus(Status::kLocQpOpErr, pause);
    return Error(wqe);
  }

  void Reject(Wqe& wqe, const char* function, Status status) {
    cq::Note(function, NameOf(status));
    truth.FailedLocally(wqe.wr_id);
    wqe.SetStatus(status);
  }

  // The label `err:`.
  Task Error(Wqe& wqe) {
    cq::Note("marks ", RequestOf(wqe.wr_id), " as error");
    wqe.state = WqeState::kError;
    qp.wqe_index += switches.advance_on_error ? 1 : 0;
    if (switches.error_stops == ErrorStops::kQp) {
      rxe_qp_error();
      return Task::kIdle;
    }
    qp.req.stopped |= switches.error_stops == ErrorStops::kRequester;
    while (completer_.rxe_completer() == Task::kAgain) {
    }
    return Task::kIdle;
  }

  Completer& completer_;
};

}  // namespace rxe

#endif  // CQCHECK_MODEL_RXE_REQUESTER_H_
