// Each clause of the contract, with a run that breaks it and a legal near miss.
// monitor_testing.h explains the scripts.

#include "properties/monitor.h"

#include <cstdint>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "properties/contract.h"
#include "properties/growable.h"
#include "properties/monitor_testing.h"

namespace cq::testing {
namespace {

using enum Rule;

struct Clause {
  Rule rule;
  const char* text;
  const char* breaks;
  const char* near_miss;  // It breaks no rule, and leaves nothing owed.
  EventKinds events = kAllEvents;
};

constexpr char kUnfinished[] =
    "a request succeeds that the device has not finished";
constexpr char kTouchable[] =
    "a request is handed back while the device can still touch it";
constexpr char kRunsLate[] =
    "the device runs a request that was handed back or never posted";
constexpr char kUnfenced[] =
    "a fenced request is retired before what it waits for";
constexpr char kSkips[] = "a completion skips one that is owed";
constexpr char kNotOutstanding[] =
    "a request completes that is not outstanding";
constexpr char kNoFault[] = "a request is flushed with no fault and no ERR";
constexpr char kLostError[] =
    "a failed request is flushed, and its error is lost";
constexpr char kAfterError[] = "a request succeeds after an error on its queue";
constexpr char kUnhandled[] = "a drain returns with a request unhandled";
constexpr char kNotFlushed[] = "a stopped queue is never flushed";
constexpr char kBlocks[] = "a blocking call never returns";

constexpr Clause kClauses[] = {
    {kNoSuccessBeforeAck, kUnfinished, "post; retire 0 ok",
     "post; finish 0; complete 0 ok"},
    {kNoSuccessBeforeAck, kUnfinished, "post unsignaled; retire 0 ok silently",
     "post unsignaled; finish 0; retire 0 ok silently"},
    {kNoSuccessBeforeAck, kUnfinished, "post; fail 0; finish 0; retire 0 ok",
     "post; fail 0; finish 0; complete 0 error"},
    {kNoSuccessBeforeAck, kUnfinished, "post; poll 0 ok; finish 0; retire 0 ok",
     "post; finish 0; poll 0 ok; retire 0 ok"},
    {kNoSuccessBeforeAck, kUnfinished,
     "post; fault; stop; retire 0 flush; poll 0 ok",
     "post; fault; stop; retire 0 flush; poll 0 flush"},
    {kNoSuccessBeforeAck, kUnfinished, "post; modify RESET keeps; retire 0 ok",
     "post; finish 0; modify RESET keeps; complete 0 ok"},

    {kNoFlushBeforeStop, kTouchable, "post; call ERR; retire 0 flush",
     "post; call ERR; stop; complete 0 flush; return ERR"},
    {kNoFlushBeforeStop, kTouchable, "post; retire 0 error",
     "post; fail 0; complete 0 error"},
    {kNoFlushBeforeStop, kTouchable, "post; fault; stop lane1; retire 0 flush",
     "post; accept 0 lane1; fault; stop lane1; complete 0 flush"},
    {kNoFlushBeforeStop, kTouchable,
     "post recv; fault; stop; retire 0 recv flush",
     "post recv; fault; stop recv; complete 0 recv flush"},
    {kNoFlushBeforeStop, kTouchable,
     "post; fault; stop; restart; retire 0 flush",
     "post; fault; stop; complete 0 flush; restart"},

    {kFencedOrder, kUnfenced,
     "post; post; accept 1 behind0; finish 0; finish 1; retire 1 ok",
     "post; post; accept 1 behind0; finish 0; finish 1; retire 0 ok;"
     "retire 1 ok; poll 0 ok; poll 1 ok"},
    {kFencedOrder, kUnfenced,
     "post unsignaled; accept 0 lane1; post; accept 1 behind1; finish 0;"
     "fault; stop; retire 1 flush",
     "post unsignaled; post; accept 1 behind1; finish 0; fault; stop;"
     "complete 1 flush; retire 0 ok silently"},

    // With a device and no driver events, completions are the hand-backs.
    {kNoSuccessBeforeAck, kUnfinished, "post; poll 0 ok",
     "post; finish 0; poll 0 ok", kDeviceEvents},
    {kNoSuccessBeforeAck,
     "a completion retires an unsignaled send that the device has not finished",
     "post unsignaled; post; finish 1; poll 1 ok",
     "post unsignaled; post; finish 0; finish 1; poll 1 ok", kDeviceEvents},
    {kNoFlushBeforeStop, kTouchable, "post; modify ERR; poll 0 flush",
     "post; modify ERR; stop; poll 0 flush; nak 0", kDeviceEvents},
    {kNoFlushBeforeStop, kRunsLate,
     "post; fault; stop; poll 0 flush; use 0 in_software",
     "post; fault; stop; use 0 in_software; poll 0 flush", kDeviceEvents},
    {kNoFlushBeforeStop, kRunsLate, "post; modify RESET; use 0",
     "post; use 0; modify RESET", kDeviceEvents},
    {kNoFlushBeforeStop,
     "the device runs a request of a queue that has stopped",
     "post; fault; stop; use 0", "post; use 0; fault; stop; poll 0 flush",
     kDeviceEvents},
    {kFencedOrder, kUnfenced,
     "post; post; accept 1 behind0; finish 1; poll 1 ok",
     "post unsignaled; post; accept 1 behind0; finish 0; finish 1; poll 1 ok",
     kDeviceEvents},
    {kFencedOrder,
     "a fenced request starts before what it waits for has finished",
     "post; post; accept 1 behind0; use 1",
     "post; post; accept 1 behind0; finish 0; use 1; finish 1; poll 0 ok;"
     "poll 1 ok",
     kDeviceEvents},
    {kEventuallyCompletes, "a finished send never completes", "post; finish 0",
     "post unsignaled; finish 0", kDeviceEvents},
    {kErrorHasCause, kNoFault, "post; stop; poll 0 flush",
     "post; fault; stop; poll 0 flush", kDeviceEvents},
    {kFailureIsReported, kLostError, "post; nak 0; poll 0 flush",
     "post; nak 0; preempt; poll 0 flush", kDeviceEvents},

    {kInOrder, "a completion follows that of a later request",
     "post unsignaled; post; finish 0; finish 1; complete 1 ok; fault;"
     "complete 0 flush",
     "post unsignaled; post; finish 0; finish 1; complete 1 ok; fault;"
     "retire 0 ok silently"},
    {kInOrder, kSkips, "post; post; poll 1 ok",
     "post unsignaled; post; poll 1 ok", kLog},
    {kInOrder, kSkips, "post recv; post recv; poll 1 recv ok",
     "post recv; post recv; poll 0 recv ok", kLog},
    {kInOrder, kSkips, "post unsignaled; post; fail 0; stop; complete 1 flush",
     "post unsignaled; post; fail 0; stop; complete 0 error; complete 1 flush"},
    {kInOrder, kSkips, "post unsignaled; post; fault; stop; complete 1 flush",
     "post unsignaled; post; finish 0; fault; stop; retire 0 flush silently;"
     "complete 1 flush"},
    {kInOrder, kSkips,
     "post; post unsignaled; post; poll 0 error; poll 2 flush",
     "post unsignaled; post; post; poll 1 error; poll 2 flush", kLog},
    {kInOrder, kSkips, "modify ERR; post unsignaled; post; poll 1 flush",
     "post unsignaled; modify ERR; post; poll 1 flush", kLog},

    {kAtMostOnce, kNotOutstanding, "post; poll 0 ok; poll 0 ok",
     "post; post; poll 0 ok; poll 1 ok", kLog},
    {kAtMostOnce, kNotOutstanding, "post; finish 0; poll 0 ok; poll 0 ok",
     "post; finish 0; poll 0 ok; retire 0 ok"},
    {kAtMostOnce, kNotOutstanding, "post; refuse; poll 0 ok",
     "post; refuse; post; poll 0 ok", kLog},
    {kAtMostOnce, kNotOutstanding, "post; modify RESET; poll 0 flush",
     "post; modify RESET keeps; complete 0 flush"},
    {kAtMostOnce, "a completion arrives on the wrong CQ",
     "split_cqs; post recv; poll 0 recv ok",
     "split_cqs; post recv; poll 0 recv ok cq1", kLog},

    {kUnsignaledIsSilent, "an unsignaled send completes with success",
     "post unsignaled; poll 0 ok",
     "post unsignaled; post unsignaled; poll 1 error", kLog},

    {kErrorHasCause, "a request that did not fail gets an error status (tag)",
     "post; post; fail 1; stop; retire 0 error tagged",
     "post; post; fail 1; stop; complete 0 flush; complete 1 error tagged"},
    {kErrorHasCause, kNoFault, "post; stop; retire 0 flush",
     "post; fault; stop; complete 0 flush"},
    {kErrorHasCause, kNoFault,
     "modify ERR; modify RESET; modify RTS; post; stop; retire 0 flush",
     "modify RESET; modify RTS; modify ERR; post; stop; complete 0 flush"},
    {kErrorHasCause, kNoFault,
     "fault; call RTS; return RTS; post; stop; retire 0 flush",
     "call RTS; fault; return RTS; post; stop; complete 0 flush"},
    {kErrorHasCause, kNoFault, "fault qp1; post; stop; retire 0 flush",
     "fault; modify RTS fails; post; stop; complete 0 flush"},

    {kFailureIsReported, kLostError, "post; fail 0; retire 0 flush",
     "post; fail 0; modify ERR; complete 0 flush"},
    {kFailureIsReported, kLostError,
     "post recv; post; fail 0 recv; fail 0; complete 0 recv error;"
     "retire 0 flush",
     "post; post; fail 0; fail 1; complete 0 error; complete 1 flush"},

    {kErrorIsFinal, kAfterError, "post; post; poll 0 error; poll 1 ok",
     "post; post; poll 0 error; poll 1 flush", kLog},
    {kErrorIsFinal, kAfterError, "post; poll 0 flush; post; poll 1 ok",
     "post; poll 0 flush; modify RESET; modify RTS; post; poll 1 ok", kLog},
    {kErrorIsFinal, kAfterError,
     "post; poll 0 error; modify RTS fails; post; poll 1 ok",
     "post; poll 0 error; modify RTS; post; poll 1 ok", kLog},
    {kErrorIsFinal, kAfterError,
     "post; post; modify RESET; poll 0 error; poll 1 ok",
     "post; modify RESET; post; modify RESET; poll 0 error; poll 1 ok", kLog},
    {kErrorIsFinal, kAfterError,
     "post; post; poll 0 error; modify RTS; post; poll 1 error; poll 2 ok",
     "post; post; poll 0 error; modify RTS; post; poll 1 flush; poll 2 ok",
     kLog},
    {kErrorIsFinal, kAfterError,
     "post; post; post; fail 0; complete 0 error; modify RTS; fail 1; finish 2;"
     "complete 1 error; complete 2 ok",
     "post; fail 0; retire 0 error; modify RTS; post; finish 1; poll 0 error;"
     "complete 1 ok"},
    {kErrorIsFinal, kAfterError,
     "post recv; post recv; modify RTS; poll 0 recv flush; poll 1 recv ok",
     "post recv; post; poll 0 error; poll 0 recv ok", kLog},

    {kTerminalIsFinal, "a terminal state is left (new state)",
     "state terminal; modify RESET; state",
     "state; state terminal; state terminal; destroy; destroyed; state"},

    {kResetIsClean, "a stale CQE changes the QP's state",
     "modify RESET; state by_cqe stale",
     "call RESET; state by_cqe; return RESET; state by_cqe"},
    {kResetIsClean, "a stale CQE retires a request",
     "modify RESET; post; finish 0; retire 0 ok by_cqe stale",
     "post; finish 0; modify RESET keeps; complete 0 ok by_cqe stale"},
    {kResetIsClean, "stale work changes the QP's state",
     "destroy; destroyed; state by_work stale",
     "destroy; destroyed; state by_work"},
    {kResetIsClean, "stale work retires a request",
     "modify RESET; post; retire 0 flush by_work stale",
     "modify RESET; post; finish 0; complete 0 ok by_work"},
    {kResetIsClean, "a stale timer changes the QP's state",
     "modify RESET; state by_timer stale", "modify RESET; state by_timer"},
    {kResetIsClean, "a stale timer retires a request",
     "modify RESET; post; retire 0 error by_timer stale",
     "modify RESET; post; fail 0; complete 0 error by_timer"},

    {kPollWithinBudget, "a poll overruns its budget", "budget_and_count 2 3",
     "budget_and_count 2 2; budget_and_count 2 1"},
    {kPollWithinBudget, "a poll overruns its budget", "budget_and_count 0 1",
     "budget_and_count 0 0"},

    {kDrainIsComplete, kUnhandled, "post; drain; drained",
     "post; drain; post recv; poll 0 ok; drained", kLog},
    {kDrainIsComplete, kUnhandled,
     "post; finish 0; retire 0 ok; drain; drained",
     "post; finish 0; retire 0 ok; drain; poll 0 ok; drained"},
    {kDrainIsComplete, kUnhandled, "post unsignaled; drain; drained",
     "post unsignaled; finish 0; drain; drained"},
    {kDrainIsComplete, kUnhandled, "post unsignaled; drain; drained",
     "post unsignaled; drain; post; complete 1 flush; drained;"
     "retire 0 ok silently",
     kDriverEvents},
    {kDrainIsComplete, "a request completes after its drain has returned",
     "post unsignaled; finish 0; drain; modify ERR; drained; complete 0 flush",
     "post unsignaled; finish 0; drain; modify ERR; complete 0 flush; drained"},

    {kNoLeak, "a slot is given back that is not held",
     "post; finish 0; retire 0 ok; retire 0 ok",
     "post; finish 0; complete 0 ok"},
    {kNoLeak, "an overtaken unsignaled send keeps its slot",
     "post unsignaled; post; finish 0; finish 1; complete 1 ok",
     "post; post unsignaled; finish 0; finish 1; complete 0 ok"},
    {kNoLeak, "a completed request keeps its slot", "post; finish 0; poll 0 ok",
     "post; finish 0; poll 0 ok; modify RESET"},
    {kNoLeak, "a reference or a credit is given back that is not held",
     "take; give; give", "take; take; give; give"},
    {kNoLeak, "a reference or a credit is never given back", "take; take; give",
     "take; modify RESET; give"},
    {kNoLeak, "a QP is destroyed with a reference or a credit held",
     "take; destroy; destroyed", "take; destroy; give; destroyed"},

    {kMemorySafe, "the driver touches freed or foreign memory (QP)",
     "touch freed", "touch"},

    {kNoDeadlock, "threads wait only for each other", "waits 3 0 1 2 0",
     "waits 3 0 1 2"},

    {kEventuallyCompletes, "a signaled send never completes", "post; finish 0",
     "post unsignaled; finish 0"},
    {kEventuallyCompletes, "a signaled send never completes",
     "post; modify RESET fails", "post; modify RESET"},
    {kEventuallyCompletes, "a finished receive never completes",
     "post recv; finish 0 recv", "post recv"},
    {kEventuallyCompletes, "a failed request never completes",
     "post unsignaled; fail 0", "post unsignaled; fail 0; complete 0 error"},
    {kEventuallyCompletes, "a failed request never completes",
     "post unsignaled; fail 0; retire 0 ok silently",
     "post unsignaled; fail 0; destroy; destroyed"},
    {kEventuallyCompletes, kNotFlushed, "stop; post unsignaled",
     "post unsignaled; finish 0; stop"},
    {kEventuallyCompletes, kNotFlushed, "post recv; modify ERR",
     "post recv; modify ERR fails", kLog},
    {kEventuallyCompletes, kNotFlushed, "post; post unsignaled; poll 0 error",
     "post unsignaled; post; poll 1 error", kLog},
    {kEventuallyCompletes, "a retired request never completes",
     "post unsignaled; fault; stop; retire 0 flush silently",
     "post unsignaled; fault; stop; complete 0 flush"},
    {kEventuallyCompletes, kBlocks, "call ERR", "call ERR; return ERR fails"},
    {kEventuallyCompletes, kBlocks, "drain", "drain; drained"},
    {kEventuallyCompletes, kBlocks, "destroy", "destroy; destroyed"},

    {kNoLostWakeup, "the consumer sleeps on a completion",
     "post; sleep; finish 0; next_poll_gives ok",
     "post; sleep; finish 0; next_poll_gives ok; wake; complete 0 ok"},
    {kNoLostWakeup, "the consumer sleeps on a completion",
     "post; sleep; finish 0; leave_unread", "post; sleep; finish 0"},
    {kNoLostWakeup, "the consumer sleeps on a flush",
     "post recv; sleep; stop recv; next_poll_gives flush",
     "post recv; sleep; stop recv"},

    {kQuietWhenUnsignaled, "a CQE is written for unsignaled sends",
     "post unsignaled; finish 0; write_cqe",
     "post unsignaled; post recv; finish 0; write_cqe"},
    {kQuietWhenUnsignaled, "a CQE is written for unsignaled sends",
     "post; finish 0; retire 0 ok; modify RESET; post unsignaled; write_cqe",
     "post unsignaled; fail 0; write_cqe; complete 0 error"},
};

template <typename Storage>
class MonitorTest : public ::testing::Test {
 protected:
  static Outputs Run(const char* events, EventKinds kinds = kAllEvents) {
    Script<Storage> script(kinds);
    script.Run(events);
    return script.outputs;
  }
};

using Storages = ::testing::Types<InlineStorage, GrowableStorage>;
TYPED_TEST_SUITE(MonitorTest, Storages);

TYPED_TEST(MonitorTest, EachClauseIsBrokenAndItsNearMissIsNot) {
  std::set<Rule> nearly_missed;
  Findings broken;
  for (const Clause& clause : kClauses) {
    const std::string finding = FindingOf(clause.rule, clause.text);
    EXPECT_TRUE(
        this->Run(clause.breaks, clause.events).AtEnd().contains(finding))
        << clause.breaks << " should give " << finding;
    broken.insert(finding);
    const Outputs miss = this->Run(clause.near_miss, clause.events);
    EXPECT_EQ(miss.AtEnd(), Findings{}) << clause.near_miss;
    if (miss.exercised.contains(clause.rule)) {
      nearly_missed.insert(clause.rule);
    }
  }
  EXPECT_EQ(nearly_missed.size(), kRules.size());
  for (const WaitInfo& wait : kWaits) {
    EXPECT_TRUE(wait.rule == kQuietWhenUnsignaled ||
                broken.contains(FindingOf(wait.rule, wait.clause)))
        << wait.clause;
  }
}

TYPED_TEST(MonitorTest, APlainRunExercisesOnlyWhatItMeets) {
  EXPECT_EQ(this->Run("post; finish 0; complete 0 ok").exercised,
            (std::set{kNoSuccessBeforeAck, kAtMostOnce, kNoLeak,
                      kEventuallyCompletes}));
}

TYPED_TEST(MonitorTest, OneViolationNeitherHidesNorInventsAnother) {
  // The early success is still a completion, in order and only once.
  EXPECT_EQ(
      this->Run("post; post; complete 0 ok; finish 1; complete 1 ok").AtEnd(),
      Findings{FindingOf(kNoSuccessBeforeAck, kUnfinished)});
  // The skipped request is still owed, and can still succeed too early.
  EXPECT_EQ(
      this->Run("post; post; finish 1; complete 1 ok; retire 0 ok").AtEnd(),
      (Findings{FindingOf(kInOrder, kSkips),
                FindingOf(kNoSuccessBeforeAck, kUnfinished),
                FindingOf(kEventuallyCompletes,
                          "a retired request never completes")}));
}

TYPED_TEST(MonitorTest, TheLedgerIsAccurateAfterAnyViolation) {
  for (const Clause& clause : kClauses) {
    Script<TypeParam> script(clause.events);
    script.Run(clause.breaks);
    script.Run("wake; drained gave_up; modify RESET; modify RTS; post");
    const auto& qp = script.ledger->qps[0];
    for (auto held = qp.resources; held > 0; --held) {
      script.Run("give");
    }
    script.outputs = {};
    const uint64_t number = script.monitor.Recent({}, 0).number;
    script.Run(absl::StrCat("finish ", number, "; complete ok ", number,
                            "; destroy; destroyed"));
    EXPECT_EQ(script.outputs.AtEnd(), Findings{}) << clause.breaks;
    EXPECT_TRUE(qp.queues[0].requests.empty()) << clause.breaks;
  }
}

}  // namespace
}  // namespace cq::testing
