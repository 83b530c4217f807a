#include "fuzz/runs/fuzz_target.h"

#include <algorithm>

#include "support/status_macros.h"

namespace cq {

absl::StatusOr<FuzzTarget> FuzzTarget::Create(const System& system,
                                              std::span<uint32_t> log) {
  FuzzTarget target;
  log = system.description().has_long_runs
            ? log
            : log.first(std::min(log.size(), kLogWords));
  CQ_ASSIGN_OR_RETURN(target.player, Player::Create(system, log));
  target.player->set_observed_steps(kObservedSteps);
  target.features = std::make_unique<Features>(*target.player);
  target.naming_log.resize(std::max(log.size(), kLogWords));
  CQ_ASSIGN_OR_RETURN(target.namer, Player::Create(system, target.naming_log));
  return target;
}

Trace FuzzTarget::TraceOf(const std::string& model, const Moves& moves,
                          const StepHook& hook) const {
  // A fatal invariant that the player passed over must not cut the names short,
  // but one that ends the process has to be met where Replay() will meet it.
  namer->set_observed_steps(hook ? Player::kAlways : 0);
  return {.model = model,
          .settings = namer->system().configuration().settings,
          .steps = NameMoves(*namer, moves, hook)};
}

std::vector<const System*> SystemsOf(std::span<const FuzzTarget> targets) {
  std::vector<const System*> systems;
  for (const FuzzTarget& target : targets) {
    systems.push_back(&target.player->system());
  }
  return systems;
}

}  // namespace cq
