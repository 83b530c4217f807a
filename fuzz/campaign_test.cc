#include "fuzz/campaign.h"

#include <gtest/gtest.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <set>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "checker/minimize/shrink.h"
#include "checker/ranks/agreement.h"
#include "checker/replay/replay.h"
#include "cluster/thread_ranks.h"
#include "core/runtime/guard.h"
#include "core/trace_file.h"
#include "fuzz/jobs/remote_jobs.h"
#include "fuzz/runs/libfuzzer.h"
#include "fuzz/store/campaign_folder.h"
#include "fuzz/store/finding_store.h"
#include "fuzz/testing/planted.h"
#include "support/digest.h"
#include "support/files.h"
#include "support/run_program.h"
#include "support/scratch_folder.h"
#include "support/status_macros.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kShortEffort = 200'000;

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

// The timeout of the whole test bounds this.
void WaitUntil(const std::function<bool()>& done) {
  while (!done()) {
    absl::SleepFor(absl::Milliseconds(10));
  }
}

const PropertyResult& PropertyOf(const CampaignResult& campaign,
                                 const std::string& name) {
  const Result& result = campaign.result;
  return result.properties.at(IndexOf(result.description.properties, name));
}

class CampaignTest : public testing::Test {
 protected:
  CampaignResult Fuzz(const std::string& bug) {
    return RunCampaign(*model_, WithBug(bug), options_).value();
  }

  std::string Refusal(const Model& model, const Settings& settings) const {
    return std::string(
        RunCampaign(model, settings, options_).status().message());
  }

  // Every file is a whole trace, or one of the campaign's own records.
  void ExpectWholeFiles() const {
    for (const auto& entry :
         fs::recursive_directory_iterator(options_.folder)) {
      if (entry.is_regular_file() &&
          entry.path().parent_path() != options_.folder) {
        EXPECT_TRUE(ReadTrace(entry.path()).ok()) << entry.path();
      }
    }
  }

  CampaignFile Record() const {
    return ParseCampaignFile(
               ReadFile(options_.folder / "campaign").value_or(""))
        .value_or(CampaignFile());
  }

  // Opens the folder again, and stops before any fuzzing.
  CampaignResult Reopen(const std::string& bug) {
    options_.effort = 0;
    return Fuzz(bug);
  }

  const ScratchFolder scratch_;
  const std::unique_ptr<Model> model_ = LoadPlanted();
  std::atomic<bool> interrupted_ = false;
  // Nights end by their effort, never by the clock.
  CampaignOptions options_{.folder = scratch_ / "night",
                           .time = absl::Hours(1),
                           .effort = kShortEffort,
                           .interrupted = &interrupted_,
                           .seed = 1,
                           .max_memory_bytes = uint64_t{16} << 30,
                           .max_silence = absl::Minutes(10)};
};

// A model's coverage counters belong to its process, so of two ranks that are
// threads only one can be real. The test plays the other.
class RankedCampaignTest : public CampaignTest {
 protected:
  RankedCampaignTest() {
    options_.engines = {Engine::kWalks};
    options_.minimize = false;
  }

  absl::Status Join(Cluster& cluster) const {
    return Agree(cluster, provenance_);
  }

  const Settings settings_ = WithBug("two_rules");
  const Provenance provenance_ =
      ProvenanceOf(
          *model_,
          **model_->Instantiate(Profile::kWide, settings_, Purpose::kFuzz), {})
          .value();
};

TEST_F(RankedCampaignTest, AnOutpostReportsOnlyWhatRankZeroDoesNotKnow) {
  // What the outpost says in each of two equal shifts, by topic.
  std::array<std::map<Topic, int>, 2> heard;
  const auto lead = [&](Cluster& cluster) {
    CQ_RETURN_IF_ERROR(Join(cluster));
    CQ_ASSIGN_OR_RETURN(RemoteJobs relay, RemoteJobs::Connect(&cluster));
    for (std::map<Topic, int>& counts : heard) {
      std::vector<Message> messages;
      relay.Start(0, {.effort = kShortEffort / 10, .seed = 1});
      WaitUntil(
          [&] { return !relay.Receive(messages).ok() || !relay.AnyBusy(); });
      for (const Message& message : messages) {
        ++counts[message.topic];
        relay.Broadcast(message);
      }
    }
    return absl::OkStatus();
  };
  RunThreadRanks(2, [&](Cluster& cluster) {
    if (cluster.leads()) {
      return lead(cluster);
    }
    options_.cluster = &cluster;
    return AssistCampaign(*model_, settings_, options_);
  });
  EXPECT_GT(heard[0][Topic::kFinding], heard[1][Topic::kFinding]);
  EXPECT_GT(heard[0][Topic::kRun], heard[1][Topic::kRun]);
  EXPECT_GT(heard[1][Topic::kTally], 0);
  EXPECT_FALSE(fs::exists(options_.folder));
}

TEST_F(RankedCampaignTest, RankZeroSharesItsWorkAndFailsIfAnOutpostDoes) {
  std::set<Topic> heard;
  const auto follow = [&](Cluster& cluster) {
    CQ_RETURN_IF_ERROR(Join(cluster));
    cluster.Send(0, EncodeMessage({Topic::kReady, {"2"}}));
    while (heard != std::set{Topic::kShift, Topic::kRun, Topic::kFinding}) {
      CQ_ASSIGN_OR_RETURN(const std::string bytes, cluster.Receive(0));
      heard.insert(DecodeMessage(bytes).topic);
    }
    return absl::InternalError("its fan has stopped");
  };
  absl::Status error;
  options_.on_error = [&](const absl::Status& status) { error = status; };
  options_.effort = UINT64_MAX;
  CampaignResult campaign;
  RunThreadRanks(2, [&](Cluster& cluster) {
    if (!cluster.leads()) {
      return follow(cluster);
    }
    options_.cluster = &cluster;
    campaign = RunCampaign(*model_, settings_, options_).value();
    return absl::OkStatus();
  });
  EXPECT_EQ(error.message(), "rank 1: its fan has stopped");
  EXPECT_EQ(campaign.stats.jobs, 3);
  EXPECT_GT(campaign.stats.causes, 0);
  EXPECT_FALSE(Record().night.finished);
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
    // The night goes on until it has both the fault and the deeper bug.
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

// The planted model under its own name, with another bug in it, and perhaps
// other defaults.
class Edited final : public Model {
 public:
  explicit Edited(std::string bug, std::vector<NamedValue> defaults = {})
      : changes_(std::move(defaults)) {
    changes_.push_back({"bug", std::move(bug)});
  }
  const std::string& name() const override { return model_->name(); }
  absl::StatusOr<std::unique_ptr<System>> Instantiate(
      Profile profile, const Settings& settings,
      Purpose purpose) const override {
    Settings edited = settings;
    edited.set.insert(edited.set.end(), changes_.begin(), changes_.end());
    return model_->Instantiate(profile, edited, purpose);
  }

 private:
  const std::unique_ptr<Model> model_ = LoadPlanted();
  std::vector<NamedValue> changes_;
};

TEST_F(CampaignTest, AfterAnEditOldFindingsAreTriedFirstAndTheCorpusStays) {
  ASSERT_TRUE(RunCampaign(Edited("two_rules"), {}, options_).ok());
  options_.effort = 0;
  const CampaignResult same =
      RunCampaign(Edited("two_rules"), {}, options_).value();
  EXPECT_EQ(PropertyOf(same, "deep").findings.at(0).trace.steps.size(), 4);
  EXPECT_TRUE(same.retired.empty());

  const CampaignResult mended =
      RunCampaign(Edited("none"), {}, options_).value();
  EXPECT_EQ(OverallVerdict(mended.result), Verdict::kNotFound);
  EXPECT_GT(mended.stats.initial_coverage, same.stats.coverage * 3 / 4);
  ASSERT_EQ(mended.retired.size(), 2);
  EXPECT_TRUE(ReadTrace(mended.retired[0]).ok());
}

TEST_F(CampaignTest, AMistakenEditLosesNoInputAndNoFinding) {
  const auto inputs = [&] {
    std::set<std::string> texts;
    const std::vector<fs::path> files = FindTraces(options_.folder).value();
    for (const fs::path& file : files) {
      texts.insert(ReadFile(file).value());
    }
    return texts;
  };
  options_.minimize = false;
  const CampaignResult first =
      RunCampaign(Edited("two_rules"), {}, options_).value();
  options_.effort = kShortEffort / 10;
  for (const char* bug : {"two_rules", "none", "stuck"}) {
    const std::set<std::string> before = inputs();
    const Edited tiny(bug, {{"qps", "1"}, {"depth", "1"}});
    ASSERT_TRUE(RunCampaign(tiny, {}, options_).ok());
    EXPECT_TRUE(std::ranges::includes(inputs(), before)) << bug;
  }
  options_.effort = 0;
  const CampaignResult undone =
      RunCampaign(Edited("two_rules"), {}, options_).value();
  EXPECT_GE(undone.stats.initial_coverage, first.stats.coverage);
  EXPECT_EQ(undone.stats.causes, first.stats.causes);
}

TEST_F(CampaignTest, OnlyTheFilesThatAreNeededArePlayedAgain) {
  options_.minimize = false;
  Fuzz("none");
  const CampaignStats second = Fuzz("none").stats;
  ASSERT_GT(CampaignFolder::OwnTraces(options_.folder / "corpus").size(),
            second.corpus_runs);
  const CampaignStats reopened = Reopen("none").stats;
  EXPECT_EQ(reopened.runs, second.corpus_runs);
  EXPECT_EQ(reopened.coverage, second.coverage);

  // The release wrote no index.
  fs::remove(options_.folder / "corpus-index");
  const CampaignStats whole = Reopen("none").stats;
  EXPECT_EQ(whole.runs,
            CampaignFolder::OwnTraces(options_.folder / "corpus").size());
  EXPECT_EQ(whole.coverage, second.coverage);
}

TEST_F(CampaignTest, ANightCountsOnlyItsOwnModelsRuns) {
  options_.minimize = false;
  const auto unfinished_night = [&] {
    options_.properties = {};
    options_.effort = kShortEffort / 10;
    ASSERT_TRUE(RunCampaign(Edited("two_rules"), {}, options_).ok());
    CampaignFile record = Record();
    record.night.finished = false;
    record.night.seconds = 1000;
    record.night.totals["property unused"] = 1;
    ASSERT_TRUE(WriteFileAtomically(options_.folder / "campaign",
                                    FormatCampaignFile(record))
                    .ok());
    options_.effort = 0;
  };
  const auto expect_credit = [&](const char* bug, bool credited) {
    const CampaignResult next = RunCampaign(Edited(bug), {}, options_).value();
    EXPECT_EQ(next.stats.resumed, credited);
    EXPECT_EQ(next.stats.seconds >= 1000, credited);
    EXPECT_EQ(PropertyOf(next, "unused").exercised, credited);
  };
  unfinished_night();
  expect_credit("two_rules", true);
  unfinished_night();
  expect_credit("none", false);
  unfinished_night();
  options_.properties = {"deep"};
  expect_credit("two_rules", false);
}

TEST_F(CampaignTest, ReadsTheRecordOfTheRelease) {
  const std::string body =
      "cqcheck-campaign: 1\nmodel: planted\ngiven: --set bug=none\n"
      "complete: --set bug=none\nshifts: 7\nlength: 1h\nfinished: false\n"
      "seconds: 9.000\ncount: 5 runs\nhistory: 1.000 3\n";
  ASSERT_TRUE(
      WriteFileAtomically(options_.folder / "campaign",
                          body + "checksum: " + ShortDigestOf(body) + "\n")
          .ok());
  EXPECT_EQ(Record().night.totals["runs"], 5);
  // Nothing says which model those runs were of.
  EXPECT_EQ(Reopen("none").stats.runs, 0);
  EXPECT_EQ(Record().shifts, 7);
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

TEST_F(CampaignTest, SeedsAreTriedAndOtherPeoplesFilesAreLeftAlone) {
  const fs::path seed = options_.folder / "corpus" / "mine.trace";
  const std::string text = "cqcheck-trace: 1\nmodel: planted\n\ngone\nfault\n";
  ASSERT_TRUE(WriteFileAtomically(seed, text).ok());
  options_.seeds = {seed};
  EXPECT_EQ(PropertyOf(Reopen("two_rules"), "shallow").verdict,
            Verdict::kViolated);
  EXPECT_EQ(ReadFile(seed).value(), text);
}

TEST_F(CampaignTest, RefusesAFolderThatIsNotItsOwn) {
  CampaignOptions owner = options_;
  owner.lock =
      CampaignFolder::Lock(owner.folder, FileLock::Mode::kExclusive).value();
  ASSERT_TRUE(RunCampaign(*model_, WithBug("none"), owner).ok());
  EXPECT_TRUE(absl::StrContains(Refusal(*model_, WithBug("none")),
                                "in use by another campaign"));
  owner.lock = nullptr;
  const std::string record = ReadFile(options_.folder / "campaign").value();
  const std::unique_ptr<Model> other =
      Loader(CQCHECK_BUILD_DIR "/models").Load("twophase").value();
  EXPECT_TRUE(absl::StrContains(Refusal(*other, {}),
                                "for the model planted, not for twophase"));
  EXPECT_TRUE(absl::StrContains(Refusal(*model_, WithBug("spin")),
                                "not with --set bug=spin"));
  EXPECT_EQ(ReadFile(options_.folder / "campaign").value(), record);

  EXPECT_EQ(FormatCampaignFile(ParseCampaignFile(record).value()), record);
  for (size_t at = 0; at < record.size(); ++at) {
    std::string flipped = record;
    flipped[at] ^= 1;
    EXPECT_FALSE(ParseCampaignFile(flipped).ok()) << at;
    EXPECT_FALSE(ParseCampaignFile(record.substr(0, at)).ok()) << at;
  }
  EXPECT_TRUE(absl::StrContains(
      ParseCampaignFile("cqcheck-campaign: 2\n").status().message(),
      "another version"));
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
  EXPECT_EQ(second.stats.initial_coverage, first.stats.coverage);
  EXPECT_EQ(second.stats.causes, 2);
  // That night is over, so the same command starts another.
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
  const std::vector<std::string> night = {
      "fuzz",   "qpflush", "--set", "early_flush=1", "--time",    "1h",
      "--jobs", "1",       "--out", "night",         "--no-seeds"};
  std::vector<std::string> words = night;
  words.insert(words.end(), {"--first", "--json"});
  const Finished first = run(words);
  EXPECT_EQ(first.exit_code, 1) << first.err;
  EXPECT_EQ(ReadFile(options_.folder / "result.json").value(), first.out);
  EXPECT_FALSE(absl::StrContains(first.out, "holds"));
  EXPECT_EQ(run({"fuzz", "twophase", "--out", "night"}).exit_code, 2);
  EXPECT_EQ(ReadFile(options_.folder / "previous/result.json").value(),
            first.out);

  const fs::path found =
      CampaignFolder::OwnTraces(options_.folder / "findings").at(0);
  const Finished minimized = run({"minimize", found, "-o", "known/bug.trace"});
  EXPECT_EQ(minimized.exit_code, 0) << minimized.err;
  EXPECT_TRUE(absl::StrContains(minimized.out, "proved shortest"));

  words = night;
  words.insert(words.end(), {"--known", "known"});
  const Finished stopped = run(words, [&](pid_t program) {
    WaitUntil([&] { return !ChildrenOf(program).empty(); });
    kill(program, SIGINT);
  });
  EXPECT_EQ(stopped.exit_code, 3) << stopped.out << stopped.err;
  EXPECT_FALSE(Record().night.finished);
}

}  // namespace
}  // namespace cq
