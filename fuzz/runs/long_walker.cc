#include "fuzz/runs/long_walker.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <string_view>

namespace cq {
namespace {

// A stretch ends once no gauge has moved for this long.
constexpr int kLongIdleSteps = 4096;

uint64_t HashOf(std::string_view name) {
  return std::hash<std::string_view>()(name);
}

}  // namespace

LongWalker::LongWalker(Player& player, const Features& features, uint64_t seed)
    : player_(player),
      features_(features),
      random_(seed),
      weights_(player.actions().size()) {}

void LongWalker::Walk() {
  const int end =
      static_cast<int>(random_.Below(kMaxLongRunSteps >> random_.Below(5)));
  any_value_period_ = random_.OneIn(4) ? 512 << random_.Below(6) : 0;
  while (player_.steps() < end && !player_.ended()) {
    const bool has_all = DrawWeights();
    bias_seed_ = random_.OneIn(2) ? random_.Next() : bias_seed_;
    // Only a stretch that leaves something out is sure to end by itself.
    const int steps =
        64 << (has_all ? random_.Below(8) : 3 + random_.Below(10));
    if (!WalkStretch(std::min(player_.steps() + steps, end)) && has_all) {
      return;
    }
  }
}

bool LongWalker::DrawWeights() {
  const bool has_all = random_.OneIn(2);
  for (uint32_t& weight : weights_) {
    weight = has_all || !random_.OneIn(4) ? 1 << random_.Below(4) : 0;
  }
  return has_all;
}

int LongWalker::DrawAction() {
  int drawn = -1;
  uint32_t total = 0;
  for (const int action : player_.Enabled()) {
    const uint32_t weight = player_.shunned(action) ? 0 : weights_[action];
    total += weight;
    drawn = weight != 0 && random_.Below(total) < weight ? action : drawn;
  }
  return drawn;
}

// An action takes several steps in a turn, since to ask which are enabled costs
// more than a step.
bool LongWalker::WalkStretch(int end) {
  const int start = player_.steps();
  const uint32_t longest_turn = 4 << 2 * random_.Below(4);
  while (player_.steps() < end && !player_.ended()) {
    const int action = DrawAction();
    if (action < 0 ||
        player_.steps() - std::max(start, features_.last_change()) >
            kLongIdleSteps) {
      return false;
    }
    for (uint32_t left = 1 + random_.Below(longest_turn);
         left > 0 && player_.Take(action, *this); --left) {
    }
  }
  return true;
}

Pick LongWalker::PickFor(const abi::Choice& choice, int /*position*/) {
  const uint64_t count = PickCount(choice);
  if (count == 1) {
    return 0;
  }
  if (const uint32_t rarity = player_.stepper().rarity()) {
    return random_.OneIn(rarity << Random(bias_seed_ + rarity).Below(12)) ? 1
                                                                          : 0;
  }
  const uint32_t routine = player_.stepper().routine_picks();
  if (routine == 0 ||
      (any_value_period_ != 0 && random_.OneIn(any_value_period_))) {
    return random_.Below(count);
  }
  // A value keeps its weight by name, whichever others are offered with it. One
  // often outweighs the rest, as when nothing but receives are posted.
  constexpr std::array<uint32_t, 4> kWeights = {1, 1, 64, 4096};
  const uint64_t bias = bias_seed_ + HashOf(choice.name);
  Pick drawn = 0;
  uint32_t total = 0;
  for (uint32_t rest = routine; rest != 0; rest &= rest - 1) {
    const int pick = std::countr_zero(rest);
    const uint64_t value =
        choice.type == ValueType::kEnum ? HashOf(choice.names[pick]) : pick;
    const uint32_t weight =
        kWeights[Random(bias + value).Below(kWeights.size())];
    total += weight;
    drawn = random_.Below(total) < weight ? pick : drawn;
  }
  return drawn;
}

}  // namespace cq
