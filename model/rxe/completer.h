// The completer: takes one response or one timeout, and applies it to the WQE
// at the head of the send queue. It alone retires WQEs and writes CQEs.

#ifndef CQCHECK_MODEL_RXE_COMPLETER_H_
#define CQCHECK_MODEL_RXE_COMPLETER_H_

#include <cstdint>
#include <utility>

#include "core/kit.h"
#include "model/rxe/driver.h"
#include "model/rxe/packets.h"
#include "model/rxe/qp_state.h"
#include "model/rxe/settings.h"
#include "model/rxe/truth.h"
#include "properties/contract.h"

namespace rxe {

// What a task's function tells the loop that runs it.
enum class Task : uint8_t { kAgain, kIdle };

class Completer : Driver {
 public:
  explicit Completer(const Parts& parts) : Driver(parts) {}

  Task rxe_completer() {
    const int written = qp.scq.size();
    const Task next = Run();
    for (int i = written; i < qp.scq.size(); ++i) {
      if (qp.scq[i].status != Status::kSuccess) {
        truth.ReportedError(qp.state);
      }
    }
    return next;
  }

 private:
  Task Run() {
    if (qp.state == cq::QpState::kErr) {
      qp.resp_pkts.Clear();
      flush_send_queue();
      return Task::kIdle;
    }
    const bool timeout = std::exchange(qp.comp.timeout, false);
    if (qp.req.need_retry) {
      cq::Note("waits for the rewind");
      return Task::kIdle;
    }
    if (qp.resp_pkts.empty()) {
      return RunWithoutPacket(timeout);
    }
    return RunWithPacket(qp.resp_pkts.PopFront());
  }

  // Retires the WQEs at the head that need no ACK. Returns the next, or null if
  // there is none or the requester has yet to start it.
  Wqe* get_wqe() {
    for (; qp.cons < qp.sq.size(); do_complete(qp.sq[qp.cons])) {
      Wqe& wqe = qp.sq[qp.cons];
      if (wqe.state != WqeState::kDone) {
        return wqe.state == WqeState::kPosted ? nullptr : &wqe;
      }
    }
    return nullptr;
  }

  Task RunWithoutPacket(bool timeout) {
    Wqe* wqe = get_wqe();
    if (wqe != nullptr && wqe->state == WqeState::kError) {
      return Error(*wqe);
    }
    if (timeout && qp.cons < qp.sq.size()) {
      return wqe == nullptr ? Task::kIdle : ErrorRetry(*wqe);
    }
    if (!qp.req.stopped && sizes.After(qp.req.psn, qp.comp.psn)) {
      qp.retrans_timer = true;
    }
    return Task::kIdle;
  }

  Task RunWithPacket(const Response& packet) {
    while (Wqe* wqe = get_wqe()) {
      if (wqe->state == WqeState::kError) {
        return Error(*wqe);
      }
      if (!sizes.After(packet.psn, wqe->last_psn)) {
        return check_psn(packet, *wqe);
      }
      if (wqe->state != WqeState::kPending) {
        return Drop(packet);
      }
      // A later response acknowledges a WRITE, but shows that a READ's own
      // response was lost.
      if (wqe->opcode == Opcode::kRead) {
        return RetryOnce(*wqe);
      }
      reset_retry_counters();
      complete_wqe(*wqe);
    }
    return Task::kAgain;
  }

  static Task Drop(const Response& packet) {
    cq::Note("drops ", NameOf(packet.syndrome), " ", packet.psn);
    return Task::kAgain;
  }

  Task check_psn(const Response& packet, Wqe& wqe) {
    if (sizes.Before(packet.psn, qp.comp.psn)) {
      return packet.psn == wqe.last_psn ? complete_ack(packet, wqe)
                                        : Drop(packet);
    }
    if (wqe.opcode == Opcode::kRead && packet.psn != qp.comp.psn) {
      return Drop(packet);
    }
    return check_ack(packet, wqe);
  }

  Task check_ack(const Response& packet, Wqe& wqe) {
    switch (packet.syndrome) {
      case Syndrome::kAck:
        reset_retry_counters();
        return wqe.state == WqeState::kPending && packet.psn == wqe.last_psn
                   ? complete_ack(packet, wqe)
                   : UpdateComp(packet);
      case Syndrome::kReadData:
        return do_read(packet, wqe);
      case Syndrome::kSequenceNak:
        // It acknowledges everything before the gap.
        if (packet.psn != qp.comp.psn) {
          OpenWindow(packet.psn);
        }
        return RetryOnce(wqe);
      case Syndrome::kRnrNak:
        return RnrRetry(wqe);
      case Syndrome::kAccessNak:
        truth.TookFatalNak(packet);
        wqe.SetStatus(Status::kRemAccessErr);
        return Error(wqe);
    }
    cq::Fail("a response has no known syndrome");
  }

  Task do_read(const Response& packet, Wqe& wqe) {
    if (wqe.opcode != Opcode::kRead || wqe.resid == 0) {
      wqe.SetStatus(wqe.opcode == Opcode::kRead ? Status::kLocProtErr
                                                : Status::kFatalErr);
      return Error(wqe);
    }
    reset_retry_counters();
    wqe.resid = wqe.resid - 1;
    return wqe.resid == 0 && packet.more == 0 ? complete_ack(packet, wqe)
                                              : UpdateComp(packet);
  }

  // The response is the WQE's own last one.
  Task complete_ack(const Response& packet, Wqe& wqe) {
    if (std::exchange(wqe.has_rd_atomic, false)) {
      ++qp.req.rd_atomic;
      Resume(qp.req.need_rd_atomic);
    }
    do_complete(wqe);
    return sizes.Before(packet.psn, qp.comp.psn) ? Task::kAgain
                                                 : UpdateComp(packet);
  }

  // The response is a later WQE's.
  void complete_wqe(Wqe& wqe) {
    OpenWindow(sizes.Before(wqe.last_psn, qp.comp.psn) ? qp.comp.psn
                                                       : wqe.last_psn + 1);
    do_complete(wqe);
  }

  Task UpdateComp(const Response& packet) {
    OpenWindow(packet.psn + 1);
    return Task::kAgain;
  }

  void OpenWindow(cq::Seq next_psn) {
    qp.comp.psn = sizes.Wrap(next_psn);
    Resume(qp.req.wait_psn);
  }

  void Resume(bool& paused) {
    if (std::exchange(paused, false)) {
      cq::Note("wakes the requester");
      WakeRequester();
    }
  }

  static bool SpendRetry(uint8_t& left) {
    if (left == 0) {
      return false;
    }
    left -= left == kUnlimitedRetries ? 0 : 1;
    return true;
  }

  // During a retry only a timeout starts another.
  Task RetryOnce(Wqe& wqe) {
    return qp.comp.started_retry ? Task::kAgain : ErrorRetry(wqe);
  }

  Task ErrorRetry(Wqe& wqe) {
    if (!SpendRetry(qp.comp.retry_cnt)) {
      return GiveUp(wqe, Status::kRetryExcErr);
    }
    if (sizes.After(qp.req.psn, qp.comp.psn)) {
      cq::Note("asks for a rewind");
      qp.req.need_retry = qp.comp.started_retry = true;
      WakeRequester();
    } else {
      cq::Note("no PSN is unacknowledged, so no rewind");
    }
    return Task::kAgain;
  }

  Task RnrRetry(Wqe& wqe) {
    if (!SpendRetry(qp.comp.rnr_retry)) {
      return GiveUp(wqe, Status::kRnrRetryExcErr);
    }
    cq::Note("arms the RNR timer");
    (switches.rewind_waits_for_rnr ? qp.req.wait_for_rnr_timer
                                   : qp.req.need_retry) = true;
    qp.rnr_nak_timer = true;
    return Task::kIdle;
  }

  Task GiveUp(Wqe& wqe, Status status) {
    truth.RanOutOfRetries(wqe.wr_id);
    wqe.SetStatus(status);
    return Error(wqe);
  }

  Task Error(Wqe& wqe) {
    do_complete(wqe);
    rxe_qp_error();
    return Task::kIdle;
  }

  void do_complete(const Wqe& wqe) {
    Retire(wqe);
    Resume(qp.req.wait_fence);
  }

  // The status is a constant: whatever the WQE held is lost.
  void flush_send_queue() {
    while (qp.cons < qp.sq.size()) {
      Wqe& wqe = qp.sq[qp.cons];
      wqe.SetStatus(Status::kWrFlushErr);
      Retire(wqe);
    }
    qp.wqe_index = qp.cons;
  }

  void Retire(const Wqe& wqe, cq::Where where = cq::Where::Here()) {
    const bool completes = wqe.signaled || wqe.status != Status::kSuccess;
    contract.Retired(RequestOf(wqe.wr_id), KindOf(wqe.status), completes,
                     wqe.blamed == Pause::kNone ? "" : NameOf(wqe.blamed),
                     where);
    if (KindOf(wqe.status) == cq::WcStatus::kError) {
      cq::Note("its CQE says ", NameOf(wqe.status));
    }
    if (completes) {
      qp.scq.PushBack({wqe.wr_id, wqe.status});
    }
    ++qp.cons;
  }
};

}  // namespace rxe

#endif  // CQCHECK_MODEL_RXE_COMPLETER_H_
