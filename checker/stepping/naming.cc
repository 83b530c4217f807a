#include "checker/stepping/naming.h"

#include <algorithm>
#include <optional>
#include <string>

#include "core/configuration.h"
#include "core/runtime/choice_enumerator.h"
#include "core/value_text.h"

namespace cq {
namespace {

class Namer final : public Picker {
 public:
  Namer(Player& player, std::vector<Step>& steps, const StepHook& hook)
      : player_(player), steps_(steps), hook_(hook) {}

  void Take(const Move& move) {
    const int action = move.action % player_.actions().size();
    move_ = &move;
    steps_.push_back(StepOfAction(player_.actions()[action]));
    Announce();
    if (!player_.Take(action, *this)) {
      steps_.pop_back();
    }
  }

  Pick PickFor(const abi::Choice& choice, int position) override {
    const Pick pick = LegalPick(choice, position < std::ssize(move_->picks)
                                            ? move_->picks[position]
                                            : 0);
    steps_.back().choices.push_back(
        {choice.name, ValueText(choice.type, choice.names, choice.low + pick)});
    Announce();
    return pick;
  }

 private:
  void Announce() {
    if (hook_) {
      hook_(steps_.size() - 1, steps_.back());
    }
  }

  Player& player_;
  std::vector<Step>& steps_;
  const StepHook& hook_;
  const Move* move_ = nullptr;
};

class TextPicker final : public Picker {
 public:
  explicit TextPicker(const Step& step) : step_(step) {}

  Pick PickFor(const abi::Choice& choice, int /*position*/) override {
    const int index = IndexOf(step_.choices, choice.name);
    std::optional<int64_t> value;
    if (index >= 0) {
      value = ParseValue(choice.type, choice.names, step_.choices[index].value);
    }
    return std::clamp(value ? *value : SampleValue(choice, 0), choice.low,
                      choice.low + kHighestPick) -
           choice.low;
  }

 private:
  const Step& step_;
};

}  // namespace

Step StepOfAction(const ActionInfo& action) {
  Step step{.action = action.name};
  for (const ActionInfo::Index& index : action.indices) {
    if (index.count > 1) {
      step.choices.push_back({index.name, std::to_string(index.value)});
    }
  }
  return step;
}

int ActionOfStep(const std::vector<ActionInfo>& actions, const Step& step) {
  const auto same = [&](const ActionInfo::Index& index) {
    const int given = IndexOf(step.choices, index.name);
    return index.value == (given < 0 ? 0
                                     : ParseValue(ValueType::kInteger, Names(),
                                                  step.choices[given].value));
  };
  for (int i = 0; i < std::ssize(actions); ++i) {
    if (actions[i].name == step.action &&
        std::ranges::all_of(actions[i].indices, same)) {
      return i;
    }
  }
  return -1;
}

std::vector<Step> NameMoves(Player& player, std::span<const Move> moves,
                            const StepHook& hook) {
  std::vector<Step> steps;
  Namer namer(player, steps, hook);
  player
      .Play([&] {
        for (const Move& move : moves) {
          namer.Take(move);
        }
      })
      .IgnoreError();
  return steps;
}

void TakeSteps(Player& player, std::span<const Step> steps) {
  for (const Step& step : steps) {
    const int action = ActionOfStep(player.actions(), step);
    if (action >= 0) {
      TextPicker picker(step);
      player.Take(action, picker);
    }
  }
}

}  // namespace cq
