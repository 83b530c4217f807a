// The verdict table of README.md, each row at the smallest bounds that show it,
// and the claims on which those verdicts rest.

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/strings/match.h"
#include "checker/check.h"
#include "checker/replay/replay.h"
#include "core/configuration.h"
#include "core/result.h"
#include "core/system.h"
#include "core/trace.h"
#include "core/trace_file.h"
#include "gtest/gtest.h"
#include "model/built_in_for_test.h"

namespace cq::rxe_test {
namespace {

using Words = std::set<std::string>;

constexpr char kLive[] = "eventually-completes";
constexpr char kJustified[] = "error-has-cause";
constexpr char kCause[] = "failure-is-reported";
constexpr char kStop[] = "nothing-runs-after-failure";

// Enough for every pause, with each kind of bad request and a loss.
#ifdef CQCHECK_SANITIZED
constexpr char kTwoRequests[] = "wrs=2 max_write=2 max_read=1 ";
#else
constexpr char kTwoRequests[] = "wrs=2 ";
#endif
constexpr char kThreeRequests[] = "wrs=3 max_write=1 max_read=1 losses=0 ";
constexpr char kFences[] =
    "wrs=2 max_write=1 max_read=1 fences=true bad_requests=false "
    "modify_to_err=false post_in_err=false ";

const BuiltIn& Rxe() {
  static const BuiltIn rxe("rxe");
  return rxe;
}

Result Search(const std::string& variant, const std::string& values) {
  return Rxe().Check(variant + " " + values);
}

using cq::Violated;

Words Violated(const std::string& variant, const std::string& values) {
  return Violated(Search(variant, values));
}

// The tag of each cause of the property.
std::multiset<std::string> Tags(const Result& result, const std::string& name) {
  std::multiset<std::string> tags;
  for (const PropertyResult& property : result.properties) {
    for (const Finding& finding : property.findings) {
      if (property.info.name == name) {
        tags.insert(finding.cause.tag);
      }
    }
  }
  return tags;
}

int CountNotes(const NarratedTrace& narrated, const std::string& text) {
  int count = 0;
  for (const NarratedStep& step : narrated.steps) {
    for (const std::string& note : step.notes) {
      count += absl::StrContains(note, text) ? 1 : 0;
    }
  }
  return count;
}

std::string NoPostInErr(const std::string& values) {
  return values + "post_in_err=false";
}

TEST(RxeTable, BeforePatchHangsOnABadOpcode) {
  EXPECT_EQ(Violated("before-patch", NoPostInErr(kTwoRequests)), Words{kLive});
  EXPECT_EQ(Violated("before-patch", NoPostInErr("wrs=1 bad_requests=false ")),
            Words{});
}

TEST(RxeTable, RejectedPatchTurnsEachPauseIntoAnError) {
  const Result result = Search("rejected-v3", NoPostInErr(kTwoRequests));
  EXPECT_EQ(Violated(result), (Words{kJustified, "no-flush-before-stop",
                                     "error-cqe-implies-err"}));
  const std::multiset<std::string> pauses = {"psn-window", "skb-limit",
                                             "read-depth"};
  EXPECT_EQ(Tags(result, kJustified), pauses);
  EXPECT_EQ(Tags(result, "no-flush-before-stop"), pauses);
  // The error that leaves the QP in RTS can be followed by a success.
  EXPECT_TRUE(
      Violated("rejected-v3", kThreeRequests).contains("error-is-final"));
}

TEST(RxeTable, MergedFixBreaksNothing) {
  EXPECT_EQ(Violated("merged-fix", NoPostInErr(kTwoRequests)), Words{});
  EXPECT_EQ(Violated("merged-fix", NoPostInErr(kThreeRequests)), Words{});
}

TEST(RxeTable, APostInErrHangsUntilLinux60) {
  for (const char* variant :
       {"before-patch", "rejected-v3", "merged-fix", "advance-on-error"}) {
    EXPECT_EQ(Violated(variant, "wrs=1 max_write=1 bad_requests=false"),
              Words{kLive})
        << variant;
  }
  EXPECT_EQ(Violated("linux-6.0", "wrs=1"), Words{});
}

TEST(RxeTable, AdvancingAloneRunsPastAFailure) {
  EXPECT_EQ(Violated("advance-on-error", NoPostInErr(kThreeRequests)),
            Words{kStop});
}

TEST(RxeTable, Linux60HangsOnlyWhenItMustResend) {
  EXPECT_EQ(Violated("linux-6.0", kThreeRequests), Words{});
  EXPECT_EQ(Violated("linux-6.0", NoPostInErr(kTwoRequests)), Words{kLive});
}

TEST(RxeTable, Linux612LosesTheCause) {
  EXPECT_EQ(Violated("linux-6.12", kTwoRequests), Words{kCause});
  EXPECT_EQ(Violated("linux-6.12", kThreeRequests), Words{kCause});
}

TEST(RxeResend, TwoLossesHangOneWriteInEveryVariant) {
  const auto hangs = [](const std::string& variant, const std::string& values) {
    return Violated(variant, values +
                                 " wrs=1 max_read=0 retries=6 "
                                 "bad_requests=false modify_to_err=false")
        .contains(kLive);
  };
  for (const std::string& variant : NamesOf(Rxe().Describe().variants)) {
    EXPECT_TRUE(hangs(variant, "max_write=2 losses=2")) << variant;
    EXPECT_FALSE(hangs(variant, "max_write=2 losses=1")) << variant;
    EXPECT_FALSE(hangs(variant, "max_write=1 losses=2")) << variant;
  }
}

TEST(RxeResend, TheSendersTwoHalvesAddUpToOneRun) {
  const auto state_after = [](const std::vector<Step>& run) {
    std::vector<Step> steps = {{"modify_to_rts"},   {"post_send"},
                               {"rxe_sender"},      {"post_send"},
                               {"deliver_request"}, {"deliver_response"}};
    steps.insert(steps.end(), run.begin(), run.end());
    return Replay(Rxe().model(), {.steps = steps})
        .value()
        .narrated.steps.at(steps.size() - 1)
        .after;
  };
  EXPECT_EQ(state_after({{"rxe_sender_begins"}, {"rxe_sender_ends"}}),
            state_after({{"rxe_sender"}}));
}

TEST(RxeFences, AnUnsignaledLocalOperationMustWakeTheCompleter) {
  const std::string values = std::string(kFences) + "losses=0 ";
  EXPECT_EQ(Violated("merged-fix", values), Words{kLive});
  EXPECT_EQ(Violated("merged-fix", values + "local_ops_always_wake=true"),
            Words{});
}

TEST(RxeFences, AFenceThatCountsCreditsBlocksItsOwnResend) {
  const std::string values = std::string(kFences) + "wrs=1 ";
  EXPECT_EQ(Violated("linux-6.12", values), Words{kLive});
  EXPECT_EQ(Violated("linux-6.12", values + "fence_counts_reads=false"),
            Words{});
}

TEST(RxePauses, EachIsTakenAndEndsInSuccess) {
  for (const std::string pause : {"psn-window", "skb-limit", "read-depth"}) {
    SCOPED_TRACE(pause);
    const Trace trace =
        ReadTrace(CQCHECK_SOURCE_DIR "/corpus/rxe/" + pause + "-is-pause.trace")
            .value();
    const Replayed run = Replay(Rxe().model(), trace).value();
    EXPECT_FALSE(run.blocked_at.has_value());
    EXPECT_EQ(Violated(run.result), Words{});
    EXPECT_EQ(CountNotes(run.narrated, "pauses: " + pause), 1);
    EXPECT_EQ(CountNotes(run.narrated, "as SUCCESS"),
              CountNotes(run.narrated, "posts "));
  }
}

// Where a trace expects a property to hold, a regression run skips its steps.
TEST(RxeCorpus, EveryStepRuns) {
  const auto paths = FindTraces(CQCHECK_SOURCE_DIR "/corpus/rxe").value();
  for (const auto& path : paths) {
    EXPECT_FALSE(Replay(Rxe().model(), ReadTrace(path).value())
                     .value()
                     .blocked_at.has_value())
        << path;
  }
}

// Sends one WRITE under the rejected patch, at the sizes that `fuzz` uses.
std::multiset<std::string> BlamedAtRealSizes(int packets, bool nic_runs) {
  Trace trace{
      .model = "rxe",
      .settings = Rxe()
                      .model()
                      .Instantiate(Profile::kWide, {.variant = "rejected-v3"},
                                   Purpose::kFuzz)
                      .value()
                      ->configuration()
                      .settings,
      .steps = {{"modify_to_rts", {{"sq_psn", "16777200"}}},
                {"post_send",
                 {{"opcode", "WRITE"}, {"packets", std::to_string(packets)}}}}};
  for (int i = 0; i < packets; ++i) {
    if (nic_runs && i > 0) {
      trace.steps.push_back({"deliver_request"});
    }
    trace.steps.push_back({"rxe_requester"});
  }
  const Replayed run = Replay(Rxe().model(), trace).value();
  EXPECT_FALSE(run.blocked_at.has_value());
  return Tags(run.result, kJustified);
}

TEST(RxePauses, RealLimitsAreReachedAt130And66Packets) {
  using Blamed = std::multiset<std::string>;
  EXPECT_EQ(BlamedAtRealSizes(129, /*nic_runs=*/true), Blamed{});
  EXPECT_EQ(BlamedAtRealSizes(130, /*nic_runs=*/true), Blamed{"psn-window"});
  EXPECT_EQ(BlamedAtRealSizes(65, /*nic_runs=*/false), Blamed{});
  EXPECT_EQ(BlamedAtRealSizes(66, /*nic_runs=*/false), Blamed{"skb-limit"});
}

TEST(RxeModel, NoResultDependsOnTheStartingPsn) {
  for (const char* variant : {"rejected-v3", "linux-6.12"}) {
    const Result one = Search(variant, "wrs=1");
    const Result every = Search(variant, "wrs=1 start_psns=32");
    EXPECT_GT(every.stats.states, one.stats.states * 16) << variant;
    EXPECT_EQ(TraceLengths(one), TraceLengths(every)) << variant;
  }
}

TEST(RxeModel, EveryActionRunsAndEveryPropertyIsExercised) {
  Words exercised;
  for (const char* variant : {"merged-fix", "linux-6.12"}) {
    for (const char* values :
         {"wrs=1 max_write=1 rnr=true",
          "wrs=2 max_write=1 max_read=1 losses=0 fences=true"}) {
      const Result result = Search(variant, values);
      for (const PropertyResult& property : result.properties) {
        if (property.exercised) {
          exercised.insert(property.info.name);
        }
      }
      if (absl::StrContains(values, "rnr")) {
        EXPECT_EQ(result.never_ran, std::vector<std::string>{}) << variant;
      }
    }
  }
  const std::vector<std::string> listed = NamesOf(Rxe().Describe().properties);
  EXPECT_EQ(exercised, Words(listed.begin(), listed.end()));
}

TEST(RxeModel, RefusesPsnsTooNarrowToCompare) {
  for (const char* values : {"psn_bits=4", "start_psns=33"}) {
    const auto status = Check(Rxe().model(), SettingsOf(values), {}).status();
    EXPECT_EQ(status.code(), absl::StatusCode::kInvalidArgument);
    EXPECT_TRUE(absl::StrContains(status.message(), "psn_bits")) << status;
  }
}

}  // namespace
}  // namespace cq::rxe_test
