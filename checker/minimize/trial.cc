#include "checker/minimize/trial.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "checker/replay/replay.h"
#include "checker/stepping/naming.h"
#include "support/status_macros.h"

namespace cq {
namespace {

constexpr int kSettleSteps = 20'000;

}  // namespace

std::string FaultKey(const absl::Status& fault) {
  std::string key;
  for (const char letter : fault.message()) {
    if (!key.ends_with('=') || !absl::ascii_isdigit(letter)) {
      key += letter;
    }
  }
  return key;
}

absl::StatusOr<std::unique_ptr<Trial>> Trial::Create(const Model& model,
                                                     const Settings& settings,
                                                     ShrinkTarget target,
                                                     size_t steps) {
  std::unique_ptr<Trial> trial(new Trial());
  CQ_ASSIGN_OR_RETURN(
      trial->system_,
      model.Instantiate(Profile::kWide, settings, Purpose::kCheck));
  // Only the pages that runs reach are ever touched.
  const size_t words = (2 * steps + kSettleSteps) * (kMaxPicks + 1);
  trial->log_ = std::make_unique_for_overwrite<uint32_t[]>(words);
  CQ_ASSIGN_OR_RETURN(
      trial->player_,
      Player::Create(*trial->system_, {trial->log_.get(), words}));
  trial->player_->set_observed_steps(target.observe_always ? Player::kAlways
                                                           : kObservedSteps);
  trial->duties_ = LivenessDuties(trial->system_->description(), &target.cause);
  trial->model_ = &model;
  trial->target_ = std::move(target);
  return trial;
}

Candidate Trial::Taken(int steps, int loop_length) const {
  Candidate taken{player_->Log(), loop_length};
  taken.moves.resize(steps);
  return taken;
}

std::optional<Candidate> Trial::TakenIfSameHang(const Hang& hang) {
  Candidate taken = Taken(hang.steps, hang.steps - hang.loop_start);
  const Cause& cause = target_.cause;
  if (cause == ClauseOf(cause)) {
    return taken;
  }
  Trace trace{.expect = cause.property, .cause = CauseText(cause)};
  Name(taken, trace);
  const absl::StatusOr<Replayed> replayed =
      Replay(*model_, trace, Snapshots::kForHangsOnly);
  const Finding* const finding =
      replayed.ok() ? ExpectedFinding(replayed->result, trace) : nullptr;
  return finding != nullptr && finding->cause == cause
             ? std::optional(std::move(taken))
             : std::nullopt;
}

std::optional<Candidate> Trial::Try(const Candidate& candidate) {
  if (!target_.fault.empty()) {
    return TryFault(candidate.moves);
  }
  return seeks_hang() ? TryHang(candidate) : TryCause(candidate.moves);
}

std::optional<Candidate> Trial::Try(const Trace& trace) {
  const std::span steps(trace.steps);
  const size_t loop_start = trace.loop_start.value_or(steps.size());
  int before_loop = Player::kAlways;
  // Whether a fault here is the target is for the next Try() to say.
  Moves moves = Play([&](Player& player) {
    TakeSteps(player, steps.first(loop_start));
    before_loop = player.steps();
    TakeSteps(player, steps.subspan(loop_start));
  });
  return Try(
      Candidate{std::move(moves), std::max(0, player_->steps() - before_loop)});
}

Moves Trial::Play(absl::FunctionRef<void(Player&)> steps) {
  player_->Play([&] { steps(*player_); }).IgnoreError();
  return player_->Log();
}

std::optional<Candidate> Trial::TryCause(const Moves& moves) {
  const std::vector<Player::Detection>& detections = player_->detections();
  std::optional<int> shown_after;
  size_t examined = 0;
  const auto shown = [&] {
    for (; examined < detections.size() && !shown_after; ++examined) {
      if (player_->stepper().CauseAt(detections[examined].cause) ==
          target_.cause) {
        shown_after = detections[examined].steps;
        cause_is_in_state_ = detections[examined].in_state;
      }
    }
    return shown_after.has_value();
  };
  const absl::Status status = player_->Play([&] {
    for (size_t i = 0; i < moves.size() && !shown(); ++i) {
      player_->Take(moves[i]);
    }
  });
  return status.ok() && shown() ? std::optional(Taken(*shown_after))
                                : std::nullopt;
}

std::optional<Candidate> Trial::TryFault(const Moves& moves) {
  const absl::Status status = player_->Play([&] {
    player_->TakeAll(moves);
    if (!player_->ended()) {
      player_->stepper().Fingerprint();
    }
  });
  return FaultKey(status) == target_.fault
             ? std::optional(Candidate{player_->Log()})
             : std::nullopt;
}

std::optional<Candidate> Trial::TryHang(const Candidate& candidate) {
  const std::span moves(candidate.moves);
  std::optional<Hang> hang;
  const absl::Status status = player_->Play([&] {
    player_->TakeAll(moves.first(candidate.loop_start()));
    hang = JudgeLoop(*player_, duties_, moves.last(candidate.loop_length));
  });
  return status.ok() && hang ? TakenIfSameHang(*hang) : std::nullopt;
}

std::optional<Candidate> Trial::TrySettling(const Candidate& candidate,
                                            bool whole) {
  std::optional<Hang> hang;
  int given = 0;
  const absl::Status status = player_->Play([&] {
    player_->TakeAll(candidate.moves);
    given = player_->steps();
    hang = Settle(*player_, duties_, kSettleSteps, /*seed=*/0);
  });
  std::optional<Candidate> taken =
      status.ok() && hang ? TakenIfSameHang(*hang) : std::nullopt;
  if (taken && !whole) {
    taken->moves.resize(given);
    taken->loop_length = 0;
  }
  return taken;
}

void Trial::Name(const Candidate& candidate, Trace& trace) {
  trace.settings = system_->configuration().settings;
  trace.steps = NameMoves(*player_, candidate.moves);
  trace.loop_start =
      seeks_hang() ? std::optional(candidate.loop_start()) : std::nullopt;
}

}  // namespace cq
