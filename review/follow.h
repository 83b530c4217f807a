// Tries a trace on another revision. A patch adds, removes and renames the
// points at which threads switch, so the steps seldom fit as they stand. The
// threads keep their order and their choices, and each turn ends where the
// functions that it has gone through are most like those of the original.

#ifndef CQCHECK_REVIEW_FOLLOW_H_
#define CQCHECK_REVIEW_FOLLOW_H_

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "review/run_player.h"
#include "review/scenario.h"

namespace cq {

// Calls `accept` on candidate runs, the closest first, until it returns true.
// Returns whether it did.
absl::StatusOr<bool> FollowScenario(
    const Scenario& scenario, RunPlayer& target,
    absl::FunctionRef<absl::StatusOr<bool>(const PlayedRun&)> accept);

}  // namespace cq

#endif  // CQCHECK_REVIEW_FOLLOW_H_
