// Makes the default searches of kernel code side by side, each in a process of
// a WorkerPool. Most are too small to keep many cores busy by themselves.

#ifndef CQCHECK_CHECKER_SEARCHES_SIDE_BY_SIDE_H_
#define CQCHECK_CHECKER_SEARCHES_SIDE_BY_SIDE_H_

#include <deque>

#include "absl/status/statusor.h"
#include "checker/check.h"
#include "core/configuration.h"
#include "core/result.h"
#include "core/system.h"

namespace cq {

// The results are in the order of the plan, and end with the first error. There
// are none if the searches had better be made one after another.
absl::StatusOr<std::deque<absl::StatusOr<Result>>> MakeSideBySide(
    const Model& model, const Settings& settings, const CheckOptions& options);

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCHES_SIDE_BY_SIDE_H_
