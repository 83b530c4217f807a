// All that a process needs to play runs, measure them and name their steps.

#ifndef CQCHECK_FUZZ_RUNS_FUZZ_TARGET_H_
#define CQCHECK_FUZZ_RUNS_FUZZ_TARGET_H_

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/stepping/moves.h"
#include "checker/stepping/naming.h"
#include "checker/stepping/player.h"
#include "core/system.h"
#include "core/trace.h"
#include "fuzz/runs/features.h"

namespace cq {

// Enough for the longest run, and for the fair actions that follow it.
inline constexpr size_t kLogWords = size_t{1} << 18;
inline constexpr size_t kLongLogWords = size_t{1} << 21;
// Invariants are checked after each of a run's first steps.
inline constexpr int kObservedSteps = 16;

struct FuzzTarget {
  // `log` has kLogWords words, or for long runs kLongLogWords. It and `system`
  // must outlive the target.
  static absl::StatusOr<FuzzTarget> Create(const System& system,
                                           std::span<uint32_t> log);

  // This leaves `player` and `features` as they are.
  Trace TraceOf(const std::string& model, const Moves& moves,
                const StepHook& hook = nullptr) const;

  // Whether it has the small settings of one of the default searches of
  // `check`.
  bool is_as_checked = false;
  std::unique_ptr<Player> player;
  std::unique_ptr<Features> features;
  std::vector<uint32_t> naming_log;
  std::unique_ptr<Player> namer;
};

std::vector<const System*> SystemsOf(std::span<const FuzzTarget> targets);

}  // namespace cq

#endif  // CQCHECK_FUZZ_RUNS_FUZZ_TARGET_H_
