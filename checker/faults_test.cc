// Broken models, limits and interrupts: none of them may pass for success.

#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <functional>
#include <stdexcept>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "checker/check.h"
#include "core/kit.h"
#include "core/runtime/guard.h"
#include "core/runtime/kit_model.h"

namespace cq {
namespace {

// A count from 0 to `last`; `fault` runs in the step that reaches 3.
struct CounterScript {
  int64_t last = 5;
  // How many different steps forward each state has.
  int strides = 1;
  std::function<void()> construct = [] {};
  std::function<void()> fault = [] {};
  std::function<bool(uint64_t)> holds = [](uint64_t) { return true; };
};

CounterScript* script = nullptr;

class Counter {
 public:
  Counter() { script->construct(); }

  void Fields(cq::Fields& fields) const {
    fields.Add("count", state.count, script->last);
  }

  void Actions(cq::Actions& actions) {
    const bool room = std::cmp_less(state.count, script->last);
    actions.AddFair("count", "counter", room, [&] {
      state.count =
          state.count * script->strides +
          (script->strides > 1 ? Choose("by", 1, script->strides) : 1);
      state.count = std::min<uint64_t>(state.count, script->last);
      if (state.count == 3) {
        script->fault();
      }
    });
  }

  void Observe() const {
    small_.Check(script->holds(state.count), "too large");
    counting_.PendingIf(std::cmp_less(state.count, script->last));
  }

  struct {
    uint64_t count = 0;
  } state;

 private:
  const Property small_{"small", {}};
  const Property ends_{"ends", {.kind = PropertyKind::kLiveness}};
  const Duty counting_{ends_, "it counts for ever"};
};

absl::StatusOr<Result> RunScript(CounterScript given,
                                 const CheckOptions& options = {}) {
  script = &given;
  absl::StatusOr<Result> result =
      Check(*NewKitModel<Counter>("counter"), {}, options);
  script = nullptr;
  return result;
}

::testing::AssertionResult IsBroken(const absl::StatusOr<Result>& result,
                                    const char* reason) {
  return ::testing::AssertionResult(
             absl::IsInternal(result.status()) &&
             absl::StrContains(result.status().message(), reason))
         << result.status();
}

void ExpectCutShort(const Result& result, const std::string& reason) {
  EXPECT_EQ(result.incomplete, reason);
  EXPECT_EQ(OverallVerdict(result), Verdict::kInconclusive);
}

TEST(BrokenModel, ThrowingNamesTheReasonAndTheSteps) {
  const auto result =
      RunScript({.fault = [] { throw std::runtime_error("oops"); }});
  EXPECT_TRUE(IsBroken(result, "oops, in or after the action count"));
  EXPECT_TRUE(IsBroken(result, "after these steps:\n  count\n  count"));
  EXPECT_TRUE(IsBroken(RunScript({.fault = [] { throw 1; }}), "an exception"));
}

TEST(BrokenModel, HavingNoInitialStateIsAnError) {
  EXPECT_TRUE(
      IsBroken(RunScript({.construct = [] { Fail("no start"); }}), "no start"));
}

TEST(BrokenModel, ThrowingOnAnyThreadIsReported) {
  for (const int threads : {2, 8}) {
    EXPECT_TRUE(IsBroken(
        RunScript(
            {.last = 500,
             .strides = 16,
             .holds =
                 [](uint64_t count) {
                   Assert(count != 200, "oops");
                   return true;
                 }},
            {.limits = {.threads = threads}, .tuning = {.batch_states = 1}}),
        "oops\nafter these steps:\n  count by=12\n  count by=8"));
  }
}

TEST(BrokenModel, ViolationThatDoesNotReplayIsAnError) {
  int calls = 0;
  EXPECT_TRUE(
      IsBroken(RunScript({.holds = [&](uint64_t) { return ++calls != 2; }}),
               "does not replay"));
}

// Sanitizers intercept signals, and object to abandoned stacks.
#ifndef CQCHECK_SANITIZED

int Recurse(const volatile int* depth) {
  const volatile int deeper = *depth + 1;
  return deeper < 0 ? 0 : Recurse(&deeper) + deeper;
}

TEST(BrokenModel, CrashingIsAnError) {
  const volatile int zero = 0;
  EXPECT_TRUE(IsBroken(RunScript({.fault = [] { std::abort(); }}), "crashed"));
  EXPECT_TRUE(
      IsBroken(RunScript({.fault = [&] { Recurse(&zero); }}), "crashed"));
}

TEST(BrokenModel, LoopingIsAnError) {
  const absl::Duration usual = SetHangLimit(absl::Milliseconds(100));
  const std::atomic<bool> never = false;
  const auto spin = [&] {
    while (!never) {
    }
  };
  EXPECT_TRUE(IsBroken(RunScript({.fault = spin}), "endless loop"));
  SetHangLimit(usual);
}

TEST(BrokenModelDeathTest, ExitingWithZeroExitsWithTwo) {
  EXPECT_EXIT(RunScript({.fault = [] { std::exit(0); }}).IgnoreError(),
              ::testing::ExitedWithCode(2), "called exit");
  EXPECT_EXIT(RunScript({.fault = [] { std::quick_exit(0); }}).IgnoreError(),
              ::testing::ExitedWithCode(2), "called exit");
}

#endif

TEST(Limits, UnboundedCounterStopsAtTheMemoryLimitWithTheDepthFinished) {
  constexpr uint64_t kLimit = 1 << 20;
  uint64_t most_bytes = 0;
  uint64_t last_observed = 0;
  const Result result =
      RunScript({.last = INT64_MAX,
                 .holds =
                     [&](uint64_t count) {
                       last_observed = count;
                       return true;
                     }},
                {.limits = {.max_memory_bytes = kLimit,
                            .on_progress =
                                [&](const Progress& progress) {
                                  most_bytes = progress.memory_bytes;
                                }}})
          .value();
  ExpectCutShort(result, "the memory limit was reached");
  EXPECT_GT(result.stats.depth, 1000);
  EXPECT_EQ(result.stats.depth, last_observed - 1);
  EXPECT_LE(most_bytes, kLimit);
}

TEST(Limits, NoMemoryLimitGivesAWrongVerdict) {
  int decided = 0;
  for (uint64_t limit = 0; limit < 400'000; limit += 8192) {
    const Result result = RunScript({.last = 300, .strides = 2},
                                    {.limits = {.max_memory_bytes = limit}})
                              .value();
    if (result.incomplete.empty()) {
      ++decided;
      EXPECT_EQ(result.stats.states, 301);
      EXPECT_EQ(OverallVerdict(result), Verdict::kHolds);
    } else {
      ExpectCutShort(result, "the memory limit was reached");
      EXPECT_EQ(result.properties[1].verdict, Verdict::kInconclusive);
    }
  }
  EXPECT_GT(decided, 0);
  EXPECT_LT(decided, 45);
}

TEST(Limits, OneStateWithEndlessChoicesMeetsTheMemoryLimit) {
  ExpectCutShort(RunScript({.last = INT64_MAX, .strides = INT32_MAX},
                           {.expander = {.max_batch_bytes = 1 << 16}})
                     .value(),
                 "the memory limit was reached");
}

TEST(Limits, DeadlineStopsTheSearch) {
  ExpectCutShort(
      RunScript({.last = INT64_MAX}, {.limits = {.deadline = absl::Now()}})
          .value(),
      "the time limit was reached");
}

TEST(Limits, InterruptKeepsWhatWasFound) {
  std::atomic<bool> interrupted = false;
  const CheckOptions options = {.limits = {.interrupted = &interrupted}};
  CounterScript endless = {.last = INT64_MAX,
                           .fault = [&] { interrupted = true; }};
  ExpectCutShort(RunScript(endless, options).value(),
                 "the run was interrupted");

  interrupted = false;
  endless.holds = [](uint64_t count) { return count < 2; };
  const Result result = RunScript(endless, options).value();
  EXPECT_EQ(result.properties[0].findings.at(0).trace.steps.size(), 2);
  EXPECT_EQ(result.properties[1].verdict, Verdict::kInconclusive);
}

}  // namespace
}  // namespace cq
