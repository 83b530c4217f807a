// The rules about a QP as a whole: its states, its lives and its drains.
// Include monitor.h, not this.

#ifndef CQCHECK_PROPERTIES_MONITOR_QPS_H_
#define CQCHECK_PROPERTIES_MONITOR_QPS_H_

#include <array>
#include <utility>

#include "properties/monitor.h"
#include "properties/records.h"

namespace cq {

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::JudgeOrigin(int qp, bool retires, Where where) {
  static constexpr std::array<std::array<const char*, 2>, 3> kClauses = {{
      {"a stale CQE changes the QP's state", "a stale CQE retires a request"},
      {"stale work changes the QP's state", "stale work retires a request"},
      {"a stale timer changes the QP's state",
       "a stale timer retires a request"},
  }};
  if (origin_ != Origin::kCall && origin_life_ != Life(qp)) {
    Check(Rule::kResetIsClean, false,
          kClauses[static_cast<int>(origin_) - 1][retires ? 1 : 0], where);
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::StateChanged(int qp, const char* state,
                                           bool terminal, Where where) {
  judge_.Note(where.function, ": ", state);
  JudgeOrigin(qp, /*retires=*/false, where);
  if (std::exchange(ledger_.qps[qp].terminal, terminal) || terminal) {
    judge_.Check(Rule::kTerminalIsFinal, terminal, "a terminal state is left",
                 state, where);
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::GaveBack(int qp, Where where) {
  Number& resources = ledger_.qps[qp].resources;
  Check(Rule::kNoLeak, resources > 0,
        "a reference or a credit is given back that is not held", where);
  resources -= resources > 0 ? 1 : 0;
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::ModifyReturned(int qp, QpState target,
                                             bool succeeded,
                                             Leftovers leftovers) {
  judge_.Note("modify to ", target, succeeded ? " returns" : " fails");
  Qp& record = ledger_.qps[qp];
  const Modifying modify = std::exchange(record.modify, Modifying::kNone);
  if (!succeeded) {
    return;
  }
  if (target == QpState::kReset) {
    EndLife(record, leftovers);
  } else if (target == QpState::kRts) {
    Resume(record);
    record.faulted = modify == Modifying::kToRtsFaulted;
  } else if (!judge_.Supplies(kDeviceEvents)) {
    PresumeStopped(record);
  }
}

// The QP reaches RTS, perhaps from SQE.
template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Resume(Qp& qp) {
  qp.err_requested = false;
  for (Records& queue : qp.queues) {
    bool had_error = std::exchange(queue.in_error, false);
    queue.error_reported = false;
    for (RequestRecord& record : queue.requests) {
      if (record.open && !record.released) {
        had_error |= record.fate == Fate::kFailed;
        record.error_is_over |= had_error;
        record.follows_error = false;
      }
    }
  }
}

// Without device events, assume that ERR has stopped both queues, and any
// unsignaled send that no error precedes may have succeeded first.
template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::PresumeStopped(Qp& qp) {
  for (Records& queue : qp.queues) {
    for (RequestRecord& record : queue.requests) {
      if (record.open && MaySucceedSilently(queue, record)) {
        record.fate = Fate::kFinished;
      }
    }
    queue.stopped = kAllLanes;
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::EndLife(Qp& qp, Leftovers leftovers) {
  judge_.Exercise(Rule::kResetIsClean);
  const bool discards =
      leftovers == Leftovers::kDiscarded && judge_.Supplies(kDriverEvents);
  ++qp.life;
  qp.faulted = qp.err_requested = false;
  for (Records& queue : qp.queues) {
    queue.stopped = qp.dead ? kAllLanes : 0;
    queue.in_error = queue.error_reported = false;
    // A completion that was already made may outlive a RESET.
    for (RequestRecord& record : queue.requests) {
      // After two RESETs, nothing tells which life a request came from.
      record.error_is_over |= std::exchange(record.released, true);
      record.before_drain = false;
      if (!record.open || (!record.retired && discards)) {
        record = {};
      }
    }
    records::Trim(queue);
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::DestroyReturned(int qp, Where where) {
  judge_.Note("destroy returns");
  Qp& record = ledger_.qps[qp];
  Check(Rule::kNoLeak, record.resources == 0,
        "a QP is destroyed with a reference or a credit held", where);
  EndLife(record, Leftovers::kDiscarded);
  record.destroying = record.terminal = false;
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::DrainCalled(WorkQueue queue) {
  Queue(queue).draining = true;
  for (RequestRecord& record : Queue(queue).requests) {
    record.before_drain = record.open && !record.released;
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::DrainReturned(WorkQueue queue, bool gave_up,
                                            Where where) {
  judge_.Note(gave_up ? "the drain gives up" : "the drain returns");
  Records& records = Queue(queue);
  records.draining = false;
  bool unhandled = false;
  for (RequestRecord& record : records.requests) {
    if (!record.before_drain) {
      continue;
    }
    // A send that has succeeded silently has no completion to handle. It keeps
    // its mark, in case it is reported as flushed after all.
    const bool over = record.fate == Fate::kFinished ||
                      (record.overtaken && !judge_.Supplies(kDeviceEvents));
    const bool silent = over && MaySucceedSilently(records, record);
    unhandled |= !record.completed && !silent;
    record.before_drain = silent && !gave_up;
  }
  if (!gave_up) {
    Check(Rule::kDrainIsComplete, !unhandled,
          "a drain returns with a request unhandled", where);
  }
}

}  // namespace cq

#endif  // CQCHECK_PROPERTIES_MONITOR_QPS_H_
