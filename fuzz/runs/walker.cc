#include "fuzz/runs/walker.h"

#include <algorithm>
#include <array>

#include "core/runtime/choice_enumerator.h"
#include "fuzz/runs/long_walker.h"

namespace cq {
namespace {

// A stretch ends once its steps have changed nothing for this long.
constexpr int kIdleSteps = 48;
constexpr int kLongestPeriod = 12;

enum class ValueBias : uint8_t {
  kLowest,
  kMostlyLowest,
  kHighest,
  kOneValue,
  kTwoValues,
  kUniform,
  kNearLowest,
  kNearHighest,
  kSampled,
  kCount,
};

}  // namespace

Walker::Walker(Player& player, const Features& features, uint64_t seed)
    : player_(player),
      features_(features),
      groups_(ActionGroups(player.actions())),
      most_steps_(kMaxRunSteps + (player.system().description().has_long_runs
                                      ? kMaxLongRunSteps
                                      : 0)),
      random_(seed),
      weights_(groups_.size()),
      group_weights_(groups_.size()) {}

// Short runs are many, and long ones take most of the time.
int Walker::DrawLength() {
  const int scale = 16 << std::min(random_.Below(10), random_.Below(16));
  return scale / 2 + static_cast<int>(random_.Below(scale / 2));
}

void Walker::Swarm() {
  const int stretches = 1 + static_cast<int>(random_.Below(4));
  // Most races need a few dozen steps on one QP, and many tries.
  const bool brief = !random_.OneIn(4);
  const int length =
      brief ? 4 + static_cast<int>(random_.Below(24)) : DrawLength();
  // Often only one or two of several alike things, such as QPs, are busy.
  const uint32_t busy =
      random_.OneIn(brief ? 8 : 2) ? ~0U : 1U | 1U << random_.Skewed(4);
  const uint64_t bias_seed = random_.Next();
  for (int stretch = 0; stretch < stretches; ++stretch) {
    bias_seed_ =
        (random_.OneIn(brief ? 8 : 2) ? random_.Next() : bias_seed) | 1;
    DrawWeights(/*calm=*/!brief && random_.OneIn(stretch == 0 ? 2 : 4), busy);
    const int steps =
        brief || stretch == 0 || random_.OneIn(2) ? length : DrawLength();
    WalkStretch(steps, /*period=*/std::min(1 + steps / 32, kLongestPeriod));
  }
}

void Walker::Uniform(int steps) {
  std::ranges::fill(weights_, 1);
  bias_seed_ = 0;
  WalkStretch(steps, /*period=*/1);
}

// Faults are among the actions that need not happen, and a choice's first value
// is its plainest. So a calm stretch, which has few of either, often has no
// fault at all.
void Walker::DrawWeights(bool calm, uint32_t busy) {
  constexpr std::array<uint32_t, 3> kSpreads = {2, 5, 11};
  const uint32_t spread = kSpreads[random_.Below(kSpreads.size())];
  const uint32_t unfair_eighths = calm ? 2 : 6 + random_.Below(3);
  const uint32_t fair_eighths = random_.OneIn(2) ? 8 : 4 + random_.Below(4);
  for (size_t i = 0; i < weights_.size(); ++i) {
    const ActionInfo& action = player_.actions()[i];
    if (groups_[i] == static_cast<int>(i)) {
      // The seed often outlasts a stretch, and so keeps a fault out of a whole
      // run.
      const bool never = !calm && !action.fair && (bias_seed_ & 6) != 0 &&
                         Random(bias_seed_ - i).OneIn(2);
      const bool on =
          !never &&
          random_.Below(8) < (action.fair ? fair_eighths : unfair_eighths);
      group_weights_[i] = on ? 1 << random_.Below(spread) : 0;
    }
    const bool idle = !action.fair && !action.indices.empty() &&
                      (busy >> action.indices.front().value % 32 & 1) == 0;
    weights_[i] = idle ? 0 : group_weights_[groups_[i]];
  }
  calm_ = calm;
}

void Walker::ListOptions() {
  options_.clear();
  total_weight_ = 0;
  for (const int action : player_.Enabled()) {
    if (weights_[action] != 0 && !player_.shunned(action)) {
      options_.push_back(action);
      total_weight_ += weights_[action];
    }
  }
}

bool Walker::TakeOption() {
  while (!options_.empty()) {
    size_t option = 0;
    for (uint32_t ticket = random_.Below(total_weight_);
         ticket >= weights_[options_[option]]; ++option) {
      ticket -= weights_[options_[option]];
    }
    action_ = options_[option];
    if (player_.Take(action_, *this)) {
      return true;
    }
    total_weight_ -= weights_[action_];
    options_[option] = options_.back();
    options_.pop_back();
  }
  return false;
}

// Evaluating every guard costs several steps, so a long stretch makes a list
// last for `period` of them. An action that it misses only waits a little.
void Walker::WalkStretch(int steps, int period) {
  const int start = player_.steps();
  const int end = std::min(start + steps, most_steps_);
  while (player_.steps() < end && !player_.ended() &&
         player_.steps() - std::max(start, features_.last_change()) <
             kIdleSteps) {
    ListOptions();
    if (!TakeOption()) {
      return;
    }
    for (int taken = 1; taken < period && TakeOption(); ++taken) {
    }
  }
}

Pick Walker::PickFor(const abi::Choice& choice, int position) {
  if (!keeps_to_samples_) {
    return PickByBias(choice, PickCount(choice), position);
  }
  const int64_t count = SampleCount(choice);
  const int64_t index = PickByBias(choice, count, position);
  return SampleValue(choice, std::min(index, count - 1)) - choice.low;
}

Pick Walker::PickByBias(const abi::Choice& choice, uint64_t count,
                        int position) {
  // Some runs take such a value early, and others late.
  if (const uint32_t rarity = player_.stepper().rarity()) {
    return random_.OneIn(rarity << Random(bias_seed_ + rarity).Below(4)) ? 1
                                                                         : 0;
  }
  if (bias_seed_ == 0) {
    return random_.Below(count);
  }
  // The same for this choice throughout the stretch.
  Random bias(bias_seed_ + groups_[action_] * kMaxPicks + position);
  const uint32_t kinds = static_cast<uint32_t>(ValueBias::kCount);
  const uint32_t drawn = bias.Below(calm_ ? kinds + 4 : kinds);
  switch (drawn < kinds ? static_cast<ValueBias>(drawn) : ValueBias::kLowest) {
    case ValueBias::kLowest:
      return 0;
    case ValueBias::kMostlyLowest:
      return random_.OneIn(4 << bias.Below(7)) ? random_.Below(count) : 0;
    case ValueBias::kHighest:
      return kHighestPick;
    case ValueBias::kOneValue:
      return bias.Skewed(count);
    case ValueBias::kTwoValues:
      return Random(bias.Next() + random_.Below(2)).Below(count);
    case ValueBias::kNearLowest:
      return random_.Skewed(count);
    case ValueBias::kNearHighest:
      return count - 1 - random_.Skewed(count);
    case ValueBias::kSampled:
      return keeps_to_samples_
                 ? random_.Below(count)
                 : SampleValue(choice, random_.Below(SampleCount(choice))) -
                       choice.low;
    default:
      return random_.Below(count);
  }
}

}  // namespace cq
