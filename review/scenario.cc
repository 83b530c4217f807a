#include "review/scenario.h"

#include <algorithm>
#include <iterator>
#include <optional>

#include "checker/stepping/naming.h"
#include "core/value_text.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// A step's first choice names its function.
void AddStep(const Step& step, Scenario& scenario) {
  const std::span choices = std::span(step.choices).subspan(1);
  std::vector<NamedValue> reorderings;
  for (const NamedValue& choice : choices) {
    if (!IsReorderingChoice(choice)) {
      scenario.choices[{step.action, choice.name}].push_back(choice.value);
    } else if (choice.value == "true") {
      reorderings.push_back(choice);
    }
  }
  std::vector<Scenario::Turn>& turns = scenario.turns;
  if (turns.empty() || turns.back().thread != step.action ||
      !reorderings.empty()) {
    turns.push_back(
        {.thread = step.action, .reorderings = std::move(reorderings)});
  }
  turns.back().functions.push_back(step.choices[0].value);
}

}  // namespace

absl::StatusOr<Scenario> ScenarioOf(RunPlayer& source, const Trace& trace) {
  Scenario scenario;
  if (trace.loop_start) {
    scenario.ending = *trace.loop_start < std::ssize(trace.steps)
                          ? Scenario::Ending::kLoop
                          : Scenario::Ending::kStuck;
  }
  Player& player = source.player();
  const auto steps = [&] {
    for (size_t i = 0; i < trace.steps.size(); ++i) {
      const Step& step = trace.steps[i];
      TakeSteps(player, std::span(&step, 1));
      AddStep(step, scenario);
      if (i + 1 == trace.steps.size() ||
          trace.steps[i + 1].action != step.action) {
        scenario.turns.back().blocks =
            player.ended() ||
            std::ranges::count(player.Enabled(),
                               ActionOfStep(player.actions(), step)) == 0;
      }
    }
    return std::nullopt;
  };
  CQ_RETURN_IF_ERROR(source.Play(steps).status());
  return scenario;
}

bool ScenarioPicker::Take(Player& player, int thread,
                          std::span<const NamedValue> reorderings) {
  if (thread < 0) {
    return false;
  }
  thread_ = &player.actions()[thread].name;
  reorderings_ = reorderings;
  return player.Take(thread, *this);
}

Pick ScenarioPicker::PickFor(const abi::Choice& choice, int position) {
  if (position == 0) {
    function_ = choice.names[0];
    return 0;
  }
  if (const NamedValue taken{choice.name, "true"}; IsReorderingChoice(taken)) {
    return std::ranges::count(reorderings_, taken);
  }
  const Scenario::Chooser chooser(*thread_, choice.name);
  const size_t index = made_[chooser]++;
  const auto values = scenario_.choices.find(chooser);
  const std::optional<int64_t> value =
      values != scenario_.choices.end() && index < values->second.size()
          ? ParseValue(choice.type, choice.names, values->second[index])
          : std::nullopt;
  guesses_ += !value && PickCount(choice) > 1 ? 1 : 0;
  return std::max(value.value_or(choice.low), choice.low) - choice.low;
}

}  // namespace cq
