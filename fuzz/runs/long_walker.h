// Walks that fill and wrap rings of hundreds of entries. Any fault or teardown
// would end the traffic long before that, so they keep to the routine values of
// each choice. A ring fills during a stretch of steps that leaves out whatever
// empties it.

#ifndef CQCHECK_FUZZ_RUNS_LONG_WALKER_H_
#define CQCHECK_FUZZ_RUNS_LONG_WALKER_H_

#include <cstdint>
#include <vector>

#include "checker/stepping/player.h"
#include "checker/stepping/random.h"
#include "fuzz/runs/features.h"

namespace cq {

inline constexpr int kMaxLongRunSteps = 1 << 19;

class LongWalker final : private Picker {
 public:
  LongWalker(Player& player, const Features& features, uint64_t seed);

  // This belongs inside Features::Play(). It stops at any point of the traffic,
  // so that another walk can try faults and teardowns from there.
  void Walk();

 private:
  // Returns whether every action has a weight.
  bool DrawWeights();
  // Returns false if its actions had nothing more to do before `end`.
  bool WalkStretch(int end);
  // An enabled action, by weight; or -1.
  int DrawAction();
  Pick PickFor(const abi::Choice& choice, int position) override;

  Player& player_;
  const Features& features_;
  Random random_;
  std::vector<uint32_t> weights_;
  uint64_t bias_seed_ = 0;  // Seeds the weights of values, for one stretch.
  // One choice in this many takes any value at all; or 0.
  uint32_t any_value_period_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_RUNS_LONG_WALKER_H_
