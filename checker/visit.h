// The loop that a check and a proof share: the search runs level by level, and
// each new cause that it detects is replayed and kept.

#ifndef CQCHECK_CHECKER_VISIT_H_
#define CQCHECK_CHECKER_VISIT_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "checker/checkpoint/checkpoint.h"
#include "checker/traversal.h"
#include "checker/verdicts.h"
#include "core/result.h"

namespace cq {

// Returns the steps that lead to a detection.
using StepFinder = absl::FunctionRef<absl::StatusOr<std::vector<Step>>(
    const SearchDetection&)>;

// Stopping early, as StopAt asks, counts as a limit. Given a checkpoint, this
// resumes from it, and saves periodically, at the end and at a limit.
absl::Status VisitEveryState(Traversal& traversal, Verdicts& verdicts,
                             StepFinder steps_of,
                             Checkpoint* checkpoint = nullptr);

// The status of a search that must start again (restart.h). Its findings are
// still valid, and the next search adds to them.
inline absl::Status Outdated() {
  return absl::AbortedError("the search is outdated");
}
inline bool IsOutdated(const absl::Status& status) {
  return status == Outdated();
}

Stats StatsOf(const Traversal& traversal, absl::Time start);

}  // namespace cq

#endif  // CQCHECK_CHECKER_VISIT_H_
