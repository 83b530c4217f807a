// What the runtime makes of a kit model, and of the mistakes in one.

#include "core/runtime/kit_model.h"

#include <gtest/gtest.h>

#include <array>
#include <functional>
#include <set>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/kit.h"
#include "support/status_macros.h"

namespace cq {
namespace {

struct Pair {
  uint8_t first = 0;
  uint8_t second = 0;

  void Fields(cq::Fields& fields) const {
    fields.Add("first", first, 5);
    fields.Add("second", second, 5);
  }
};

struct Toy;

// The parts of Toy that a test replaces.
struct ToyParts {
  std::function<void()> construct = [] {};
  std::function<void(const Toy&, Fields&)> fields;
  std::function<void(Toy&)> step = [](Toy&) {};
  std::function<void(Toy&, Actions&)> more_actions = [](Toy&, Actions&) {};
  std::function<void(Toy&)> observe = [](Toy&) {};
  std::function<void(Toy&)> reduce = [](Toy&) {};
};

ToyParts& TheParts() {
  static ToyParts parts;
  return parts;
}

struct Toy {
  Toy() { TheParts().construct(); }

  void Fields(cq::Fields& fields) const {
    fields.Add("ring", state.ring, 2, 1);
    fields.Add("array", state.array, 2);
    if (TheParts().fields) {
      TheParts().fields(*this, fields);
    } else {
      fields.Add("pair", state.pair);
    }
  }

  void Actions(cq::Actions& actions) {
    actions.Add("step", "toy", true, [&] { TheParts().step(*this); });
    TheParts().more_actions(*this, actions);
  }

  void Observe() { TheParts().observe(*this); }
  void Reduce() { TheParts().reduce(*this); }

  struct {
    Ring<uint8_t, 4> ring;
    std::array<bool, 4> array{};
    Pair pair;
  } state;
  uint8_t outside = 0;
  const Property fine{"fine", {}};
};

absl::StatusOr<std::unique_ptr<System>> SystemOf(
    const ToyParts& parts, const Settings& settings = {}) {
  TheParts() = parts;
  return NewKitModel<Toy>("toy")->Instantiate(Profile::kCompact, settings,
                                              Purpose::kCheck);
}

// "STATES states, TRANSITIONS transitions, DETECTIONS detections".
absl::StatusOr<std::string> Explore(const ToyParts& parts, bool reduce = true) {
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<System> system, SystemOf(parts));
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Expander> expander,
                      system->NewExpander({.reduce = reduce}));
  CQ_ASSIGN_OR_RETURN(Key level, expander->StateAfter({}));
  std::set<uint64_t> seen = {level.at(0)};
  uint64_t transitions = 0;
  size_t detections = 0;
  for (Expansion expansion; !level.empty();) {
    CQ_RETURN_IF_ERROR(expander->Expand(level, expansion));
    transitions += expansion.transitions;
    detections += expansion.detections.size();
    level.assign(expansion.keys.begin(),
                 expansion.keys.begin() + expansion.ends.back());
    std::erase_if(level,
                  [&](uint64_t key) { return !seen.insert(key).second; });
  }
  return absl::StrCat(seen.size(), " states, ", transitions, " transitions, ",
                      detections, " detections");
}

testing::AssertionResult Is(const absl::Status& status, absl::StatusCode code,
                            const char* reason) {
  return testing::AssertionResult(status.code() == code &&
                                  absl::StrContains(status.message(), reason))
         << status;
}

testing::AssertionResult IsBroken(const ToyParts& parts, const char* reason) {
  return Is(Explore(parts).status(), absl::StatusCode::kInternal, reason);
}

testing::AssertionResult IsRefused(const absl::Status& status,
                                   const char* reason) {
  return Is(status, absl::StatusCode::kInvalidArgument, reason);
}

void SetFirst(Toy& toy) { toy.state.pair.first = Choose("first", 0, 5); }

TEST(Fields, ForgottenRepeatedPartialOrForeignIsRefused) {
  EXPECT_TRUE(IsBroken({.fields = [](const Toy&, Fields&) {}},
                       "has 3 members, but Fields() declares 2"));
  EXPECT_TRUE(IsBroken({.fields =
                            [](const Toy& toy, Fields& fields) {
                              fields.Add("first", toy.state.pair.first, 5);
                            }},
                       "only part of a member"));
  EXPECT_TRUE(IsBroken(
      {.fields = [](const Toy& toy,
                    Fields& fields) { fields.Add("outside", toy.outside, 5); }},
      "the field outside is not in the state"));
  EXPECT_TRUE(IsBroken({.fields =
                            [](const Toy& toy, Fields& fields) {
                              fields.Add("first", toy.state.pair.first, 256);
                            }},
                       "cannot hold 256"));

  struct Twice {
    Pair state;
    const Property fine{"fine", {}};

    void Fields(cq::Fields& fields) const {
      fields.Add("first", state.first, 5);
      fields.Add("second", state.first, 5);
    }
    void Actions(cq::Actions& actions) {
      actions.Add("idle", "", true, [] {});
    }
  };
  const auto system = NewKitModel<Twice>("twice")->Instantiate(
      Profile::kCompact, {}, Purpose::kCheck);
  EXPECT_TRUE(Is(system.value()->NewExpander({}).status(),
                 absl::StatusCode::kInternal, "are the same member"));
}

TEST(Fields, WriteThatAKeyCannotHoldIsRefused) {
  EXPECT_TRUE(IsBroken({.step = [](Toy& toy) { ++toy.state.pair.second; }},
                       "pair.second is 6, but its range is 0 to 5"));
  EXPECT_TRUE(IsBroken({.step = [](Toy& toy) { toy.state.ring.PushBack(0); }},
                       "ring.size is 3"));
  EXPECT_TRUE(IsBroken({.step = [](Toy& toy) { toy.state.array[2] = true; }},
                       "array[2], which is beyond the declared length"));
  EXPECT_TRUE(IsBroken({.step = [](Toy& toy) { toy.outside = 1; }},
                       "a member of the model that is not in `state`"));
}

TEST(Actions, GuardsAndObserveMayNotWrite) {
  EXPECT_TRUE(IsBroken(
      {.step = SetFirst,
       .observe =
           [](Toy& toy) { toy.state.array[0] = toy.state.pair.first == 4; }},
      "Observe() changes the state"));
  EXPECT_TRUE(IsBroken({.more_actions =
                            [](Toy& toy, Actions& actions) {
                              toy.state.array[0] = !toy.state.array[0];
                              actions.Add("idle", "toy", true, [] {});
                            }},
                       "changes the state"));
}

TEST(Actions, MustBeOfferedInEveryState) {
  EXPECT_TRUE(IsBroken({.step = SetFirst,
                        .more_actions =
                            [](Toy& toy, Actions& actions) {
                              if (toy.state.pair.first == 4) {
                                actions.Add("sometimes", "toy", true, [] {});
                              }
                            }},
                       "in some states only"));
}

TEST(Actions, NoGuardSeesTheStateAfterABody) {
  const auto more_actions = [](Toy& toy, Actions& actions) {
    auto& ring = toy.state.ring;
    const bool filled = !ring.empty();
    actions.Add("pop", "toy", filled, [&] { ring.PopFront(); });
    actions.Add("look", "toy", filled && ring.front() == 0, [] {});
  };
  const auto system =
      SystemOf({.step = [](Toy& toy) { toy.state.ring.PushBack(0); },
                .more_actions = more_actions})
          .value();
  const auto runner = system->NewRunner().value();
  EXPECT_TRUE(runner->Run({"step"}).value());
  EXPECT_TRUE(runner->Run({"pop"}).value());
  EXPECT_FALSE(runner->Run({"look"}).value());
}

TEST(Actions, ReduceMergesStatesUnlessTurnedOff) {
  const ToyParts parts = {
      .step = SetFirst, .reduce = [](Toy& toy) { toy.state.pair.first %= 2; }};
  EXPECT_EQ(*Explore(parts), "2 states, 12 transitions, 0 detections");
  EXPECT_EQ(*Explore(parts, /*reduce=*/false),
            "6 states, 36 transitions, 0 detections");
}

enum class Colour : uint8_t { kRed, kGreen, kBlue, kGrey };
constexpr std::array kColours = {"red", "green", "blue", "grey"};

void DrawChoices(Toy& /*toy*/) {
  if (ChooseBool("paint")) {
    ChooseEnum<Colour>("colour", kColours, ~SetOf(Colour::kRed),
                       SetOf(Colour::kBlue));
  } else {
    Choose("size", 1, 100, {.first = 10, .count = 2, .stride = 5});
  }
}

TEST(Choices, SearchAndRunnerTryTheSameCombinations) {
  const auto system = SystemOf({.step = DrawChoices}).value();
  const auto expander = system->NewExpander({}).value();
  const Inspection inspection =
      expander->Inspect(expander->StateAfter({}).value()).value();
  std::vector<Step> steps;
  std::string text;
  for (const Inspection::Transition& transition : inspection.transitions) {
    text +=
        StepText(steps.emplace_back(expander->StepOf(transition.label))) + ";";
  }
  EXPECT_EQ(text,
            "step paint=false size=10;step paint=false size=15;"
            "step paint=true colour=green;step paint=true colour=grey;");
  EXPECT_EQ(system->NewRunner().value()->EnabledSteps(false).value(), steps);
}

TEST(Choices, RunnerTakesAnyLegalValueAndNoOther) {
  const auto system = SystemOf({.step = DrawChoices}).value();
  const auto runner = system->NewRunner().value();
  EXPECT_EQ(StepText(runner->Run({"step", {{"size", "99"}}}).value()->step),
            "step paint=false size=99");
  EXPECT_FALSE(runner->Run({"step", {{"size", "101"}}}).value());
  EXPECT_FALSE(
      runner->Run({"step", {{"paint", "true"}, {"colour", "red"}}}).value());
  EXPECT_TRUE(IsRefused(runner->Run({"step", {{"sise", "1"}}}).status(),
                        "unknown choice 'sise'; valid: paint, size, colour"));
  EXPECT_TRUE(IsRefused(runner->Run({"stop"}).status(), "valid: step"));
}

TEST(Choices, EmptyOrOutsideABodyIsRefused) {
  EXPECT_TRUE(
      IsBroken({.step = [](Toy&) { Choose("none", 1, 0); }}, "has no values"));
  EXPECT_TRUE(IsBroken({.observe = [](Toy&) { ChooseBool("early"); }},
                       "outside an action's body"));
}

TEST(Peek, AnswersAndLeavesNoTrace) {
  const auto observe = [](Toy& toy) {
    const int answer = Peek([&] {
      toy.fine.Check(false, "unseen");
      return ++toy.state.pair.first;
    });
    Assert(answer == toy.state.pair.first + 1, "wrong answer");
  };
  EXPECT_EQ(*Explore({.step = SetFirst, .observe = observe}),
            "6 states, 36 transitions, 0 detections");
}

void DeclareSettings() {
  const int size = Parameter("size", {.value = 2, .min = 1, .max = 4}, "");
  const bool fixed = Switch("fixed", false, "");
  Require(size < 4 || fixed, "size 4 needs the fix");
  Variant("old", {}, "");
  Variant("new", {.base = "old", .switches = "fixed=true"}, "");
  Assumption("ordered", Evidence::kStated, "", "");
}

TEST(Settings, VariantGivesSwitchesThatSetOverrides) {
  const ToyParts parts = {.construct = DeclareSettings};
  EXPECT_EQ(SystemOf(parts).value()->configuration().values,
            (std::vector<int64_t>{2, 1}));
  EXPECT_EQ(SystemOf(parts, {.set = {{"fixed", "false"}, {"size", "3"}}})
                .value()
                ->configuration()
                .values,
            (std::vector<int64_t>{3, 0}));
}

TEST(Settings, UsersMistakeNamesTheValidChoices) {
  const auto refused = [](const Settings& settings, const char* reason) {
    return IsRefused(
        SystemOf({.construct = DeclareSettings}, settings).status(), reason);
  };
  EXPECT_TRUE(refused({.variant = "newer"}, "'newer'; valid: old, new"));
  EXPECT_TRUE(refused({.set = {{"sise", "1"}}}, "'sise'; valid: size, fixed"));
  EXPECT_TRUE(refused({.set = {{"size", "0"}}}, "valid: 1 to 4"));
  EXPECT_TRUE(refused({.set = {{"fixed", "2"}}}, "valid: true, false"));
  EXPECT_TRUE(refused({.without = {"order"}}, "'order'; valid: ordered"));
  EXPECT_TRUE(
      refused({.variant = "old", .set = {{"size", "4"}}}, "needs the fix"));
}

TEST(Settings, ModelsMistakeIsNotBlamedOnTheUser) {
  EXPECT_TRUE(
      IsBroken({.construct = [] { Property("fine", {}); }}, "declared twice"));
  EXPECT_TRUE(IsBroken(
      {.construct = [] { Variant("v", {.switches = "typo=true"}, ""); }},
      "in the variant 'v'"));
  EXPECT_TRUE(IsBroken(
      {.construct =
           [] { Property("idle", {.kind = PropertyKind::kLiveness}); }},
      "has no duty"));
  EXPECT_TRUE(IsBroken({.step = [](Toy&) { Option("late", true, ""); }},
                       "declared in the model's constructor"));
}

}  // namespace
}  // namespace cq
