// Random runs in which a thread mostly goes on until it blocks. Most bugs need
// few switches, and such a run is easy to read and to try on another revision.

#ifndef CQCHECK_REVIEW_RANDOM_RUNS_H_
#define CQCHECK_REVIEW_RANDOM_RUNS_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "checker/stepping/random.h"
#include "review/run_player.h"
#include "review/scenario.h"

namespace cq {

class RandomRuns final : private Picker {
 public:
  RandomRuns(RunPlayer& player, uint64_t seed)
      : player_(player), random_(seed) {}

  // If `like` is given, the run makes that scenario's choices and preempts no
  // more often, so only the order of the threads is random. If such a run needs
  // further choices, its causes are dropped.
  absl::StatusOr<PlayedRun> Next(const Scenario* like = nullptr);

  // The steps of all runs so far, plus a fixed cost for starting each.
  uint64_t effort() const { return effort_; }

 private:
  Pick PickFor(const abi::Choice& choice, int position) override;

  RunPlayer& player_;
  Random random_;
  uint32_t first_value_odds_ = 1;
  bool reorders_ = false;
  uint64_t effort_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_REVIEW_RANDOM_RUNS_H_
