// The monitor for a front end that sees no driver events, but can put questions
// to the driver: it queries a QP's state, and polls a CQ when it likes. That
// decides some clauses of the rules that otherwise need driver events.

#ifndef CQCHECK_PROPERTIES_PROBING_MONITOR_H_
#define CQCHECK_PROPERTIES_PROBING_MONITOR_H_

#include <utility>

#include "properties/monitor.h"

namespace cq {

template <typename Storage, typename Judge>
class ProbingMonitor : public Monitor<Storage, Judge> {
 public:
  using Monitor<Storage, Judge>::Monitor;

  // A query, or a modify that has succeeded, shows whether the QP is in ERR.
  void ShowsError(int qp, bool is_error, Where where = Where::Here()) {
    if (std::exchange(this->ledger_.qps[qp].terminal, is_error)) {
      this->Check(Rule::kTerminalIsFinal, is_error,
                  "a QP leaves ERR with no RESET", where);
    }
  }

  // A RESET has been called, which is the one way out of ERR.
  void MayLeaveError(int qp) { this->ledger_.qps[qp].terminal = false; }

  // Since a RESET, nothing has been posted and there has been no fault. So only
  // an earlier life can have taken the QP from where the consumer left it.
  void QueriedUnused(bool is_as_left, Where where = Where::Here()) {
    this->Check(Rule::kResetIsClean, is_as_left,
                "the QP's state changes after a RESET, with no cause", where);
  }

  // A poll that began after the latest RESET has emptied this queue's CQ. So
  // the completions that were already made have come, and the RESET has
  // discarded all other requests, as a driver's events would have shown.
  void Emptied(WorkQueue queue) {
    for (RequestRecord& record : this->Queue(queue).requests) {
      record = record.released ? RequestRecord{} : record;
    }
    records::Trim(this->Queue(queue));
  }

  // The handler wakes a consumer that has armed this queue's CQ.
  void WokenFor(WorkQueue queue) {
    if (this->ObserveQueue(this->Queue(queue), queue.side, /*polling=*/false)) {
      this->judge_.Exercise(Rule::kNoLostWakeup);
    }
  }

  // The consumer sleeps, and nothing else will ever happen. A poll then gives
  // a completion; or it gives none, but leads to a wake-up.
  void SleptForEver(bool on_flush, Where where = Where::Here()) {
    const Wait wait = on_flush ? Wait::kFlushWakeup : Wait::kWakeup;
    this->Check(Rule::kNoLostWakeup, false,
                kWaits[static_cast<int>(wait)].clause, where);
  }

  // After a post, for a front end that has no duty to spare for this stretch.
  void NoteQuietStretch(int qp) {
    if (this->OnlyUnsignaled(this->ledger_.qps[qp])) {
      this->judge_.Exercise(Rule::kQuietWhenUnsignaled);
    }
  }
};

}  // namespace cq

#endif  // CQCHECK_PROPERTIES_PROBING_MONITOR_H_
