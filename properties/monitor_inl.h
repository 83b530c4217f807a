// The rules of the contract. Include monitor.h, not this.

#ifndef CQCHECK_PROPERTIES_MONITOR_INL_H_
#define CQCHECK_PROPERTIES_MONITOR_INL_H_

#include <array>
#include <optional>

#include "properties/monitor.h"

namespace cq {

template <typename Storage, typename Judge>
int Monitor<Storage, Judge>::PlaceOf(Request request) {
  const Records& queue = Queue(request.queue);
  const uint64_t place = request.number - queue.first;
  const bool open = place < static_cast<uint64_t>(queue.requests.size()) &&
                    queue.requests[static_cast<int>(place)].open;
  return open ? static_cast<int>(place) : -1;
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Close(Records& queue, int place) {
  queue.requests[place] = {};
  while (!queue.requests.empty() && !queue.requests.front().open) {
    queue.requests.PopFront();
    ++queue.first;
  }
}

template <typename Storage, typename Judge>
bool Monitor<Storage, Judge>::WaitsForEarlier(const Records& queue, int place) {
  const Lanes lanes = queue.requests[place].fenced_behind;
  for (int i = lanes == 0 ? -1 : place - 1; i >= 0; --i) {
    const RequestRecord& earlier = queue.requests[i];
    if (earlier.open && !earlier.retired && !earlier.previous_life &&
        (lanes >> earlier.lane & 1) != 0) {
      return true;
    }
  }
  return false;
}

template <typename Storage, typename Judge>
bool Monitor<Storage, Judge>::MaySucceedSilently(const Records& queue,
                                                 const RequestRecord& record) {
  return !record.signaled && !record.retired &&
         (record.fate == Fate::kFinished ||
          (record.fate == Fate::kRunning && !IsStopped(queue, record)));
}

template <typename Storage, typename Judge>
bool Monitor<Storage, Judge>::OnlyUnsignaled(const Qp& qp) {
  const Records& sends = qp.queues[static_cast<int>(Side::kSend)];
  if (qp.faulted || qp.err_requested || sends.stopped != 0 ||
      sends.requests.empty() ||
      !qp.queues[static_cast<int>(Side::kRecv)].requests.empty()) {
    return false;
  }
  for (const RequestRecord& record : sends.requests) {
    if (record.signaled) {
      return false;
    }
  }
  return true;
}

template <typename Storage, typename Judge>
auto Monitor<Storage, Judge>::Posted(WorkQueue queue, bool signaled) -> Number {
  Records& records = Queue(queue);
  const auto number =
      static_cast<Number>(records.first + records.requests.size());
  records.requests.PushBack({.open = true,
                             .signaled = signaled || queue.side == Side::kRecv,
                             .follows_error = records.in_error});
  judge_.Note("posts ", Request{queue, number});
  return number;
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Refused(WorkQueue queue) {
  auto& requests = Queue(queue).requests;
  requests.Erase(requests.size() - 1);
  judge_.Note("the post is refused");
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Accepted(Request request, int lane,
                                       Lanes fenced_behind) {
  if (const int place = PlaceOf(request); place >= 0) {
    Records& queue = Queue(request.queue);
    queue.requests[place].lane = static_cast<uint8_t>(lane);
    queue.requests[place].fenced_behind = fenced_behind;
    if (WaitsForEarlier(queue, place)) {
      judge_.Exercise(Rule::kFencedOrder);
      judge_.Note(request, " is fenced");
    }
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Finished(Request request) {
  judge_.Note("finishes ", request);
  if (const int place = PlaceOf(request); place >= 0) {
    Fate& fate = Queue(request.queue).requests[place].fate;
    fate = fate == Fate::kFailed ? Fate::kFailed : Fate::kFinished;
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::Failed(Request request) {
  judge_.Note("fails ", request);
  Faulted(request.queue.qp);
  if (const int place = PlaceOf(request); place >= 0) {
    Queue(request.queue).requests[place].fate = Fate::kFailed;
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
  if (!record.previous_life) {
    JudgeOrigin(request.queue.qp, /*retires=*/true, where);
    JudgeRetirement(request, place, status, tag, where);
  }
  record.retired = true;
  const bool silent_success =
      !completes && !record.signaled &&
      (status == WcStatus::kSuccess || record.fate == Fate::kFinished);
  if (silent_success) {
    judge_.Exercise(Rule::kUnsignaledIsSilent);
  }
  if (silent_success || record.completed) {
    Close(queue, place);
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::JudgeRetirement(Request request, int place,
                                              WcStatus status, const char* tag,
                                              Where where) {
  const Qp& qp = ledger_.qps[request.queue.qp];
  Records& queue = Queue(request.queue);
  const RequestRecord& record = queue.requests[place];
  const auto check = [&](Rule rule, bool holds, const char* clause) {
    judge_.Check(rule, holds, clause, tag, where);
  };
  if (WaitsForEarlier(queue, place)) {
    check(Rule::kFencedOrder, false,
          "a fenced request is retired before what it waits for");
  }
  if (status == WcStatus::kSuccess) {
    check(Rule::kNoSuccessBeforeAck, record.fate == Fate::kFinished,
          "a request succeeds that the device has not finished");
    return;
  }
  check(Rule::kNoFlushBeforeStop,
        record.fate != Fate::kRunning || IsStopped(queue, record),
        "a request is handed back while the device can still touch it");
  if (status == WcStatus::kError) {
    check(Rule::kErrorHasCause, record.fate == Fate::kFailed,
          "a request that did not fail gets an error status");
    queue.error_reported = true;
    // It has been judged, so the flushes that follow are no second cause.
    Faulted(request.queue.qp);
  } else {
    check(Rule::kErrorHasCause, qp.faulted || qp.err_requested,
          "a request is flushed with no fault and no ERR");
  }
  if (record.fate == Fate::kFailed) {
    check(Rule::kFailureIsReported, queue.error_reported || qp.err_requested,
          "a failed request is flushed, and its error is lost");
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
  if (status == WcStatus::kSuccess && !record.signaled) {
    Check(Rule::kUnsignaledIsSilent, false,
          "an unsignaled send completes with success", where);
  }
  JudgeFinality(queue, place, status, where);
  record.completed = true;
  record.retired |= !judge_.Supplies(kDriverEvents);
  JudgeOrder(request, place, where);
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::JudgeFinality(Records& queue, int place,
                                            WcStatus status, Where where) {
  const RequestRecord& record = queue.requests[place];
  if (record.follows_error) {
    Check(Rule::kErrorIsFinal, status != WcStatus::kSuccess,
          "a request succeeds after an error on its queue", where);
  }
  if (status == WcStatus::kSuccess) {
    return;
  }
  // An error from before a RESET says nothing about the next life.
  queue.in_error |= !record.previous_life;
  for (int i = place + 1; i < queue.requests.size(); ++i) {
    RequestRecord& later = queue.requests[i];
    if (later.follows_error ||
        (later.open && later.previous_life != record.previous_life)) {
      break;
    }
    later.follows_error = later.open;
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::JudgeOrder(Request request, int place,
                                         Where where) {
  Records& queue = Queue(request.queue);
  const bool destroying = ledger_.qps[request.queue.qp].destroying;
  if (queue.requests.size() > 1 || queue.requests[place].overtaken) {
    Check(Rule::kInOrder, !queue.requests[place].overtaken,
          "a completion follows that of a later request", where);
  }
  for (int i = 0; i < place; ++i) {
    RequestRecord& earlier = queue.requests[i];
    if (!earlier.open || earlier.completed) {
      continue;
    }
    earlier.overtaken = true;
    const bool silent = MaySucceedSilently(queue, earlier);
    if (!silent && !earlier.previous_life && !destroying) {
      Check(Rule::kInOrder, false, "a completion skips one that is owed",
            where);
    }
    // With nobody to say when it is retired, a later completion says so.
    if (earlier.previous_life || (silent && !judge_.Supplies(kDriverEvents))) {
      judge_.Exercise(silent ? Rule::kUnsignaledIsSilent : Rule::kInOrder);
      earlier = {};
    }
  }
  if (queue.requests[place].retired) {
    Close(queue, place);
  }
}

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
  bool& was_terminal = ledger_.qps[qp].terminal;
  if (was_terminal || terminal) {
    Check(Rule::kTerminalIsFinal, terminal, "a terminal state is left", where);
  }
  was_terminal = terminal;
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
  record.modifying = false;
  if (!succeeded || target == QpState::kErr) {
    return;
  }
  if (target == QpState::kReset) {
    EndLife(qp, leftovers);
  }
  record.faulted = false;
  record.err_requested = false;
  for (Records& queue : record.queues) {
    queue.in_error = false;
    queue.error_reported = false;
    for (RequestRecord& request : queue.requests) {
      request.follows_error &= request.previous_life;
    }
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::EndLife(int qp, Leftovers leftovers) {
  const bool discards =
      leftovers == Leftovers::kDiscarded && judge_.Supplies(kDriverEvents);
  judge_.Exercise(Rule::kResetIsClean);
  ++ledger_.qps[qp].life;
  for (Records& queue : ledger_.qps[qp].queues) {
    queue.stopped = 0;
    // A completion that was already made may outlive a RESET.
    for (RequestRecord& record : queue.requests) {
      record.previous_life = true;
      record.before_drain = false;
      if (!record.open || record.completed || (!record.retired && discards)) {
        record = {};
      }
    }
    if (!queue.requests.empty() && !queue.requests.front().open) {
      Close(queue, 0);
    }
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::DestroyReturned(int qp, Where where) {
  judge_.Note("destroy returns");
  Qp& record = ledger_.qps[qp];
  Check(Rule::kNoLeak, record.resources == 0,
        "a QP is destroyed with a reference or a credit held", where);
  EndLife(qp, Leftovers::kDiscarded);
  record.faulted = record.err_requested = false;
  record.destroying = record.terminal = false;
  for (Records& queue : record.queues) {
    queue.in_error = queue.error_reported = false;
  }
}

template <typename Storage, typename Judge>
void Monitor<Storage, Judge>::DrainCalled(WorkQueue queue) {
  Queue(queue).draining = true;
  for (RequestRecord& record : Queue(queue).requests) {
    record.before_drain = record.open && !record.previous_life;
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
    const bool finished_silently =
        record.fate == Fate::kFinished && !record.signaled && record.overtaken;
    unhandled |= std::exchange(record.before_drain, false) &&
                 !record.completed && !finished_silently;
  }
  if (!gave_up) {
    Check(Rule::kDrainIsComplete, !unhandled,
          "a drain returns with a request unhandled", where);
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

// Returns whether the queue has a request that could give a completion.
template <typename Storage, typename Judge>
bool Monitor<Storage, Judge>::ObserveQueue(const Records& queue, Side side,
                                           bool polling) {
  bool owed = false;
  for (const RequestRecord& record : queue.requests) {
    if (!record.open || record.completed || record.previous_life) {
      continue;
    }
    Wait wait = Wait::kSignaledSend;
    if (record.retired) {
      wait = Wait::kRetiredRequest;
    } else if (record.fate == Fate::kFailed) {
      wait = Wait::kFailedRequest;
    } else if (record.fate == Fate::kFinished && !record.signaled &&
               record.overtaken) {
      wait = Wait::kOvertakenSlot;
    } else if (IsStopped(queue, record)) {
      wait = Wait::kStoppedQueue;
    } else if (side == Side::kRecv && record.fate == Fate::kFinished) {
      wait = Wait::kFinishedReceive;
    } else if (side == Side::kRecv || !record.signaled) {
      continue;
    }
    owed = true;
    if (polling) {
      judge_.Pending(wait);
    }
  }
  return owed;
}

template <typename Storage, typename Judge>
template <typename Question>
void Monitor<Storage, Judge>::Observe(int qps, Question next_completion) {
  for (int index = 0; index < qps; ++index) {
    const Qp& qp = ledger_.qps[index];
    // A queue's flush may wait for an error that lies on the QP's other CQ.
    const bool polling = !ledger_.cqs[qp.queues[0].cq].asleep &&
                         !ledger_.cqs[qp.queues[1].cq].asleep;
    for (const Side side : {Side::kSend, Side::kRecv}) {
      const Records& queue = qp.queues[static_cast<int>(side)];
      const bool asleep = ledger_.cqs[queue.cq].asleep;
      if (queue.draining && polling) {
        judge_.Pending(Wait::kCall);
      }
      if (qp.destroying || queue.requests.empty()) {
        continue;
      }
      if (ObserveQueue(queue, side, polling) && asleep) {
        judge_.Exercise(Rule::kNoLostWakeup);
      }
      if (const std::optional<WcStatus> status =
              asleep ? next_completion(static_cast<int>(queue.cq))
                     : std::nullopt) {
        judge_.Pending(*status == WcStatus::kFlush ? Wait::kFlushWakeup
                                                   : Wait::kWakeup);
      }
    }
    if (qp.modifying || qp.destroying) {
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
            (record.retired || !WaitsForEarlier(queue, place))) {
          record.fenced_behind = 0;
        }
      }
    }
  }
}

}  // namespace cq

#endif  // CQCHECK_PROPERTIES_MONITOR_INL_H_
