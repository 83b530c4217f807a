// The rules about one request, from its post to its completion. Include
// monitor.h, not this.

#ifndef CQCHECK_PROPERTIES_MONITOR_REQUESTS_H_
#define CQCHECK_PROPERTIES_MONITOR_REQUESTS_H_

#include <cstdint>

#include "properties/monitor.h"
#include "properties/records.h"

namespace cq {

template <typename Storage, typename Judge>
auto Monitor<Storage, Judge>::Posted(WorkQueue queue, bool signaled) -> Number {
  Records& records = Queue(queue);
  const auto number = static_cast<Number>(records::NextNumber(records));
  records.requests.PushBack({.open = true,
                             .signaled = signaled || queue.side == Side::kRecv,
                             .follows_error = records.in_error});
  judge_.Note("posts ", Request{queue, number});
  return number;
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Refused(WorkQueue queue) {
  judge_.Note("the post is refused");
  if (const int place = PlaceOf(Recent(queue, 0)); place >= 0) {
    Queue(queue).requests.Erase(place);
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::RefusedAfterDoorbell(WorkQueue queue) {
  judge_.Note("the post is refused, but the device has the request");
  if (RequestRecord* record = Find(Recent(queue, 0))) {
    record->refused = true;
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Accepted(Request request, int lane,
                                       Lanes fenced_behind) {
  if (const int place = PlaceOf(request); place >= 0) {
    Records& queue = Queue(request.queue);
    queue.requests[place].lane = static_cast<uint8_t>(lane);
    queue.requests[place].fenced_behind = fenced_behind;
    if (records::WaitsForEarlier(queue, place)) {
      judge_.Exercise(Rule::kFencedOrder);
      judge_.Note(request, " is fenced");
    }
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::JudgeStillHeld(Request request, Where where) {
  const RequestRecord* const record = Find(request);
  // With no driver events, what a RESET has discarded stays on record.
  if ((record == nullptr || record->handed_back() ||
       (record->released && !judge_.Supplies(kDriverEvents))) &&
      !Queue(request.queue).handed_back_early) {
    Check(Rule::kNoFlushBeforeStop, false,
          "the device runs a request that was handed back or never posted",
          where);
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::JudgeNotStopped(Request request, Where where) {
  const RequestRecord* const record = Find(request);
  if (record != nullptr && !record->handed_back() &&
      IsHalted(Queue(request.queue), *record)) {
    Check(Rule::kNoFlushBeforeStop, false,
          "the device runs a request of a queue that has stopped", where);
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Used(Request request, bool obeys_stop,
                                   Where where) {
  JudgeStillHeld(request, where);
  if (obeys_stop) {
    JudgeNotStopped(request, where);
  }
  if (const int place = PlaceOf(request);
      place >= 0 && records::WaitsForEarlier(Queue(request.queue), place,
                                             /*unfinished=*/true)) {
    Check(Rule::kFencedOrder, false,
          "a fenced request starts before what it waits for has finished",
          where);
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Finished(Request request, Where where) {
  JudgeStillHeld(request, where);
  JudgeNotStopped(request, where);
  FinishedRemotely(request);
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::FinishedRemotely(Request request) {
  judge_.Note("finishes ", request);
  if (RequestRecord* record = Find(request)) {
    record->fate =
        record->fate == Fate::kFailed ? Fate::kFailed : Fate::kFinished;
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Failed(Request request, Where where) {
  FailedRemotely(request);
  JudgeStillHeld(request, where);
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::FailedRemotely(Request request) {
  judge_.Note("fails ", request);
  Faulted(request.queue.qp);
  if (RequestRecord* record = Find(request)) {
    record->fate = Fate::kFailed;
    record->error_is_over &= record->released;
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Retired(Request request, WcStatus status,
                                      bool completes, const char* tag,
                                      Where where) {
  judge_.Note(where.function, ": retires ", request, " as ", status,
              completes ? "" : ", silently");
  const int place = PlaceOf(request);
  Records& queue = Queue(request.queue);
  const bool held = place >= 0 && !queue.requests[place].retired;
  Check(Rule::kNoLeak, held, "a slot is given back that is not held", where);
  if (!held) {
    return;
  }
  RequestRecord& record = queue.requests[place];
  if (!record.completed) {
    JudgeHandBack(request, place, status, completes, tag, where);
  }
  record.retired = true;
  // A request that failed is owed a completion, whatever the driver believes.
  const bool silent_success =
      !completes && !record.signaled && record.fate != Fate::kFailed &&
      (status == WcStatus::kSuccess || record.fate == Fate::kFinished);
  if (silent_success) {
    judge_.Exercise(Rule::kUnsignaledIsSilent);
  }
  if (silent_success || record.completed) {
    records::Close(queue, place);
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::JudgeHandBack(Request request, int place,
                                            WcStatus status, bool completes,
                                            const char* tag, Where where) {
  const Qp& qp = ledger_.qps[request.queue.qp];
  Records& queue = Queue(request.queue);
  RequestRecord& record = queue.requests[place];
  const auto check = [&](Rule rule, bool holds, const char* clause) {
    judge_.Check(rule, holds, clause, tag, where);
  };
  record.status = status;
  const bool stopped = record.fate != Fate::kRunning || IsHalted(queue, record);
  // These are the cases that break one of the first two rules below.
  queue.handed_back_early |=
      judge_.Supplies(kDeviceEvents) && record.fate == Fate::kRunning &&
      (status == WcStatus::kSuccess || (!stopped && !record.released));
  if (!record.released && !record.handed_back()) {
    JudgeOrigin(request.queue.qp, /*retires=*/true, where);
    if (records::WaitsForEarlier(queue, place)) {
      check(Rule::kFencedOrder, false,
            "a fenced request is retired before what it waits for");
    }
  }
  if (status == WcStatus::kSuccess) {
    check(Rule::kNoSuccessBeforeAck, record.fate == Fate::kFinished,
          "a request succeeds that the device has not finished");
    return;
  }
  if (record.released) {
    return;
  }
  check(Rule::kNoFlushBeforeStop, stopped,
        "a request is handed back while the device can still touch it");
  if (status == WcStatus::kError) {
    check(Rule::kErrorHasCause, record.fate == Fate::kFailed,
          "a request that did not fail gets an error status");
    queue.error_reported |= completes;
    // The error has been judged, so later flushes are not a second cause.
    Faulted(request.queue.qp);
  } else {
    check(Rule::kErrorHasCause, qp.faulted || qp.err_requested || qp.dead,
          "a request is flushed with no fault and no ERR");
  }
  if (record.fate == Fate::kFailed) {
    check(Rule::kFailureIsReported,
          status == WcStatus::kError || queue.error_reported ||
              qp.err_requested || qp.destroying || qp.dead,
          "a failed request is flushed, and its error is lost");
  }
}

// With no driver events, a completion tells the consumer that the unsignaled
// sends before it have succeeded. One that has not stays on record, since it
// may yet complete. Places do not change.
template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::RetireSilentOnes(Records& queue, int place,
                                               Where where) {
  for (int i = 0; i < place; ++i) {
    RequestRecord& earlier = queue.requests[i];
    if (!earlier.open || earlier.released ||
        !MaySucceedSilently(queue, earlier)) {
      continue;
    }
    const bool finished = earlier.fate == Fate::kFinished;
    Check(Rule::kNoSuccessBeforeAck, finished,
          "a completion retires an unsignaled send that the device has not "
          "finished",
          where);
    judge_.Exercise(Rule::kUnsignaledIsSilent);
    queue.handed_back_early |= !finished;
    if (finished) {
      earlier = {};
    }
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Polled(int cq, Request request, WcStatus status,
                                     Where where) {
  judge_.Note("-> WC ", request, " ", status);
  Records& queue = Queue(request.queue);
  Check(Rule::kAtMostOnce, cq == static_cast<int>(queue.cq),
        "a completion arrives on the wrong CQ", where);
  const int place = PlaceOf(request);
  const bool expected = place >= 0 && !queue.requests[place].completed;
  Check(Rule::kAtMostOnce, expected,
        "a request completes that is not outstanding", where);
  if (!expected) {
    return;
  }
  RequestRecord& record = queue.requests[place];
  Check(Rule::kAtMostOnce, !record.refused, kRefusedClause, where);
  if (!judge_.Supplies(kDriverEvents)) {
    if (judge_.Supplies(kDeviceEvents)) {
      RetireSilentOnes(queue, place, where);
      JudgeHandBack(request, place, status, /*completes=*/true, "", where);
    }
    record.retired = true;
  } else if (!record.retired || record.status != status) {
    // The consumer acts on this status, whatever the driver has reported.
    JudgeHandBack(request, place, status, /*completes=*/true, "", where);
  }
  if (status == WcStatus::kSuccess && !record.signaled) {
    Check(Rule::kUnsignaledIsSilent, false, kNoisyClause, where);
  }
  if (record.before_drain && !queue.draining) {
    Check(Rule::kDrainIsComplete, false,
          "a request completes after its drain has returned", where);
  }
  JudgeFinality(queue, place, status, where);
  record.completed = true;
  JudgeOrder(request, place, where);
  if (record.retired) {
    records::Close(queue, place);
  } else {
    records::Trim(queue);
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::JudgeFinality(Records& queue, int place,
                                            WcStatus status, Where where) {
  const RequestRecord& record = queue.requests[place];
  if (record.follows_error) {
    Check(Rule::kErrorIsFinal, status != WcStatus::kSuccess,
          "a request succeeds after an error on its queue", where);
  }
  // With no device to say so, an error status is the only sign of a new fault.
  const bool fails_anew = status == WcStatus::kError && !record.released &&
                          !judge_.Supplies(kDeviceEvents);
  if (status == WcStatus::kSuccess || (record.error_is_over && !fails_anew)) {
    return;
  }
  // An error from before a RESET says nothing about the next life.
  queue.in_error |= !record.released;
  for (int i = place + 1; i < queue.requests.size(); ++i) {
    RequestRecord& later = queue.requests[i];
    if (later.open && !later.released &&
        (record.released || later.follows_error)) {
      break;
    }
    later.follows_error = later.open;
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::JudgeOrder(Request request, int place,
                                         Where where) {
  Records& queue = Queue(request.queue);
  if (queue.requests.size() > 1 || queue.requests[place].overtaken) {
    Check(Rule::kInOrder, !queue.requests[place].overtaken, kLateClause, where);
  }
  bool skips = false;
  for (int i = 0; i < place; ++i) {
    RequestRecord& earlier = queue.requests[i];
    if (!earlier.open || earlier.completed) {
      continue;
    }
    earlier.overtaken = true;
    const bool silent = MaySucceedSilently(queue, earlier);
    skips |= !silent && !earlier.released;
    // With no event for its retirement, a later completion implies it.
    if (earlier.released) {
      earlier = {};
    } else if (silent && !judge_.Supplies(kDriverEvents) &&
               !judge_.Supplies(kDeviceEvents)) {
      judge_.Exercise(Rule::kUnsignaledIsSilent);
      earlier = {};
    }
  }
  if (skips && !ledger_.qps[request.queue.qp].destroying) {
    Check(Rule::kInOrder, false, kSkipsClause, where);
  }
}

}  // namespace cq

#endif  // CQCHECK_PROPERTIES_MONITOR_REQUESTS_H_
