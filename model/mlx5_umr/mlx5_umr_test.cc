// The verdict tables of README.md, at the smallest bounds that show them, and
// the claims on which those verdicts rest.

#include <cstddef>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "checker/check.h"
#include "checker/replay/replay.h"
#include "core/configuration.h"
#include "core/result.h"
#include "core/system.h"
#include "core/trace.h"
#include "core/trace_file.h"
#include "gtest/gtest.h"
#include "model/built_in_for_test.h"

namespace cq::umr_test {
namespace {

using Words = std::set<std::string>;

constexpr char kOnce[] = "at-most-once";
constexpr char kInOrder[] = "in-order";
constexpr char kSticky[] = "terminal-is-final";
constexpr char kLive[] = "eventually-completes";
constexpr char kClosed[] = "closed-after-err";
constexpr char kSingle[] = "one-recovery-at-a-time";
constexpr char kIdle[] = "idle-at-reset";
constexpr char kIsolated[] = "failure-is-isolated";

// The ordinary poller believes every forgery, which makes for many states.
constexpr char kOneForgery[] = "calls=2 forgeries=1 ring=3 failed_modifies=0";

enum Nic : bool { kForging, kHonest };

const Model& Umr() {
  static const BuiltIn umr("mlx5-umr");
  return umr.model();
}

Settings With(const std::string& variant, Nic nic,
              const std::string& values = "") {
  return SettingsOf(variant + (nic == kForging ? " -honest-nic " : " ") +
                    values);
}

Result Search(const Settings& settings) {
  return Check(Umr(), settings, {}).value();
}

Words Judged(const Result& result, Verdict verdict) {
  Words names;
  for (const PropertyResult& property : result.properties) {
    if (property.verdict == verdict) {
      names.insert(property.info.name);
    }
  }
  return names;
}

// Every other property holds and is exercised, or is not checked.
void ExpectViolated(const Settings& settings, const Words& expected) {
  SCOPED_TRACE(settings.variant);
  const Result result = Search(settings);
  EXPECT_EQ(Judged(result, Verdict::kViolated), expected);
  EXPECT_EQ(result.incomplete, "");
  for (const PropertyResult& property : result.properties) {
    EXPECT_TRUE(property.exercised || property.verdict == Verdict::kNotChecked)
        << property.info.name;
  }
}

TEST(Mlx5Umr, VerdictsWithAnHonestNic) {
  ExpectViolated(With("no-recovery", kHonest), {kIsolated});
  ExpectViolated(With("no-barrier", kHonest), {kIdle, kLive});
  for (const char* variant :
       {"barrier", "plain-stores", "cmpxchg-v0", "cmpxchg"}) {
    ExpectViolated(With(variant, kHonest), {});
  }
}

TEST(Mlx5Umr, TheOrdinaryPollerBelievesAForgery) {
  ExpectViolated(With("no-recovery", kForging, kOneForgery), {kOnce, kInOrder});
  for (const char* variant : {"no-barrier", "barrier"}) {
    // Without the barrier, the mutex keeps recoveries apart.
    Words expected = {kOnce, kInOrder, kIdle};
    if (variant == std::string("barrier")) {
      expected.insert(kSingle);
    }
    EXPECT_EQ(Judged(Search(With(variant, kForging, kOneForgery)),
                     Verdict::kViolated),
              expected);
  }
}

TEST(Mlx5Umr, PlainStoresReopenAFailedPathAndCompareAndSwapClosesIt) {
  ExpectViolated(With("plain-stores", kForging), {kSticky, kClosed});
  ExpectViolated(With("cmpxchg", kForging), {});
}

TEST(Mlx5Umr, EachPlainStoreIsACauseOfItsOwn) {
  const std::string left =
      "terminal-is-final: a terminal state is left, in mlx5r_umr_recover ";
  const auto traces =
      TraceLengths(Search(With("plain-stores", kForging, "calls=1")));
  EXPECT_EQ(traces,
            (std::map<std::string, size_t>{{left + "(state = RECOVER)", 11},
                                           {left + "(state = ACTIVE)", 21}}));
}

TEST(Mlx5Umr, ThePollerNeedsCompareAndSwapToo) {
  ExpectViolated(With("cmpxchg-v0", kForging, "calls=2"),
                 {kSingle, kIdle, kSticky});
  // A third call finds the path that the second recovery has reopened.
  ExpectViolated(With("cmpxchg-v0", kForging, "calls=3"),
                 {kSingle, kIdle, kSticky, kClosed});
}

TEST(Mlx5Umr, RulesThatDoNotApplyAreNotChecked) {
  EXPECT_EQ(Judged(Search(With("cmpxchg", kHonest)), Verdict::kNotChecked),
            Words{});
  EXPECT_EQ(Judged(Search(With("barrier", kHonest)), Verdict::kNotChecked),
            Words{kSticky});
  EXPECT_EQ(Judged(Search(With("no-recovery", kHonest)), Verdict::kNotChecked),
            (Words{kSticky, kClosed, kSingle, kIdle}));
  EXPECT_EQ(
      Judged(Search(With("cmpxchg", kForging, "calls=1")),
             Verdict::kNotChecked),
      (Words{"no-success-before-ack", "no-flush-before-stop", "error-has-cause",
             "failure-is-reported", "error-is-final", kLive, kIsolated}));
}

TEST(Mlx5Umr, WhatTheFeaturesShowInTheNewestRevision) {
  ExpectViolated(With("cmpxchg", kHonest, "split_state_read=true"),
                 {kClosed, kLive});
  ExpectViolated(With("cmpxchg", kForging, "split_state_read=true calls=2"),
                 {kClosed, kIdle});
  ExpectViolated(With("cmpxchg", kHonest, "async_error=true"), {kLive});
  ExpectViolated(With("cmpxchg", kHonest, "fatal_error=true"),
                 {"failure-is-reported"});
  ExpectViolated(
      With("cmpxchg", kForging, "async_error=true fatal_error=true calls=2"),
      {});
}

TEST(Mlx5Umr, TheSemaphoreKeepsASmallRingFromOverflowing) {
  ExpectViolated(With("cmpxchg", kHonest, "callers=3 ring=2 faults=2"), {});
}

// `replay --regress` allows disabled steps in a fix's trace. These traces are
// also examples, so every step must run.
TEST(Mlx5Umr, EveryStepInTheCorpusRuns) {
  const std::vector<std::filesystem::path> paths =
      FindTraces(CQCHECK_SOURCE_DIR "/corpus/mlx5-umr").value();
  ASSERT_FALSE(paths.empty());
  for (const std::filesystem::path& path : paths) {
    const Trace trace = ReadTrace(path).value();
    const Result result = Replay(Umr(), trace).value().result;
    EXPECT_EQ(result.incomplete, "") << path;
    EXPECT_EQ(Judged(result, Verdict::kViolated).contains(trace.expect),
              !trace.expect_holds)
        << path;
  }
}

TEST(Mlx5Umr, TheRealRingWrapsWithoutAViolation) {
  const auto system =
      Umr()
          .Instantiate(Profile::kWide,
                       With("cmpxchg", kHonest, "calls=300 failed_modifies=0"),
                       Purpose::kFuzz)
          .value();
  const auto runner = system->NewRunner().value();
  std::mt19937 random(1);
  int posts = 0;
  for (std::vector<Step> steps;
       !(steps = runner->EnabledSteps(/*fair_only=*/false).value()).empty();) {
    const Step& step = steps[random() % steps.size()];
    ASSERT_TRUE(runner->Run(step).value().value().violations.empty());
    posts += step.action == "post_send" ? 1 : 0;
  }
  EXPECT_GT(posts, 300);
  EXPECT_EQ(runner->Observe().value().pending, 0U);
}

TEST(Mlx5Umr, SettingsThatDoNotGoTogetherAreRefused) {
  for (const Settings& settings :
       {With("no-barrier", kHonest, "adversarial_mode=true"),
        With("barrier", kHonest, "recover_cmpxchg=true"),
        With("barrier", kForging, "ring=3")}) {
    EXPECT_EQ(Check(Umr(), settings, {}).status().code(),
              absl::StatusCode::kInvalidArgument);
  }
}

}  // namespace
}  // namespace cq::umr_test
