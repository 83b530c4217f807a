// What a check and a proof have in common: the search runs level by level, and
// each new cause that it sights is replayed and kept.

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

// Gives the steps that show a sighting.
using StepFinder = absl::FunctionRef<absl::StatusOr<std::vector<Step>>(
    const SearchDetection&)>;

// Stopping early, as StopAt asks, is a limit. With a checkpoint it starts from
// there, and saves now and then, and when it ends or reaches a limit.
absl::Status VisitEveryState(Traversal& traversal, Verdicts& verdicts,
                             StepFinder steps_of,
                             Checkpoint* checkpoint = nullptr);

// A search gave up because its expanders are outdated. The verdicts are still
// good, for a new search to add to.
inline absl::Status Outdated() {
  return absl::AbortedError("the search is outdated");
}
inline bool IsOutdated(const absl::Status& status) {
  return status == Outdated();
}

Stats StatsOf(const Traversal& traversal, absl::Time start);

}  // namespace cq

#endif  // CQCHECK_CHECKER_VISIT_H_
