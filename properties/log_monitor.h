// The monitor for a front end that sees consumer events alone, such as a
// recording. It adds what such a front end can infer, and the clause of
// failure-is-reported that it can decide. None of this is in a model's state.

#ifndef CQCHECK_PROPERTIES_LOG_MONITOR_H_
#define CQCHECK_PROPERTIES_LOG_MONITOR_H_

#include <array>
#include <optional>

#include "properties/monitor.h"

namespace cq {

// The rules that a log of posts, modifies and completions decides.
inline constexpr std::array kLogRules = {
    Rule::kInOrder,           Rule::kAtMostOnce,   Rule::kUnsignaledIsSilent,
    Rule::kFailureIsReported, Rule::kErrorIsFinal, Rule::kEventuallyCompletes};

// Why an RC QP's sends might be flushed. A request for ERR explains only the
// flushes after it. A fault explains any: the CQs and the event queue are read
// in no fixed order.
struct FlushReasons {
  bool err_requested = false;
  bool fault = false;  // An error status at either end, or an event.
  bool unasked_flush = false;

  void SendFlushed() { unasked_flush |= !err_requested; }
  bool operator==(const FlushReasons&) const = default;
};

template <typename Storage, typename Judge>
class LogMonitor : public Monitor<Storage, Judge> {
 public:
  using Monitor<Storage, Judge>::Monitor;

  // A completion, a query or an event shows that the QP is in ERR.
  void ShownInError(int qp) { this->PresumeStopped(this->ledger_.qps[qp]); }

  // A send that was presumed to have succeeded silently cannot have, now that
  // one before it has completed with a bad status.
  void RuleOutSilence(WorkQueue queue) {
    for (RequestRecord& record : this->Queue(queue).requests) {
      if (record.follows_error && !record.signaled) {
        record.fate = Fate::kRunning;
      }
    }
  }

  // The bad status that was just polled says nothing about later requests: the
  // queue had recovered by then, or has no order.
  void Recovered(WorkQueue queue) {
    this->Queue(queue).in_error = false;
    for (RequestRecord& record : this->Queue(queue).requests) {
      record.follows_error = false;
    }
  }

  // A completion of a request that the ledger forgot when a later one
  // completed, but that the front end remembers.
  void PolledOvertaken(bool signaled, WcStatus status,
                       Where where = Where::Here()) {
    this->Check(Rule::kInOrder, false, kLateClause, where);
    if (status == WcStatus::kSuccess && !signaled) {
      this->Check(Rule::kUnsignaledIsSilent, false, kNoisyClause, where);
    }
  }

  // For when no more reasons can come to light.
  void JudgeFlushes(const FlushReasons& reasons, Where where = Where::Here()) {
    if (reasons.unasked_flush) {
      this->Check(Rule::kFailureIsReported, reasons.fault,
                  "sends are flushed, and nothing says why", where);
    }
  }

  // The front end will never ask about this request again.
  void Forget(Request request) {
    if (const int place = this->PlaceOf(request); place >= 0) {
      records::Close(this->Queue(request.queue), place);
    }
  }

  // Whether a later request may complete while this one has not.
  bool MayBePassed(WorkQueue queue, const RequestRecord& record) {
    return record.released ||
           this->MaySucceedSilently(this->Queue(queue), record);
  }

  // Why a completion is owed for it, if one is.
  std::optional<Wait> Owed(WorkQueue queue, const RequestRecord& record) {
    return this->WaitOf(this->Queue(queue), record, queue.side);
  }
};

}  // namespace cq

#endif  // CQCHECK_PROPERTIES_LOG_MONITOR_H_
