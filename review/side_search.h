// Runs a default search on one side of a series, in a worker process. New
// causes are reported as they are found. A bug can make a search endless, so a
// large one is ended once it has a cause that the other side lacks.

#ifndef CQCHECK_REVIEW_SIDE_SEARCH_H_
#define CQCHECK_REVIEW_SIDE_SEARCH_H_

#include <optional>

#include "absl/status/statusor.h"
#include "checker/check.h"
#include "review/harness.h"

namespace cq {

// `other` is the same search of the other side, if it has ended. Each new cause
// of the patched code goes to WorkerPool::SendNews() as a JudgedFinding.
absl::StatusOr<Result> SearchOneSide(const Harness& harness, SeriesSide side,
                                     const Settings& settings,
                                     CheckOptions options,
                                     const std::optional<Result>& other);

}  // namespace cq

#endif  // CQCHECK_REVIEW_SIDE_SEARCH_H_
