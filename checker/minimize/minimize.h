// The shortest, plainest trace with the same cause. Edits and smaller
// parameters come first; then the exhaustive search, which either finds a
// shorter trace or proves that there is none within the trace's bounds.
//
//   CQ_ASSIGN_OR_RETURN(Result result, Minimize(model, trace, {}));

#ifndef CQCHECK_CHECKER_MINIMIZE_MINIMIZE_H_
#define CQCHECK_CHECKER_MINIMIZE_MINIMIZE_H_

#include <functional>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "checker/search/limits.h"
#include "core/result.h"
#include "core/system.h"
#include "core/trace.h"

namespace cq {

struct MinimizeOptions {
  Limits limits;
  // How much of the time the exhaustive search may take.
  absl::Duration search_time = absl::InfiniteDuration();
};

// The result has one finding: what `trace` expects or, if it expects nothing,
// the first violation that it shows. Errors are those of Confirm().
absl::StatusOr<Result> Minimize(const Model& model, Trace trace,
                                const MinimizeOptions& options);

// The exhaustive half, for findings that have been through Shrink(). Those with
// the same bounds share a search. Each improvement goes to `on_better`.
absl::Status SearchForShortest(
    const Model& model, std::vector<Finding>& findings, const Limits& limits,
    const std::function<void(const Finding&)>& on_better = nullptr);

}  // namespace cq

#endif  // CQCHECK_CHECKER_MINIMIZE_MINIMIZE_H_
