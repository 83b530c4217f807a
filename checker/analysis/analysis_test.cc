// Tests `assumptions`, `compare` and --known on a model with planted faults.

#include <algorithm>
#include <array>
#include <random>

#include "checker/analysis/assumptions.h"
#include "checker/analysis/compare.h"
#include "checker/analysis/known.h"
#include "core/kit.h"
#include "core/runtime/kit_model.h"
#include "gtest/gtest.h"

namespace cq {
namespace {

using Strings = std::vector<std::string>;

// A fault takes one step for each assumption in its set, which must be dropped,
// and then breaks its property. Each test lists the faults that it wants.
struct PlantedFault {
  int property;
  uint32_t dropped;
};
std::vector<PlantedFault> faults;

constexpr std::array kAssumptions = {"a", "b", "c", "d", "e"};
constexpr std::array kProperties = {"p", "q", "r", "fatal"};
constexpr std::array kClauses = {"0", "1", "2", "3", "4", "5", "6", "7"};
constexpr int kFatal = 3;
constexpr uint32_t kA = 1, kB = 2, kC = 4, kE = 16;

class Faulty {
 public:
  Faulty() {
    Variant("old", {}, "");
    Variant("new", {.switches = "fixed=true"}, "");
    for (size_t i = 0; i < kAssumptions.size(); ++i) {
      const Evidence evidence = i == 0 ? Evidence::kStated : Evidence::kUnknown;
      dropped_ |= Assumption(kAssumptions[i], evidence, "", "") ? 0 : 1 << i;
    }
    for (int i = 0; i <= kFatal; ++i) {
      properties_[i] = Property(
          kProperties[i],
          {.kind = i == kFatal ? PropertyKind::kFatal : PropertyKind::kSafety,
           .checked = !(i == 0 && p_rests_on_c_ && (dropped_ & kC) != 0),
           .may_never_arise = true});
    }
  }

  void Fields(cq::Fields& fields) const {
    fields.Add("misbehaved", state.misbehaved, 31);
    fields.Add("noise", state.noise, INT32_MAX);
  }

  void Actions(cq::Actions& actions) {
    actions.ForEach("rule", kAssumptions.size(), [&](int i) {
      actions.Add("misbehave", "device", (dropped_ >> i & 1) != 0,
                  [&] { state.misbehaved |= 1 << i; });
    });
    actions.Add("count", "device", endless_ && (dropped_ & kE) != 0, [&] {
      state.noise = (state.noise * 4U + Choose("digit", 0, 3)) & INT32_MAX;
    });
    actions.Add("judge", "driver", true, [&] {
      // The variant `new` trades the first fault for the last.
      for (size_t i = fixed_ ? 1 : 0; i + (fixed_ ? 0 : 1) < faults.size();
           ++i) {
        properties_[faults[i].property].Check(
            (faults[i].dropped & ~state.misbehaved) != 0, kClauses[i]);
      }
    });
  }

  struct State {
    uint32_t misbehaved;
    uint32_t noise;
  } state{};

 private:
  const bool fixed_ = Switch("fixed", false, "");
  const bool endless_ = Option("endless", false, "");
  const bool p_rests_on_c_ = Option("p_rests_on_c", false, "");
  uint32_t dropped_ = 0;
  std::array<Property, kProperties.size()> properties_;
};

const std::unique_ptr<Model> model = NewKitModel<Faulty>("faulty");

AssumptionNeeds Analyse(std::vector<PlantedFault> wanted,
                        const Settings& settings = {},
                        const CheckOptions& options = {}) {
  faults = std::move(wanted);
  faults.insert(faults.begin(), PlantedFault{});
  return FindAssumptionNeeds(*model, settings, options).value();
}

TEST(Assumptions, TellsTheThreeKindsApart) {
  const AssumptionNeeds analysis = Analyse({{0, 0}, {1, kB}, {1, kC}});
  const std::vector<PropertyResult>& properties = analysis.result.properties;
  EXPECT_EQ(properties[0].verdict, Verdict::kViolated);
  EXPECT_FALSE(properties[0].needs);
  EXPECT_EQ(properties[1].needs, (Strings{"b", "c"}));
  EXPECT_EQ(properties[2].needs, Strings{});
  EXPECT_EQ(analysis.result.incomplete, "");
}

TEST(Assumptions, NamesTheBetterBackedOfTwoThatEachSuffice) {
  EXPECT_EQ(Analyse({{0, kA | kB}}).result.properties[0].needs, Strings{"a"});
  EXPECT_EQ(
      Analyse({{0, kA | kB}}, {.without = {"a"}}).result.properties[0].needs,
      Strings{"b"});
}

TEST(Assumptions, APropertyNeedsWhatItIsNotCheckedWithout) {
  const AssumptionNeeds analysis =
      Analyse({{0, kB}}, {.set = {{"p_rests_on_c", "true"}}});
  EXPECT_EQ(analysis.result.properties[0].needs, (Strings{"b", "c"}));
  EXPECT_EQ(analysis.result.incomplete, "");
}

TEST(Assumptions, SharesSearchesAmongProperties) {
  // All granted, all dropped, and then the one answer.
  EXPECT_EQ(Analyse({{0, kB}, {1, kB}, {2, kB}}).searches, 3);
}

TEST(Assumptions, NothingHoldsPastAFatalFault) {
  const AssumptionNeeds analysis =
      Analyse({{0, kB}, {kFatal, kC}}, {}, {.properties = {"p"}});
  EXPECT_EQ(analysis.result.properties[0].needs, (Strings{"b", "c"}));
  EXPECT_EQ(analysis.unsettled, Strings{});
}

TEST(Assumptions, ALimitLeavesASetThatSufficesAndSaysSo) {
  const AssumptionNeeds analysis =
      Analyse({{0, kB}}, {.set = {{"endless", "true"}}, .without = {"a"}},
              {.limits = {.max_memory_bytes = 8 << 20}});
  EXPECT_EQ(analysis.result.properties[0].needs, (Strings{"b", "e"}));
  EXPECT_EQ(analysis.unsettled.size(), kProperties.size());
  EXPECT_NE(analysis.result.incomplete, "");
}

// One search for each drop, as the header defines the answer.
Strings NaiveNeeds(int property) {
  Settings settings;
  Strings needs;
  for (const char* name : {"b", "c", "d", "e", "a"}) {
    settings.without.emplace_back(name);
    if (Check(*model, settings, {})->properties[property].verdict !=
        Verdict::kHolds) {
      settings.without.pop_back();
      needs.emplace_back(name);
    }
  }
  std::ranges::sort(needs);
  return needs;
}

TEST(Assumptions, AgreesWithDroppingOneAtATime) {
  std::mt19937 random(3);
  for (int round = 0; round < 40; ++round) {
    std::vector<PlantedFault> wanted(random() % 7);
    for (PlantedFault& fault : wanted) {
      fault.property = static_cast<int>(random() % kProperties.size());
      fault.dropped = 1 << random() % 5;
      const uint32_t bits = random();
      fault.dropped |= bits & bits >> 5 & 31;
    }
    const AssumptionNeeds analysis = Analyse(wanted);
    for (int property = 0; property <= kFatal; ++property) {
      ASSERT_EQ(analysis.result.properties[property].needs,
                NaiveNeeds(property))
          << "round " << round;
    }
  }
}

Comparison OldAndNew(const CheckOptions& options) {
  faults = {{0, 0}, {1, 0}, {0, 0}};
  return Compare({{"old", model.get(), {"old"}}, {"new", model.get(), {"new"}}},
                 options)
      .value();
}

TEST(Compare, SeesOneCauseTradedForAnother) {
  const Comparison comparison = OldAndNew({});
  ASSERT_EQ(comparison.causes.size(), 3);
  EXPECT_EQ(comparison.causes[0].cause.clause, "0");
  EXPECT_EQ(comparison.causes[1].cause.clause, "2");
  EXPECT_EQ(comparison.columns[1].fixed, std::vector{0});
  EXPECT_EQ(comparison.columns[1].introduced, std::vector{1});
  EXPECT_TRUE(comparison.columns[0].introduced.empty());
}

TEST(Compare, ASearchCutShortFixesNothing) {
  faults = {{0, 0}, {0, 0}};
  const Comparison comparison =
      Compare({{"old", model.get(), {"old"}},
               {"new", model.get(), {"new", {}, {"a"}}}},
              {.stop_at = StopAt::kFirstViolation})
          .value();
  EXPECT_EQ(comparison.causes[0].cells[1], Comparison::Presence::kUndecided);
  EXPECT_TRUE(comparison.columns[1].fixed.empty());
}

TEST(Known, MatchesModelPropertyAndCause) {
  const Comparison comparison = OldAndNew({});
  const Cause& old_cause = comparison.causes[0].cause;
  const Trace saved =
      comparison.columns[0].result.properties[0].findings[0].trace;
  Trace typed = saved;
  typed.cause.clear();
  const Settings& settings = saved.settings;
  for (const Trace& trace : {saved, typed}) {
    KnownCauses known;
    known.Add(*model, trace);
    EXPECT_TRUE(known.Contains("faulty", settings, old_cause));
    EXPECT_FALSE(known.Contains("other", settings, old_cause));
    EXPECT_FALSE(
        known.Contains("faulty", settings, comparison.causes[1].cause));
    EXPECT_FALSE(
        known.Contains("faulty", settings, comparison.causes[2].cause));
  }
  KnownCauses known;
  typed.expect_holds = true;
  known.Add(*model, typed);
  EXPECT_FALSE(known.Contains("faulty", settings, old_cause));
}

TEST(Known, ExcusesACauseOnlyWhileItsTraceShowsIt) {
  faults = {{0, 0}, {0, 0}};
  const Finding found =
      Check(*model, {"old"}, {})->properties[0].findings.at(0);
  // The same clause now takes one more step.
  faults = {{0, kB}, {0, 0}};
  const Settings settings = {"old", {}, {"b"}};
  ASSERT_EQ(Check(*model, settings, {})->properties[0].findings.at(0).cause,
            found.cause);
  KnownCauses known;
  known.Add(*model, found.trace);
  EXPECT_FALSE(known.Contains("faulty", settings, found.cause));
}

}  // namespace
}  // namespace cq
