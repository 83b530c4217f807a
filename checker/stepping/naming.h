// Converts between moves and named steps. A choice's name and values are known
// only while its action runs, so both directions play the run.

#ifndef CQCHECK_CHECKER_STEPPING_NAMING_H_
#define CQCHECK_CHECKER_STEPPING_NAMING_H_

#include <functional>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "checker/stepping/moves.h"
#include "checker/stepping/player.h"
#include "core/description.h"
#include "core/trace.h"

namespace cq {

// The action's name and indices, with no choices yet.
Step StepOfAction(const ActionInfo& action);

// The action that `step` names, or -1. An index that is left out is 0.
int ActionOfStep(const std::vector<ActionInfo>& actions, const Step& step);

// Called before a step runs and again after each choice, with the step's index.
using StepHook = std::function<void(size_t index, const Step& step)>;

// The steps that `moves` take, up to and including one in which the model
// faults. Use `hook` if that fault may end the process.
std::vector<Step> NameMoves(Player& player, std::span<const Move> moves,
                            const StepHook& hook = nullptr);

// Inside Player::Play(): takes what it can of `steps`, which may come from
// another configuration or an older model, and skips the rest.
void TakeSteps(Player& player, std::span<const Step> steps);

}  // namespace cq

#endif  // CQCHECK_CHECKER_STEPPING_NAMING_H_
