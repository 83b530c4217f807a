// Plays runs on a Stepper, and keeps a log of what each did: the moves that
// were really taken, and where each cause first showed.
//
//   CQ_RETURN_IF_ERROR(player.Play([&] { player.TakeAll(moves); }));
//   const Moves taken = player.Log();

#ifndef CQCHECK_CHECKER_STEPPING_PLAYER_H_
#define CQCHECK_CHECKER_STEPPING_PLAYER_H_

#include <climits>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "checker/stepping/moves.h"
#include "core/stepper.h"
#include "core/system.h"

namespace cq {

class Picker {
 public:
  virtual ~Picker() = default;
  // Any pick will do. `position` counts the step's earlier choices.
  virtual Pick PickFor(const abi::Choice& choice, int position) = 0;
};

class StepWatcher {
 public:
  virtual ~StepWatcher() = default;
  // `steps` includes this one.
  virtual void AfterStep(int action, int steps) = 0;
};

// The encoded moves in a player's log, even one that another process left.
std::string_view LoggedBytes(std::span<const uint32_t> log);

class Player final : private StepListener {
 public:
  struct Detection {
    int cause = 0;  // For Stepper::CauseAt().
    int steps = 0;
    bool in_state = false;  // An invariant's, and not a step's.
  };

  static constexpr int kAlways = INT_MAX;

  // `system` and `log` must outlive the player. A run ends when `log` is full.
  static absl::StatusOr<std::unique_ptr<Player>> Create(
      const System& system, std::span<uint32_t> log);

  const System& system() const { return system_; }
  const std::vector<ActionInfo>& actions() const { return actions_; }
  Stepper& stepper() { return *stepper_; }

  void set_watcher(StepWatcher* watcher) { watcher_ = watcher; }
  // Invariants can cost a copy of the state, so after this many steps they are
  // checked only now and then, and at the end of the run.
  void set_observed_steps(int steps) { observed_steps_ = steps; }
  // Makes an action count as not enabled, or lifts that.
  void Shun(int action, bool shunned) { shunned_[action] = shunned; }
  bool shunned(int action) const { return shunned_[action] != 0; }

  // Runs `steps` from the initial state. After a fault in the model, which is
  // an Internal error, the log ends with the step that shows it.
  absl::Status Play(absl::FunctionRef<void()> steps);

  // These belong inside Play(). Take() returns whether the step was taken.
  std::span<const int> Enabled();
  bool Take(int action, Picker& picker);
  bool Take(const Move& move);
  void TakeAll(std::span<const Move> moves);
  // The same for moves that are still encoded.
  void TakeAll(std::string_view moves);
  DutySet Observe();
  // Every fair move that a search would try now; nothing if there are too many.
  // Polls keep to `budget`, unless it is 0.
  std::optional<Moves> FairMoves(Pick budget = 0);

  // A cheap hash of the gauges. Equal states have equal outlines.
  uint64_t Outline() const;

  // After a fatal violation, or with the log full.
  bool ended() const { return fatal_ || log_[0] >= log_limit_; }
  int steps() const { return steps_; }
  const std::vector<Detection>& detections() const { return detections_; }
  std::string_view LogBytes() const { return LoggedBytes(log_); }
  Moves Log() const { return DecodeMoves(LogBytes()); }

 private:
  Player(const System& system, std::unique_ptr<Stepper> stepper,
         std::span<uint32_t> log);

  // Logs a step before it runs, so that the log survives a crash in it.
  void OpenStep(int action);
  bool Run(int action, Picker& picker);

  int64_t Choose(const abi::Choice& choice) override;
  void Violated(int cause, bool fatal) override;

  const System& system_;
  const std::vector<ActionInfo>& actions_;
  std::unique_ptr<Stepper> stepper_;
  // The first word counts those in use after it.
  const std::span<uint32_t> log_;
  const size_t log_limit_;
  std::vector<uint8_t> shunned_;
  std::vector<FieldReader> gauge_words_;
  StepWatcher* watcher_ = nullptr;
  int observed_steps_ = kAlways;

  int steps_ = 0;
  bool fatal_ = false;
  std::vector<Detection> detections_;
  std::optional<DutySet> pending_;  // Once this state has been observed.
  Picker* picker_ = nullptr;        // While a step runs.
  uint32_t header_ = 0;             // Its place in the log.
  bool trying_ = false;             // The step will be undone.
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_STEPPING_PLAYER_H_
