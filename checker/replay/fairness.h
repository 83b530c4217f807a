// Judges fairness for Replay(), in terms of named steps.

#ifndef CQCHECK_CHECKER_REPLAY_FAIRNESS_H_
#define CQCHECK_CHECKER_REPLAY_FAIRNESS_H_

#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "core/description.h"
#include "core/system.h"
#include "core/trace.h"

namespace cq {

// A step that a loop must take and does not, if there is one. `owed` are the
// fair steps that are enabled throughout it.
std::optional<Step> StarvedStep(const Description& description,
                                std::span<const Step> owed,
                                std::span<const Step> loop);

// Whether a fair run can stay in the runner's state for ever. If so, the steps
// that it repeats; none if no fair step at all changes the state.
absl::StatusOr<std::optional<std::vector<Step>>> IdleLoop(
    const Description& description, Runner& runner);

// `states` are those of a run, as the runner saved them, and `duty` hangs in
// the last. Returns the index of the last from which some fair run fulfils the
// duty. There is none if that is the last state, or if too many runs follow to
// tell.
std::optional<size_t> LastRecoverableState(Runner& runner,
                                           std::span<const std::string> states,
                                           int duty);

}  // namespace cq

#endif  // CQCHECK_CHECKER_REPLAY_FAIRNESS_H_
