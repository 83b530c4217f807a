// Plays runs of one revision in one configuration, and reports the causes that
// each run shows.

#ifndef CQCHECK_REVIEW_RUN_PLAYER_H_
#define CQCHECK_REVIEW_RUN_PLAYER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "checker/stepping/player.h"
#include "checker/stepping/settle.h"
#include "core/system.h"

namespace cq {

struct PlayedRun {
  struct Shown {
    Cause cause;  // Of a hang, only the property and the clause.
    int steps = 0;
  };

  Moves moves;
  std::vector<Shown> shown;
  bool crashed = false;           // The last cause shown is fatal.
  std::optional<int> loop_start;  // As in Trace.
};

// A finding's cause as a played run names it.
Cause RunCauseOf(const Finding& finding);

class RunPlayer {
 public:
  // `model` must outlive it.
  static absl::StatusOr<std::unique_ptr<RunPlayer>> Create(
      const Model& model, const Settings& settings);

  const Model& model() const { return model_; }
  const System& system() const { return *system_; }
  Player& player() { return *player_; }
  DutySet duties() const { return LivenessDuties(system_->description()); }

  // `steps` takes the steps, and returns the hang that they end in, if any.
  absl::StatusOr<PlayedRun> Play(
      absl::FunctionRef<std::optional<Hang>()> steps);

  // Call this inside Play(). It schedules the threads fairly until they end or
  // a state repeats.
  std::optional<Hang> LookForLoop();

  // Describes a run that was made through player(), and not by Play().
  PlayedRun LastRun(const std::optional<Hang>& hang) const;

  // The first `steps` steps of a run, each with its choices.
  Trace TraceOf(const PlayedRun& run, int steps);

  // The findings of the run's first `steps` steps, by an independent replay.
  // Unlike PlayedRun::shown, they give the full cause of a hang.
  absl::StatusOr<std::vector<Finding>> FindingsOf(const PlayedRun& run,
                                                  int steps);

 private:
  explicit RunPlayer(const Model& model) : model_(model) {}

  const Model& model_;
  std::unique_ptr<System> system_;
  std::unique_ptr<uint32_t[]> log_;
  std::unique_ptr<Player> player_;
};

}  // namespace cq

#endif  // CQCHECK_REVIEW_RUN_PLAYER_H_
