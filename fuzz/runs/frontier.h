// The runs of one task that first reached some state, as far as the gauges tell
// states apart. At small bounds the usual features are soon all reached, and
// walks that branch off from these get to the rare states.

#ifndef CQCHECK_FUZZ_RUNS_FRONTIER_H_
#define CQCHECK_FUZZ_RUNS_FRONTIER_H_

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "checker/stepping/player.h"
#include "checker/stepping/random.h"

namespace cq {

class Frontier {
 public:
  bool empty() const { return runs_.empty(); }
  // Encoded moves. Later ones have had fewer turns, and so are likelier.
  std::string_view Draw(Random& random) const {
    return runs_[runs_.size() - 1 -
                 (random.OneIn(2) ? random.Skewed(runs_.size())
                                  : random.Below(runs_.size()))];
  }

  void AfterStep(const Player& player) {
    if (player.steps() > kMostSteps) {
      return;
    }
    auto is_seen = seen_[player.Outline() * 0x9e3779b97f4a7c15 >> (64 - kBits)];
    if (!is_seen && runs_.size() < kMostRuns) {
      is_seen = true;
      runs_.emplace_back(player.LogBytes());
    }
  }

 private:
  static constexpr int kMostSteps = 40;
  static constexpr int kBits = 22;
  static constexpr size_t kMostRuns = size_t{1} << 17;

  std::vector<bool> seen_ = std::vector<bool>(size_t{1} << kBits);
  std::vector<std::string> runs_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_RUNS_FRONTIER_H_
