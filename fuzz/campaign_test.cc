// Runs whole campaigns on the planted model: what they find, and how they
// survive faults and signals.

#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "absl/strings/match.h"
#include "core/runtime/guard.h"
#include "fuzz/runs/libfuzzer.h"
#include "fuzz/testing/campaign_fixture.h"
#include "support/child.h"
#include "support/run_program.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

std::vector<pid_t> ChildrenOf(pid_t parent) {
  std::vector<pid_t> children;
  for (const auto& entry : fs::directory_iterator("/proc")) {
    std::ifstream stat(entry.path() / "stat");
    pid_t pid = 0;
    pid_t its_parent = 0;
    std::string name;
    std::string state;
    if (stat >> pid >> name >> state >> its_parent && its_parent == parent) {
      children.push_back(pid);
    }
  }
  return children;
}

#ifndef CQCHECK_SANITIZED  // These take millions of steps.
TEST_F(CampaignTest, EachEngineFillsAndWrapsARingOf512) {
  options_.effort = 60'000'000;
  options_.stop_at_first = true;
  options_.minimize = false;
  for (const Engine engine : DefaultEngines()) {
    options_.engines = {engine};
    options_.folder = scratch_ / EngineName(engine);
    const CampaignResult campaign = Fuzz("full_ring");
    ASSERT_EQ(PropertyOf(campaign, "deep").verdict, Verdict::kViolated)
        << EngineName(engine);
    EXPECT_GT(PropertyOf(campaign, "deep").findings[0].trace.steps.size(),
              1024);
    const RingUse& ring = campaign.stats.rings.at(0);
    EXPECT_EQ(ring.name, "qps.sq");
    EXPECT_GT(ring.wrapped_runs, 0);
    EXPECT_GT(campaign.stats.sequences.at(0).wrapped_runs, 0);
    EXPECT_EQ(campaign.stats.lost_workers, 0);
  }
}

TEST_F(CampaignTest, ASoundModelIsNotFoundAndNeverHolds) {
  options_.jobs = 2;
  options_.effort = 2'500'000;
  const CampaignResult campaign = Fuzz("none");
  EXPECT_EQ(OverallVerdict(campaign.result), Verdict::kNotFound);
  for (const PropertyResult& property : campaign.result.properties) {
    EXPECT_EQ(property.verdict, Verdict::kNotFound);
    EXPECT_EQ(property.exercised, property.info.name != "unused");
  }
  EXPECT_EQ(campaign.result.never_ran,
            (std::vector<std::string>{"probe", "unplug"}));
  EXPECT_GT(campaign.stats.rings.at(0).full_runs, 0);
  EXPECT_EQ(campaign.stats.edges > 0, HasLibFuzzer());
  EXPECT_EQ(campaign.stats.lost_workers, 0);
  EXPECT_EQ(CampaignFolder::OwnTraces(options_.folder / "corpus").size(),
            campaign.stats.corpus_runs);
  EXPECT_EQ(Reopen("none").stats.initial_coverage, campaign.stats.coverage);
}
#endif

TEST_F(CampaignTest, CarriesOnPastAFindingAndMinimisesEach) {
  options_.is_known = [](const Trace& trace) { return trace.expect == "deep"; };
  const CampaignResult campaign = Fuzz("two_rules");
  for (const auto& [name, steps] : {std::pair("shallow", 1), {"deep", 4}}) {
    const Finding& finding = PropertyOf(campaign, name).findings.at(0);
    EXPECT_EQ(finding.trace.steps.size(), steps);
    EXPECT_EQ(finding.minimality, Minimality::kShortest);
    EXPECT_EQ(finding.known, steps == 4);
    EXPECT_EQ(ReadTrace(finding.path).value(), finding.trace);
  }
  EXPECT_EQ(campaign.stats.lost_workers, 0);
}

TEST_F(CampaignTest, APropertyThatIsAskedForMustBeExercised) {
  options_.properties = {"unused"};
  const CampaignResult campaign = Fuzz("two_rules");
  EXPECT_EQ(PropertyOf(campaign, "shallow").verdict, Verdict::kNotChecked);
  EXPECT_EQ(OverallVerdict(campaign.result), Verdict::kInconclusive);
}

TEST_F(CampaignTest, AHangIsAStuckStateOrAFairLoop) {
  for (const auto& [bug, steps] : {std::pair("stuck", 1), {"spin", 6}}) {
    options_.folder = scratch_ / bug;
    const Trace trace = PropertyOf(Fuzz(bug), "completes").findings.at(0).trace;
    EXPECT_EQ(trace.steps.size(), steps);
    EXPECT_EQ(trace.loop_start, 1);
  }
}

TEST_F(CampaignTest, AFaultInTheModelIsAFindingWithItsInput) {
  const absl::Duration usual = SetHangLimit(absl::Milliseconds(200));
  options_.engines = {Engine::kWalks};
  for (const auto& [bug, words] : {std::pair("crash", "it crashed"),
                                   {"out_of_range", "its range is 0 to 2"},
                                   {"endless", "endless loop"},
                                   {"exit", "it ends the process"},
                                   {"block", "as if blocked"}}) {
    SCOPED_TRACE(bug);
    options_.folder = scratch_ / bug;
    // The campaign goes on until it has both the fault and the deeper bug.
    options_.effort = UINT64_MAX;
    options_.minimize = bug[0] == 'c';
    options_.max_silence = absl::Seconds(bug[0] == 'b' ? 1 : 600);
    options_.properties = {"deep"};
    interrupted_ = false;
    options_.on_progress = [&](const CampaignStats& stats) {
      const auto faults = CampaignFolder::OwnTraces(options_.folder / "faults");
      interrupted_ =
          stats.causes > 0 && !faults.empty() &&
          (!options_.minimize || ReadTrace(faults[0])->steps.size() == 2);
    };
    const CampaignResult campaign = Fuzz(bug);
    const ModelFault& fault = campaign.faults.at(0);
    EXPECT_TRUE(absl::StrContains(fault.message, words)) << fault.message;
    const Trace input = ReadTrace(fault.path).value();
    EXPECT_GT(std::ranges::count(input.steps, "probe", &Step::action), 0);
    EXPECT_EQ(PropertyOf(campaign, "deep").verdict, Verdict::kViolated);
  }
  SetHangLimit(usual);
}

TEST(ChildTest, TimeInWhichItsParentWasStoppedIsNoSilence) {
  const std::unique_ptr<Child> child = Child::Start([] { pause(); }).value();
  const absl::Duration limit = absl::Milliseconds(300);
  absl::SleepFor(2 * limit);
  child->Police(UINT64_MAX, limit, limit);
  EXPECT_EQ(child->death(), "");
  WaitUntil([&] {
    child->Police(UINT64_MAX, absl::InfiniteDuration(), limit);
    return !child->death().empty();
  });
  EXPECT_EQ(child->death(), "it does not return, as if blocked");
}

TEST_F(CampaignTest, OutlivesAKilledWorkerAndResumesAfterAnInterrupt) {
  options_.jobs = 2;
  options_.effort = UINT64_MAX;
  options_.minimize = false;
  uint64_t steps_at_death = UINT64_MAX;
  options_.on_progress = [&](const CampaignStats& stats) {
    const std::vector<pid_t> workers = ChildrenOf(getpid());
    if (stats.lost_workers == 0 && stats.causes == 2 && !workers.empty()) {
      kill(workers.front(), SIGKILL);
      steps_at_death = stats.steps;
    }
    interrupted_ = stats.lost_workers > 0 && stats.steps > steps_at_death;
  };
  const CampaignResult first = Fuzz("two_rules");
  EXPECT_TRUE(ChildrenOf(getpid()).empty());
  EXPECT_TRUE(first.faults.empty());
  EXPECT_EQ(first.stats.deaths.at(0), "it ends the process (Killed)");
  EXPECT_TRUE(absl::StartsWith(first.result.incomplete, "interrupted"));
  ExpectWholeFiles();

  interrupted_ = false;
  options_.on_progress = nullptr;
  const CampaignResult second = Reopen("two_rules");
  EXPECT_TRUE(second.stats.resumed);
  EXPECT_GT(second.stats.seconds, first.stats.seconds);
  // The kill can fall between a finding and its run. Resuming plays the
  // finding's trace, which may then reach more than the corpus did.
  EXPECT_GE(second.stats.initial_coverage, first.stats.coverage);
  EXPECT_EQ(second.stats.causes, 2);
  // That campaign is over, so the same command starts another.
  EXPECT_FALSE(Reopen("two_rules").stats.resumed);
}

TEST_F(CampaignTest, LeavesNoWorkerAndLosesNothingWhenItIsKilled) {
  const uint64_t coverage = Fuzz("two_rules").stats.coverage;
  // Orphans become this process's children, where they can be counted.
  ASSERT_EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
  options_.jobs = 2;
  options_.effort = UINT64_MAX;
  options_.on_progress = [](const CampaignStats& stats) {
    if (stats.initial_coverage > 0 && ChildrenOf(getpid()).size() >= 2) {
      raise(SIGKILL);
    }
  };
  if (fork() == 0) {
    Fuzz("two_rules");
    _exit(0);
  }
  int ended = 0;
  while (wait(nullptr) > 0) {
    ++ended;
  }
  prctl(PR_SET_CHILD_SUBREAPER, 0);
  EXPECT_GE(ended, 3);

  options_.on_progress = nullptr;
  const CampaignResult resumed = Reopen("two_rules");
  EXPECT_GE(resumed.stats.initial_coverage, coverage);
  EXPECT_EQ(resumed.stats.causes, 2);
  ExpectWholeFiles();
}

TEST_F(CampaignTest, AFullDiskStopsItAndLosesNothing) {
  options_.engines = {Engine::kWalks};
  const uint64_t coverage = Fuzz("none").stats.coverage;
  std::string error;
  options_.on_error = [&](const absl::Status& status) {
    error = status.ToString();
  };
  rlimit usual = {};
  getrlimit(RLIMIT_FSIZE, &usual);
  const rlimit small = {.rlim_cur = 2000, .rlim_max = usual.rlim_max};
  signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  options_.effort = 2 * kShortEffort;
  const CampaignResult stopped = Fuzz("none");
  setrlimit(RLIMIT_FSIZE, &usual);

  EXPECT_TRUE(absl::StrContains(error, "cannot write")) << error;
  EXPECT_EQ(OverallVerdict(stopped.result), Verdict::kInconclusive);
  EXPECT_TRUE(ChildrenOf(getpid()).empty());
  ExpectWholeFiles();
  const CampaignResult resumed = Reopen("none");
  EXPECT_TRUE(resumed.stats.resumed);
  EXPECT_GE(resumed.stats.initial_coverage, coverage);
}

TEST_F(CampaignTest, TheProgramFuzzesMinimisesAndStopsOnASignal) {
  const auto run = [&](std::vector<std::string> words,
                       const std::function<void(pid_t)>& meanwhile = {}) {
    words.insert(words.begin(), CQCHECK_BUILD_DIR "/cqcheck");
    return RunProgram(words, scratch_.path(), meanwhile);
  };
  const std::vector<std::string> command = {
      "fuzz",   "qpflush", "--set", "early_flush=1", "--time",    "1h",
      "--jobs", "1",       "--out", "out",           "--no-seeds"};
  std::vector<std::string> words = command;
  words.insert(words.end(), {"--first", "--json"});
  const Finished first = run(words);
  EXPECT_EQ(first.exit_code, 1) << first.err;
  EXPECT_EQ(ReadFile(options_.folder / "result.json").value(), first.out);
  EXPECT_FALSE(absl::StrContains(first.out, "holds"));
  EXPECT_EQ(run({"fuzz", "twophase", "--out", "out"}).exit_code, 2);
  EXPECT_EQ(ReadFile(options_.folder / "previous/result.json").value(),
            first.out);

  const fs::path found =
      CampaignFolder::OwnTraces(options_.folder / "findings").at(0);
  const Finished minimized = run({"minimize", found, "-o", "known/bug.trace"});
  EXPECT_EQ(minimized.exit_code, 0) << minimized.err;
  EXPECT_TRUE(absl::StrContains(minimized.out, "proved shortest"));

  words = command;
  words.insert(words.end(), {"--known", "known"});
  const Finished stopped = run(words, [&](pid_t program) {
    WaitUntil([&] { return !ChildrenOf(program).empty(); });
    kill(program, SIGINT);
  });
  EXPECT_EQ(stopped.exit_code, 3) << stopped.out << stopped.err;
  EXPECT_FALSE(Record().progress.finished);
}

}  // namespace
}  // namespace cq
