// The completion contract: one monitor that knows no driver. A front end tells
// it what happens, and never what the verdict is. Models use it through
// Contract, in contract.h.
//
// A violation is an output. The ledger stays accurate and bounded after one, so
// each rule's verdict is the same whatever the others find.
//
// Judge receives the outputs. It must ignore those of a rule that needs events
// which it does not supply; kRules says which.
//   bool Supplies(EventKinds kinds) const;
//   void Exercise(Rule rule);
//   void Check(Rule rule, bool holds, const char* clause, const char* tag,
//              Where where);
//   void Pending(Wait wait);
//   void Note(parts...);

#ifndef CQCHECK_PROPERTIES_MONITOR_H_
#define CQCHECK_PROPERTIES_MONITOR_H_

#include <cstdint>
#include <optional>
#include <utility>

#include "core/kit/abi.h"
#include "properties/events.h"
#include "properties/ledger.h"
#include "properties/records.h"
#include "properties/rules.h"

namespace cq {

template <typename Storage, typename Judge>
class Monitor {
 public:
  using Number = typename Storage::Number;

  Monitor(BasicLedger<Storage>& ledger, Judge judge)
      : ledger_(ledger), judge_(std::move(judge)) {}

  // ---- Consumer events: what can be seen from outside a driver. ----

  // Without this, both queues complete on CQ 0. A QP that is made again on
  // other CQs needs a new index if its old completions can still arrive.
  void Created(int qp, int send_cq, int recv_cq) {
    Queue({qp, Side::kSend}).cq = send_cq;
    Queue({qp, Side::kRecv}).cq = recv_cq;
  }

  // Returns the request's number. Report a post before the driver acts on it.
  Number Posted(WorkQueue queue, bool signaled = true);
  // Takes back the latest post, whose number will be used again.
  void Refused(WorkQueue queue);
  // Replaces Refused() if the device got the request anyway. The request keeps
  // its number, and must not complete.
  void RefusedAfterDoorbell(WorkQueue queue);

  // Sets the number of the first post. If that is not 0, zeroed memory names no
  // request.
  void NumberFrom(WorkQueue queue, Number first) { Queue(queue).first = first; }

  // The driver may drop this request or run it, as with a send before RTS.
  void NotOwed(Request request) {
    if (RequestRecord* record = Find(request)) {
      record->released = true;
    }
  }

  void Polled(int cq, Request request, WcStatus status,
              Where where = Where::Here());

  // For a front end that can tell a refused request from its successor.
  void PolledRefused(Where where = Where::Here()) {
    Check(Rule::kAtMostOnce, false, kRefusedClause, where);
  }

  void PollReturned(int budget, int completions, Where where = Where::Here()) {
    if (completions >= budget && completions > 0) {
      Check(Rule::kPollWithinBudget, completions == budget,
            "a poll overruns its budget", where);
    }
  }

  void ModifyCalled(int qp, QpState target) {
    ledger_.qps[qp].modify =
        target == QpState::kRts ? Modifying::kToRts : Modifying::kOther;
    ledger_.qps[qp].err_requested |= target == QpState::kErr;
  }
  void ModifyReturned(int qp, QpState target, bool succeeded = true,
                      Leftovers leftovers = Leftovers::kDiscarded);

  void DrainCalled(WorkQueue queue);
  // A drain may give up if its modify or its post fails.
  void DrainReturned(WorkQueue queue, bool gave_up = false,
                     Where where = Where::Here());

  void DestroyCalled(int qp) { ledger_.qps[qp].destroying = true; }
  void DestroyReturned(int qp, Where where = Where::Here());

  void Slept(int cq) { ledger_.cqs[cq].asleep = true; }
  void Woke(int cq) { ledger_.cqs[cq].asleep = false; }

  // ---- Driver events. Each names, by `where`, the function that did it. ----

  // A CQE, a work item or a timer keeps the life in which it was made.
  Number Life(int qp) const { return ledger_.qps[qp].life; }

  // In the scope of this object, driver events count as prompted by that CQE,
  // work item or timer. It must end within the step.
  class Prompt {
   public:
    Prompt(Monitor& monitor, Origin origin, Number life)
        : monitor_(monitor),
          origin_(std::exchange(monitor.origin_, origin)),
          life_(std::exchange(monitor.origin_life_, life)) {}
    Prompt(const Prompt&) = delete;
    Prompt& operator=(const Prompt&) = delete;
    ~Prompt() {
      monitor_.origin_ = origin_;
      monitor_.origin_life_ = life_;
    }

   private:
    Monitor& monitor_;
    Origin origin_;
    Number life_;
  };

  // The request's slot is given back. `completes` says whether the driver makes
  // a completion for it. `tag` tells apart causes within one function. What a
  // RESET or a destroy discards needs no event.
  void Retired(Request request, WcStatus status, bool completes,
               const char* tag = "", Where where = Where::Here());

  // The QP's software state changes; joining an error list counts. `state` is
  // static text, and tells apart the ways of leaving a terminal state.
  void StateChanged(int qp, const char* state, bool terminal = false,
                    Where where = Where::Here());

  // A reference or a credit, which must be given back in the end.
  void Took(int qp) { ++ledger_.qps[qp].resources; }
  void GaveBack(int qp, Where where = Where::Here());

  // The driver touches an object, which is `valid` unless it is freed or out of
  // bounds. Returns `valid`; the path ends with this step if it is false.
  bool Touched(bool valid, const char* object, Where where = Where::Here()) {
    judge_.Check(Rule::kMemorySafe, valid,
                 "the driver touches freed or foreign memory", object, where);
    return valid;
  }

  // `waits` is a WaitGraph of the current state.
  template <typename Graph>
  void Waiting(const Graph& waits, Where where = Where::Here()) {
    if (!waits.empty()) {
      Check(Rule::kNoDeadlock, !waits.Deadlocked(),
            "threads wait only for each other", where);
    }
  }

  // ---- Device events: the truth, which the driver must never read. ----

  // The lane in which the device runs a request, and the lanes whose earlier
  // requests it waits for. Without this it runs in lane 0, unfenced. Report
  // it in posting order.
  void Accepted(Request request, int lane, Lanes fenced_behind);

  // The device reads or writes its buffers, or sends it. A driver that is its
  // own device cannot stop at once, and so is not held to `obeys_stop`.
  void Used(Request request, bool obeys_stop = true,
            Where where = Where::Here());

  // The request is acknowledged, or executed locally. The device uses its
  // buffers until then, so it must not have been handed back, nor its lane
  // stopped.
  void Finished(Request request, Where where = Where::Here());
  void Failed(Request request, Where where = Where::Here());
  // The same as Finished(), where a packet that has left already arrives. That
  // touches no buffer, and may happen at any time.
  void FinishedRemotely(Request request);
  void FailedRemotely(Request request);
  // Something else may stop the queue before the driver learns of a failure in
  // it, so a failed request may be flushed.
  void Preempted(WorkQueue queue) { Queue(queue).error_reported = true; }
  // A fault that is no request's own.
  void Faulted(int qp) {
    Qp& record = ledger_.qps[qp];
    record.faulted = true;
    if (record.modify == Modifying::kToRts) {
      record.modify = Modifying::kToRtsFaulted;
    }
  }

  void Stopped(WorkQueue queue, Lanes lanes = kAllLanes) {
    Queue(queue).stopped |= lanes;
  }
  void Restarted(WorkQueue queue) {
    Queue(queue).stopped = ledger_.qps[queue.qp].dead ? kAllLanes : 0;
  }

  // The device stops for good. Its CQEs may be lost, so any request may now be
  // flushed, even one that failed. Report it for each QP.
  void Died(int qp) {
    ledger_.qps[qp].dead = true;
    Stopped({qp, Side::kSend});
    Stopped({qp, Side::kRecv});
  }

  void WroteCqe(int qp, Where where = Where::Here()) {
    if (OnlyUnsignaled(ledger_.qps[qp])) {
      Check(Rule::kQuietWhenUnsignaled, false,
            "a CQE is written for unsignaled sends", where);
    }
  }

  // ---- Questions about the current state. ----

  // Reports what is pending for QPs 0 to `qps` - 1. `next_completion(cq)` is
  // asked only of a CQ whose consumer is asleep: it gives the status of the
  // first completion that a poll would return, as a std::optional<WcStatus>.
  // So is `has_unread_cqe(cq)`: whether the driver has a CQE left to handle.
  // Requests share their waits, so a model that can post for ever needs duties
  // of its own instead.
  template <typename Question, typename HasUnread>
  void Observe(int qps, Question next_completion, HasUnread has_unread_cqe);

  // For a driver in which every CQE gives a completion.
  template <typename Question>
  void Observe(int qps, Question next_completion) {
    Observe(qps, next_completion, [](int /*cq*/) { return false; });
  }

  void Observe(int qps) {
    Observe(qps, [](int /*cq*/) { return std::optional<WcStatus>(); });
  }

  // How many accepted requests may still complete.
  int Outstanding(WorkQueue queue);

  // For a front end that holds positions, not numbers: the request that was
  // posted `age` posts before the latest.
  Request Recent(WorkQueue queue, int age) {
    return {queue, records::NextNumber(Queue(queue)) - 1 - age};
  }

  // Numbers the open requests from 0 again, so that a model which can post for
  // ever stays finite. Numbers handed out before lose their meaning.
  void Renumber(WorkQueue queue);

  // Nothing more will be posted, so an empty queue's next number is forgotten.
  void ForgetNextNumber(WorkQueue queue) {
    Records& records = Queue(queue);
    records.first = records.requests.empty() ? 0 : records.first;
  }

  // Clears what no rule can ask about any more, so that more states are equal.
  void Reduce(int qps);

  const Judge& judge() const { return judge_; }

 protected:  // For log_monitor.h.
  using Qp = QpRecord<Storage>;
  using Records = QueueRecord<Storage>;

  Records& Queue(WorkQueue queue) {
    return ledger_.qps[queue.qp].queues[static_cast<int>(queue.side)];
  }

  // Its place among its queue's records, or -1 if it is closed or unknown.
  int PlaceOf(Request request) {
    return records::PlaceOf(Queue(request.queue), request.number);
  }

  RequestRecord* Find(Request request) {
    const int place = PlaceOf(request);
    return place < 0 ? nullptr : &Queue(request.queue).requests[place];
  }

  void Check(Rule rule, bool holds, const char* clause, Where where) {
    judge_.Check(rule, holds, clause, "", where);
  }

  // In monitor_requests.h.
  void JudgeHandBack(Request request, int place, WcStatus status,
                     bool completes, const char* tag, Where where);
  void JudgeStillHeld(Request request, Where where);
  void JudgeNotStopped(Request request, Where where);
  void RetireSilentOnes(Records& queue, int place, Where where);
  void JudgeFinality(Records& queue, int place, WcStatus status, Where where);
  void JudgeOrder(Request request, int place, Where where);

  // In monitor_qps.h.
  void JudgeOrigin(int qp, bool retires, Where where);
  void Resume(Qp& qp);
  void PresumeStopped(Qp& qp);
  void EndLife(Qp& qp, Leftovers leftovers);

  // In monitor_waits.h.
  bool IsHalted(const Records& queue, const RequestRecord& record) const;
  bool MaySucceedSilently(const Records& queue,
                          const RequestRecord& record) const;
  static bool OnlyUnsignaled(const Qp& qp);
  std::optional<Wait> WaitOf(const Records& queue, const RequestRecord& record,
                             Side side) const;
  bool ObserveQueue(const Records& queue, Side side, bool polling);

  BasicLedger<Storage>& ledger_;
  Judge judge_;
  Origin origin_ = Origin::kCall;
  Number origin_life_ = 0;
};

}  // namespace cq

// IWYU pragma: begin_exports
#include "properties/monitor_qps.h"
#include "properties/monitor_requests.h"
#include "properties/monitor_waits.h"
// IWYU pragma: end_exports

#endif  // CQCHECK_PROPERTIES_MONITOR_H_
