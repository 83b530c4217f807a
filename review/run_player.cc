#include "review/run_player.h"

#include <bit>
#include <iterator>
#include <utility>

#include "checker/replay/replay.h"
#include "checker/stepping/naming.h"
#include "support/status_macros.h"

namespace cq {

Cause RunCauseOf(const Finding& finding) {
  return finding.trace.loop_start ? ClauseOf(finding.cause) : finding.cause;
}

absl::StatusOr<std::unique_ptr<RunPlayer>> RunPlayer::Create(
    const Model& model, const Settings& settings) {
  // Only the pages that runs reach are ever touched.
  constexpr size_t kWords = size_t{1} << 21;
  std::unique_ptr<RunPlayer> made(new RunPlayer(model));
  CQ_ASSIGN_OR_RETURN(made->system_, model.Instantiate(Profile::kWide, settings,
                                                       Purpose::kCheck));
  made->log_ = std::make_unique_for_overwrite<uint32_t[]>(kWords);
  CQ_ASSIGN_OR_RETURN(
      made->player_,
      Player::Create(*made->system_, {made->log_.get(), kWords}));
  // A deadlock is permanent, so it need not be looked for after every step.
  made->player_->set_observed_steps(0);
  return made;
}

absl::StatusOr<PlayedRun> RunPlayer::Play(
    absl::FunctionRef<std::optional<Hang>()> steps) {
  std::optional<Hang> hang;
  CQ_RETURN_IF_ERROR(player_->Play([&] { hang = steps(); }));
  return LastRun(hang);
}

PlayedRun RunPlayer::LastRun(const std::optional<Hang>& hang) const {
  PlayedRun run{.moves = player_->Log()};
  for (const Player::Detection& detection : player_->detections()) {
    run.shown.push_back(
        {player_->stepper().CauseAt(detection.cause), detection.steps});
  }
  run.crashed = player_->ended() && !run.shown.empty();
  if (hang) {
    run.moves.resize(hang->steps);
    run.loop_start = hang->loop_start;
    for (DutySet set = hang->duties; set != 0; set &= set - 1) {
      run.shown.push_back(
          {CauseOfDuty(system_->description(), std::countr_zero(set)),
           hang->steps});
    }
  }
  return run;
}

std::optional<Hang> RunPlayer::LookForLoop() {
  constexpr int kMostSteps = 20'000;
  return Settle(*player_, duties(), kMostSteps, /*seed=*/0);
}

Trace RunPlayer::TraceOf(const PlayedRun& run, int steps) {
  const bool is_whole = steps >= std::ssize(run.moves);
  return {.model = model_.name(),
          .settings = system_->configuration().settings,
          .steps = NameMoves(
              *player_,
              std::span(run.moves).first(is_whole ? run.moves.size() : steps)),
          .loop_start = is_whole ? run.loop_start : std::nullopt};
}

absl::StatusOr<std::vector<Finding>> RunPlayer::FindingsOf(const PlayedRun& run,
                                                           int steps) {
  CQ_ASSIGN_OR_RETURN(Replayed replayed,
                      Replay(model_, system_->Folded(TraceOf(run, steps)),
                             Snapshots::kForHangsOnly));
  std::vector<Finding> findings;
  for (PropertyResult& property : replayed.result.properties) {
    std::ranges::move(property.findings, std::back_inserter(findings));
  }
  return findings;
}

}  // namespace cq
