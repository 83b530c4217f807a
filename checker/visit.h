// What a check and a proof have in common: the search runs level by level, and
// each new cause that it sights is replayed and kept.

#ifndef CQCHECK_CHECKER_VISIT_H_
#define CQCHECK_CHECKER_VISIT_H_

#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "checker/search/search.h"
#include "checker/verdicts.h"
#include "core/result.h"

namespace cq {

// Gives the steps that show a sighting.
using StepFinder = absl::FunctionRef<absl::StatusOr<std::vector<Step>>(
    const Search::Sighting&)>;

// Stopping early, as StopAt asks, is a limit.
absl::Status VisitEveryState(Search& search, Verdicts& verdicts,
                             StepFinder steps_of);

Stats StatsOf(const Search& search, absl::Time start);

}  // namespace cq

#endif  // CQCHECK_CHECKER_VISIT_H_
