// Tries candidate runs in one configuration, and says which still show the
// target. Nothing else counts, so a minimiser cannot drift to another bug.

#ifndef CQCHECK_CHECKER_MINIMIZE_TRIAL_H_
#define CQCHECK_CHECKER_MINIMIZE_TRIAL_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/stepping/moves.h"
#include "checker/stepping/player.h"
#include "checker/stepping/settle.h"
#include "core/system.h"
#include "core/trace.h"

namespace cq {

struct ShrinkTarget {
  Cause cause;
  // In place of a cause: FaultKey() of a fault in the model's own code.
  std::string fault;
  // Whether invariants are checked after every step, however long the run.
  bool observe_always = false;
};

// What tells one fault in a model from another: its message, less any indices.
std::string FaultKey(const absl::Status& fault);

struct Candidate {
  Moves moves;
  // For a hang, how many of the moves, at the end, repeat for ever.
  int loop_length = 0;

  int size() const { return static_cast<int>(moves.size()); }
  int loop_start() const { return size() - loop_length; }
};

class Trial {
 public:
  // Invariants are always checked after each of this many steps.
  static constexpr int kObservedSteps = 64;

  // Runs may be a good deal longer than `steps`.
  static absl::StatusOr<std::unique_ptr<Trial>> Create(const Model& model,
                                                       const Settings& settings,
                                                       ShrinkTarget target,
                                                       size_t steps);

  const System& system() const { return *system_; }
  const ShrinkTarget& target() const { return target_; }
  bool seeks_hang() const { return duties_ != 0; }

  // Whether the cause has turned out to be an invariant's.
  bool cause_is_in_state() const { return cause_is_in_state_; }

  // The moves really taken, up to where the target first shows; or nothing.
  std::optional<Candidate> Try(const Candidate& candidate);
  std::optional<Candidate> Try(const Trace& trace);

  // For a hang: takes `candidate`, and then lets the fair actions finish. With
  // `whole` the result includes their steps.
  std::optional<Candidate> TrySettling(const Candidate& candidate, bool whole);

  // The moves that `steps` takes from the initial state, up to any fault.
  Moves Play(absl::FunctionRef<void(Player&)> steps);

  // Replaces the steps and the settings of `trace`.
  void Name(const Candidate& candidate, Trace& trace);

 private:
  Trial() = default;

  std::optional<Candidate> TryCause(const Moves& moves);
  std::optional<Candidate> TryFault(const Moves& moves);
  std::optional<Candidate> TryHang(const Candidate& candidate);
  Candidate Taken(int steps, int loop_length = 0) const;
  // The steps of `hang`, unless it comes after another action than the target.
  std::optional<Candidate> TakenIfSameHang(const Hang& hang);

  const Model* model_ = nullptr;
  ShrinkTarget target_;
  DutySet duties_ = 0;
  bool cause_is_in_state_ = false;
  std::unique_ptr<System> system_;
  std::unique_ptr<uint32_t[]> log_;
  std::unique_ptr<Player> player_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_MINIMIZE_TRIAL_H_
