// Questions about the current state: what is owed, and what can be forgotten.
// Include monitor.h, not this.

#ifndef CQCHECK_PROPERTIES_MONITOR_WAITS_H_
#define CQCHECK_PROPERTIES_MONITOR_WAITS_H_

#include <optional>

#include "properties/monitor.h"
#include "properties/records.h"

namespace cq {

// Whether the device will run the request no further. Where no device reports,
// an earlier error is the evidence.
template <typename Storage, typename Judge>
bool Monitor<Storage, Judge>::IsHalted(const Records& queue,
                                       const RequestRecord& record) const {
  return (queue.stopped >> record.lane & 1) != 0 ||
         (record.follows_error && !judge_.Supplies(kDeviceEvents));
}

template <typename Storage, typename Judge>
bool Monitor<Storage, Judge>::MaySucceedSilently(
    const Records& queue, const RequestRecord& record) const {
  return !record.signaled && !record.retired &&
         (record.fate == Fate::kFinished ||
          (record.fate == Fate::kRunning && !IsHalted(queue, record)));
}

template <typename Storage, typename Judge>
bool Monitor<Storage, Judge>::OnlyUnsignaled(const Qp& qp) {
  if (qp.faulted || qp.err_requested ||
      qp.queues[static_cast<int>(Side::kSend)].stopped != 0) {
    return false;
  }
  bool any = false;
  for (const Records& queue : qp.queues) {
    for (const RequestRecord& record : queue.requests) {
      if (record.open && !record.completed && !record.released) {
        if (record.signaled) {
          return false;
        }
        any = true;
      }
    }
  }
  return any;
}

template <typename Storage, typename Judge>
std::optional<Wait> Monitor<Storage, Judge>::WaitOf(const Records& queue,
                                                    const RequestRecord& record,
                                                    Side side) const {
  if (!record.open || record.released) {
    return std::nullopt;
  }
  if (record.completed) {
    return Wait::kCompletedSlot;
  }
  if (record.fate == Fate::kFailed) {
    return Wait::kFailedRequest;
  }
  if (record.retired) {
    return Wait::kRetiredRequest;
  }
  // A finished unsignaled send is owed no completion, even if its queue then
  // stops.
  if (record.fate == Fate::kFinished && !record.signaled) {
    return record.overtaken ? std::optional(Wait::kOvertakenSlot)
                            : std::nullopt;
  }
  if (IsHalted(queue, record)) {
    return Wait::kStoppedQueue;
  }
  if (side == Side::kRecv) {
    return record.fate == Fate::kFinished
               ? std::optional(Wait::kFinishedReceive)
               : std::nullopt;
  }
  if (record.fate == Fate::kFinished && judge_.Supplies(kDeviceEvents) &&
      !judge_.Supplies(kDriverEvents)) {
    return Wait::kFinishedSend;
  }
  return record.signaled ? std::optional(Wait::kSignaledSend) : std::nullopt;
}

// Returns whether a completion is owed.
template <typename Storage, typename Judge>
bool Monitor<Storage, Judge>::ObserveQueue(const Records& queue, Side side,
                                           bool polling) {
  bool owed = false;
  for (const RequestRecord& record : queue.requests) {
    if (const std::optional<Wait> wait = WaitOf(queue, record, side)) {
      owed |= kWaits[static_cast<int>(*wait)].rule != Rule::kNoLeak;
      if (polling) {
        judge_.Pending(*wait);
      }
    }
  }
  return owed;
}

template <typename Storage, typename Judge>
template <typename Question, typename HasUnread>
void Monitor<Storage, Judge>::Observe(int qps, Question next_completion,
                                      HasUnread has_unread_cqe) {
  for (int index = 0; index < qps; ++index) {
    const Qp& qp = ledger_.qps[index];
    // A queue's flush may wait for an error that lies on the QP's other CQ.
    const bool polling = !ledger_.cqs[qp.queues[0].cq].asleep &&
                         !ledger_.cqs[qp.queues[1].cq].asleep;
    bool owed = false;
    for (const Side side : {Side::kSend, Side::kRecv}) {
      const Records& queue = qp.queues[static_cast<int>(side)];
      if (queue.draining && polling) {
        judge_.Pending(Wait::kCall);
      }
      owed |= !qp.destroying && ObserveQueue(queue, side, polling);
    }
    for (const Records& queue : qp.queues) {
      const int cq = static_cast<int>(queue.cq);
      if (qp.destroying || !ledger_.cqs[cq].asleep) {
        continue;
      }
      if (owed) {
        judge_.Exercise(Rule::kNoLostWakeup);
      }
      const std::optional<WcStatus> status =
          queue.requests.empty() ? std::nullopt : next_completion(cq);
      if (status == WcStatus::kFlush) {
        judge_.Pending(Wait::kFlushWakeup);
      } else if (status ||
                 (owed && has_unread_cqe(cq) && !next_completion(cq))) {
        // Handling a CQE may give no completion, and yet be what leads to one.
        judge_.Pending(Wait::kWakeup);
      }
    }
    if (qp.modify != Modifying::kNone || qp.destroying) {
      judge_.Pending(Wait::kCall);
    }
    if (qp.resources > 0 && polling) {
      judge_.Pending(Wait::kResource);
    }
    if (OnlyUnsignaled(qp)) {
      judge_.Pending(Wait::kOnlyUnsignaled);
    }
  }
}

template <typename Storage, typename Judge>
int Monitor<Storage, Judge>::Outstanding(WorkQueue queue) {
  int count = 0;
  for (const RequestRecord& record : Queue(queue).requests) {
    count += record.open && !record.completed ? 1 : 0;
  }
  return count;
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Renumber(WorkQueue queue) {
  Records& records = Queue(queue);
  const Number base =
      records.stragglers.empty() ? records.first : records.stragglers.front();
  records.first -= base;
  for (Number& number : records.stragglers) {
    number -= base;
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Reduce(int qps) {
  for (int index = 0; index < qps; ++index) {
    Qp& qp = ledger_.qps[index];
    // A requested ERR excuses all that these two could.
    qp.faulted &= !qp.err_requested;
    for (Records& queue : qp.queues) {
      queue.error_reported &= !qp.err_requested;
      for (int place = 0; place < queue.requests.size(); ++place) {
        RequestRecord& record = queue.requests[place];
        if (record.fenced_behind != 0 &&
            (record.handed_back() || !records::WaitsForEarlier(queue, place))) {
          record.fenced_behind = 0;
        }
      }
    }
  }
}

}  // namespace cq

#endif  // CQCHECK_PROPERTIES_MONITOR_WAITS_H_
