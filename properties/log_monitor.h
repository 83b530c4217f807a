// The monitor for a front end that sees consumer events alone, such as a
// recording. It adds what such a front end can infer, and the clause of
// failure-is-reported that it can decide. None of this is in a model's state.

#ifndef CQCHECK_PROPERTIES_LOG_MONITOR_H_
#define CQCHECK_PROPERTIES_LOG_MONITOR_H_

#include <array>
#include <optional>
#include <utility>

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

  // A completion with a bad status that says nothing new about later requests,
  // so that they need not be visited.
  void PolledAlone(int cq, Request request) {
    if (RequestRecord* record = this->Find(request)) {
      record->error_is_over = true;
    }
    this->Polled(cq, request, WcStatus::kFlush);
  }

  // A move to RTS has returned. In a log that changes only the requests of a
  // queue in error, so the others are set aside and not visited.
  void Resumed(int qp) {
    auto& queues = this->ledger_.qps[qp].queues;
    const std::array healthy = {!queues[0].in_error, !queues[1].in_error};
    std::array<typename Storage::template Queue<RequestRecord>, 2> aside;
    const auto swap_healthy = [&] {
      for (const int side : {0, 1}) {
        if (healthy[side]) {
          std::swap(aside[side], queues[side].requests);
        }
      }
    };
    swap_healthy();
    this->ModifyReturned(qp, QpState::kRts);
    swap_healthy();
  }

  // The queue's bad statuses so far say nothing about its open requests.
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

  // Call this once no later event can explain the flushes.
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
