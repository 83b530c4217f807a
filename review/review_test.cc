// The parts of a review that need no kernel tree. kernel/testing/review.bash
// tests the whole.

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <string>
#include <vector>

#include "checker/searches/worker_pool.h"
#include "core/result_wire.h"
#include "review/cause_match.h"
#include "review/other_settings.h"

namespace cq {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

Cause Freed(const std::string& function, const std::string& tag = "") {
  return {"memory-safe", "freed memory is touched", function, tag};
}

TEST(CauseMatch, FollowsRenamesAndSplits) {
  EXPECT_TRUE(MayBeSameCause(Freed("post"), Freed("post"), {}));
  EXPECT_TRUE(
      MayBeSameCause(Freed("send"), Freed("post"), {{"send"}, {"post"}}));
  EXPECT_TRUE(
      MayBeSameCause(Freed("post_tail"), Freed("post"), {{"post_tail"}, {}}));
  EXPECT_TRUE(
      MayBeSameCause(Freed("post"), Freed("post_tail"), {{}, {"post_tail"}}));
}

TEST(CauseMatch, IgnoresHowAWarningIsSpelt) {
  const Cause old = Freed("post", "WARN_ON(full), after a fault");
  EXPECT_TRUE(MayBeSameCause(
      Freed("post", "WARN_ON(READ_ONCE(full)), after a fault"), old, {}));
  EXPECT_FALSE(
      MayBeSameCause(Freed("post", "WARN_ON(READ_ONCE(full))"), old, {}));
}

TEST(CauseMatch, KeepsOtherCausesApart) {
  const UniqueNames names{{"send"}, {"post"}};
  EXPECT_FALSE(MayBeSameCause(Freed("poll"), Freed("flush"), names));
  EXPECT_FALSE(MayBeSameCause(Freed("send", "READ"), Freed("post", "WRITE"),
                              {{"send"}, {}}));
  EXPECT_FALSE(
      MayBeSameCause(Freed("poll", "after a fault"), Freed("poll"), names));
  Cause warning = Freed("poll");
  warning.property = "no-warning";
  EXPECT_FALSE(MayBeSameCause(warning, Freed("poll"), names));
}

TEST(OtherSettings, GoOneStepBeyondTheDefaultSearches) {
  const Description description{
      .parameters = {
          {.name = "wrs", .min = 1, .max = 8},
          {.name = "poller",
           .type = ValueType::kEnum,
           .max = 2,
           .names = {"work", "irq", "direct"}},
          {.name = "fixed", .kind = ParameterKind::kSwitch, .max = 1}}};
  const auto search = [](const std::string& name, int64_t wrs, int64_t poller,
                         uint64_t states) {
    return SearchSummary{{{.variant = name}, {wrs, poller, 0}},
                         {.states = states}};
  };
  std::vector<std::string> changes;
  for (const Settings& settings : OtherSettings(
           description, {search("first", 1, 0, 5), search("large", 2, 1, 900),
                         search("small", 2, 0, 70)})) {
    changes.push_back(settings.variant + " " + settings.set.back().name + "=" +
                      settings.set.back().value);
  }
  EXPECT_THAT(changes, ElementsAre("small wrs=3", "first poller=direct"));
}

TEST(ResultWire, KeepsNestedValues) {
  Result result{.model = "siw",
                .code = CodeFacts{.reached = {{"a.c", "post"}}},
                .sampled = {{"length", true}}};
  const Trace trace{.steps = {{"poster", {{"kind", "large"}}}},
                    .loop_start = 0};
  result.properties.push_back(
      {.verdict = Verdict::kViolated,
       .findings = {{.cause = Freed("post"), .trace = trace}}});
  const Result copy = DecodeResult(Encode(result));
  EXPECT_EQ(copy.sampled, result.sampled);
  EXPECT_EQ(copy.code->reached, result.code->reached);
  EXPECT_EQ(copy.code->races, std::nullopt);
  EXPECT_EQ(copy.properties.at(0).verdict, Verdict::kViolated);
  EXPECT_EQ(copy.properties.at(0).findings.at(0).cause, Freed("post"));
  EXPECT_EQ(copy.properties.at(0).findings.at(0).trace, trace);
}

class Pool : public testing::Test {
 protected:
  WorkerPool::Job Noted(std::function<absl::StatusOr<std::string>()> work) {
    return {
        std::move(work), [this](const absl::StatusOr<std::string>& outcome) {
          outcomes_.push_back(outcome.value_or(outcome.status().ToString()));
        }};
  }

  void Run(WorkerPool& pool) {
    ASSERT_TRUE(pool.Run([] { return true; }).ok());
  }

  std::vector<std::string> outcomes_;
};

TEST_F(Pool, ReportsResultsErrorsAndDeaths) {
  WorkerPool pool({});
  pool.Add(Noted([] { return std::string(3 << 20, 'x'); }));
  pool.Add(Noted([] { return absl::NotFoundError("no such thing"); }));
  pool.Add(Noted([]() -> std::string { _exit(0); }));
  Run(pool);
  EXPECT_THAT(outcomes_,
              ElementsAre(testing::SizeIs(3 << 20), "NOT_FOUND: no such thing",
                          HasSubstr("a worker has failed")));
}

TEST_F(Pool, BeginsWithUrgentJobsAndThenTheSmallest) {
  WorkerPool pool({});
  for (const int seconds : {60, 1, 500, 10}) {
    WorkerPool::Job job = Noted([=] { return std::to_string(seconds); });
    job.expected_seconds = seconds;
    job.urgent = seconds == 500;
    pool.Add(std::move(job));
  }
  Run(pool);
  EXPECT_THAT(outcomes_, ElementsAre("500", "1", "10", "60"));
}

TEST_F(Pool, PausesALongJobForAShortOne) {
  const SharedWords shared(1);
  const std::atomic_ref has_run(shared.words()[0]);
  WorkerPool pool({});
  pool.Add(Noted([&] {
    for (int tries = 0; tries < 6000 && has_run == 0; ++tries) {
      usleep(10'000);
    }
    return has_run != 0 ? "long" : "never paused";
  }));
  pool.Add(Noted([&] {
    has_run = 1;
    return "short";
  }));
  Run(pool);
  EXPECT_THAT(outcomes_, ElementsAre("short", "long"));
}

TEST_F(Pool, RunsJobsInTurnThatDoNotFitTogether) {
  constexpr size_t kBytes = 256 << 20;
  const SharedWords shared(3);
  const std::atomic_ref starts(shared.words()[0]);
  WorkerPool pool({.threads = 2, .max_memory_bytes = kBytes * 3 / 2});
  for (const int job : {1, 2}) {
    pool.Add(Noted([&, job] {
      const bool is_again = ++starts > 2;
      std::atomic_ref(shared.words()[job]) = getpid();
      const std::string memory(kBytes, 'x');
      // The first two wait until the other has been killed.
      const std::atomic_ref other(shared.words()[3 - job]);
      for (int tries = 0;
           !is_again && tries < 3000 && (other == 0 || kill(other, 0) == 0);
           ++tries) {
        usleep(10'000);
      }
      return memory.substr(memory.find_last_of('x'));
    }));
  }
  Run(pool);
  EXPECT_THAT(outcomes_, ElementsAre("x", "x"));
  EXPECT_EQ(starts, 3);
}

}  // namespace
}  // namespace cq
