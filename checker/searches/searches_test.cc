// Default searches, and the one verdict over them.

#include "checker/searches/searches.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "cluster/thread_ranks.h"
#include "core/kit.h"
#include "core/runtime/kit_model.h"
#include "support/scratch_folder.h"

namespace cq::searches_test {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

enum class Bug : uint8_t { kNone, kFirst, kBoth, kLanes, kSoonerWithLanes };
constexpr std::array kBugs = {"none", "first", "both", "lanes", "sooner"};
enum class Excuse : uint8_t { kArises, kNone, kRuledOut, kMayNever, kInLanes };
constexpr std::array kExcuses = {"arises", "none", "ruled-out", "may-never",
                                 "in-lanes"};

class Featured {
 public:
  Featured() {
    DefaultSearch("steps<=2 lanes=2");
    Require(!refuses_ || !second_, "the second is not modelled");
  }

  void Fields(cq::Fields& fields) const { fields.Add("taken", state.taken, 9); }

  void Actions(cq::Actions& actions) {
    actions.Add("step", "driver", state.taken < steps_, [&] {
      Choose("size", 0, 9, {.count = 2});
      Choose("lane", 0, 1, {.count = lanes_});
      ++state.taken;
      safe_.Check(!IsWrong(), "wrong");
      if (excuse_ == Excuse::kArises ||
          (excuse_ == Excuse::kInLanes && lanes_ > 1)) {
        rare_.Exercise();
      }
    });
  }

  struct State {
    uint8_t taken;
  } state{};

 private:
  bool IsWrong() const {
    return (bug_ == Bug::kFirst && first_) ||
           (bug_ == Bug::kBoth && first_ && second_) ||
           (bug_ == Bug::kLanes && lanes_ > 1) ||
           (bug_ == Bug::kSoonerWithLanes && state.taken * lanes_ >= 3);
  }

  const int steps_ = Parameter("steps", {.value = 3, .max = 9}, "");
  const int lanes_ = Parameter("lanes", {.value = 1, .min = 1, .max = 2}, "");
  const bool first_ = Feature("first", false, "");
  const bool second_ = Feature("second", false, "");
  const Bug bug_ = Switch("bug", Bug::kNone, kBugs, "");
  const Excuse excuse_ = Switch("excuse", Excuse::kArises, kExcuses, "");
  const bool refuses_ = Switch("refuses", false, "");
  const Property safe_{"safe", {}};
  const Property rare_{"rare",
                       {.situation = "a rare thing is done",
                        .ruled_out = excuse_ == Excuse::kRuledOut,
                        .may_never_arise = excuse_ == Excuse::kMayNever}};
};

const Model& TheModel() {
  static const std::unique_ptr<Model> model = NewKitModel<Featured>("featured");
  return *model;
}

Result CheckWith(const std::vector<NamedValue>& set,
                 const CheckOptions& options = {}) {
  return CheckAll(TheModel(), {.set = set}, options).value();
}

// What each search after the first changes.
std::vector<std::vector<std::string>> Changes(const Result& result) {
  std::vector<std::vector<std::string>> changes;
  for (size_t i = 1; i < result.searches.size(); ++i) {
    changes.push_back(
        ChangedSettings(result.configuration.settings,
                        result.searches[i].configuration.settings));
  }
  return changes;
}

TEST(DefaultSearches, TurnOnEachFeatureAloneAndThenTogether) {
  const Result result = CheckWith({});
  EXPECT_EQ(OverallVerdict(result), Verdict::kHolds);
  EXPECT_THAT(Changes(result),
              ElementsAre(ElementsAre("steps=2", "lanes=2"),
                          ElementsAre("first=true"), ElementsAre("second=true"),
                          ElementsAre("first=true", "second=true")));
  EXPECT_EQ(result.stats.states, 4);
  EXPECT_EQ(TotalStats(result).states, 19);
}

TEST(DefaultSearches, ASwitchAppliesToAllOfThem) {
  for (const char* bug : {"first", "both", "lanes"}) {
    EXPECT_EQ(OverallVerdict(CheckWith({{"bug", bug}})), Verdict::kViolated)
        << bug;
  }
}

TEST(DefaultSearches, ABoundAFeatureOrATraceAsksForOne) {
  EXPECT_THAT(Changes(CheckWith({{"steps", "3"}})), IsEmpty());
  EXPECT_THAT(Changes(CheckWith({{"first", "false"}})), IsEmpty());
  EXPECT_THAT(Changes(CheckWith({}, {.from = {{"step"}}})), IsEmpty());
  EXPECT_THAT(Changes(CheckAll(TheModel(), {.stored = true}, {}).value()),
              IsEmpty());
}

TEST(DefaultSearches, ACauseKeepsItsShortestTraceWithItsOwnSettings) {
  std::vector<size_t> reported;
  CheckOptions options;
  options.on_finding = [&](Finding& finding) {
    reported.push_back(finding.trace.steps.size());
    return absl::OkStatus();
  };
  const Result result = CheckWith({{"bug", "sooner"}}, options);
  const std::vector<Finding>& findings = result.properties[0].findings;
  ASSERT_EQ(findings.size(), 1);
  EXPECT_THAT(findings[0].trace.settings.set,
              ::testing::Contains(NamedValue{"lanes", "2"}));
  EXPECT_THAT(reported, ElementsAre(3, 2));
}

TEST(DefaultSearches, TheVerdictSaysWhatWasRefusedOrOnlySampled) {
  const Result result = CheckWith({{"refuses", "true"}});
  EXPECT_THAT(result.refused,
              ElementsAre("second=true (the second is not modelled)"));
  EXPECT_THAT(SampledChoices(result), ElementsAre("step size"));
  EXPECT_THAT(SampledChoices(CheckWith({{"lanes", "1"}})),
              ElementsAre("step lane", "step size"));
}

TEST(DefaultSearches, NothingHoldsThatASkippedSearchCouldHaveBroken) {
  const Result result =
      CheckWith({{"bug", "lanes"}}, {.stop_at = StopAt::kFirstViolation});
  EXPECT_EQ(result.searches.size(), 2);
  EXPECT_EQ(result.properties[1].verdict, Verdict::kInconclusive);
}

TEST(DefaultSearches, EachResumesFromItsCheckpoint) {
  const ScratchFolder folder;
  CheckOptions options;
  options.checkpoint.folder = folder.path();
  EXPECT_EQ(TotalStats(CheckWith({{"bug", "both"}}, options)).resumed_states,
            0);
  const Result resumed = CheckWith({{"bug", "both"}}, options);
  EXPECT_EQ(TotalStats(resumed).resumed_states, TotalStats(resumed).states);
  EXPECT_EQ(OverallVerdict(resumed), Verdict::kViolated);
}

TEST(DefaultSearches, RanksMakeThemAll) {
  const Settings settings = {.set = {{"bug", "both"}}};
  absl::StatusOr<Result> result;
  RunThreadRanks(3, [&](Cluster& cluster) {
    CheckOptions options;
    options.cluster = &cluster;
    if (!cluster.leads()) {
      return AssistCheckAll(TheModel(), settings, options);
    }
    result = CheckAll(TheModel(), settings, options);
    return result.status();
  });
  EXPECT_EQ(OverallVerdict(result.value()), Verdict::kViolated);
  EXPECT_EQ(TotalStats(*result).states, 19);
}

TEST(Vacuity, APropertyThatNoSearchExercisesIsInconclusive) {
  const Result result = CheckWith({{"excuse", "none"}});
  EXPECT_EQ(OverallVerdict(result), Verdict::kInconclusive);
  EXPECT_THAT(result.incomplete, HasSubstr("a rare thing is done"));
  EXPECT_EQ(OverallVerdict(CheckWith({{"excuse", "in-lanes"}})),
            Verdict::kHolds);
  EXPECT_EQ(OverallVerdict(CheckWith({{"excuse", "in-lanes"}, {"lanes", "1"}})),
            Verdict::kInconclusive);
}

TEST(Vacuity, APropertyMayDeclareWhyItIsNotExercised) {
  const Result ruled_out = CheckWith({{"excuse", "ruled-out"}});
  EXPECT_EQ(OverallVerdict(ruled_out), Verdict::kHolds);
  EXPECT_EQ(ruled_out.properties[1].verdict, Verdict::kNotChecked);
  EXPECT_EQ(CheckWith({{"excuse", "may-never"}}).properties[1].verdict,
            Verdict::kHolds);
}

TEST(Vacuity, ACheckFromATraceIsExempt) {
  EXPECT_EQ(
      OverallVerdict(CheckWith({{"excuse", "none"}}, {.from = {{"step"}}})),
      Verdict::kHolds);
}

}  // namespace
}  // namespace cq::searches_test
