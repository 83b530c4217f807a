// Swarm walks. A uniform random walk hovers near its start: it polls as often
// as it posts, and meets a fault long before a ring fills. So each stretch of a
// walk draws its own weights for the actions, many of them zero, and its own
// bias for the values of each choice.

#ifndef CQCHECK_FUZZ_RUNS_WALKER_H_
#define CQCHECK_FUZZ_RUNS_WALKER_H_

#include <cstdint>
#include <vector>

#include "checker/stepping/player.h"
#include "checker/stepping/random.h"
#include "fuzz/runs/features.h"

namespace cq {

// The most steps that an engine chooses in one run, unless it is a long one.
inline constexpr int kMaxRunSteps = 1 << 14;

// Both walks belong inside Features::Play(), and go on from the present state.
class Walker final : private Picker {
 public:
  Walker(Player& player, const Features& features, uint64_t seed);

  // From now on it takes only the values that a search tries. Small bounds need
  // not suit the others.
  void KeepToSamples() { keeps_to_samples_ = true; }

  void Swarm();
  // Draws actions and values uniformly. It is the benchmark's baseline.
  void Uniform() { Uniform(DrawLength()); }
  void Uniform(int steps);

 private:
  int DrawLength();
  // `busy` is the set of indices whose unfair actions may run.
  void DrawWeights(bool calm, uint32_t busy);
  void WalkStretch(int steps, int period);
  void ListOptions();
  // Takes one of the options that are still enabled, by weight.
  bool TakeOption();
  Pick PickFor(const abi::Choice& choice, int position) override;
  // A number below `count`, or kHighestPick.
  Pick PickByBias(const abi::Choice& choice, uint64_t count, int position);

  Player& player_;
  const Features& features_;
  const std::vector<int> groups_;
  const int most_steps_;
  Random random_;
  std::vector<uint32_t> weights_;
  std::vector<uint32_t> group_weights_;
  std::vector<int> options_;
  uint32_t total_weight_ = 0;
  uint64_t bias_seed_ = 0;  // 0 for no bias.
  bool calm_ = false;
  bool keeps_to_samples_ = false;
  int action_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_RUNS_WALKER_H_
