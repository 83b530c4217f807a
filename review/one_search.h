// One search as a review makes it, and the changed lines that it runs.

#ifndef CQCHECK_REVIEW_ONE_SEARCH_H_
#define CQCHECK_REVIEW_ONE_SEARCH_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/check.h"
#include "core/result.h"
#include "review/harness.h"

namespace cq {

// Every cause counts as known, since whether it is new is judged apart. A fatal
// one then ends only its own runs. Findings have no stories. It is
// DeadlineExceeded if the time is up before it begins.
absl::StatusOr<Result> SearchForReview(const Model& model,
                                       const Settings& settings,
                                       CheckOptions options);

// Whether a limit of time or memory ended it, and not one on its states.
bool WasCutShort(const Result& result, const CheckOptions& options);

// For a search of this size. It is rough, and only puts searches in order.
double ExpectedSeconds(const Stats& stats);

// Those that a model of the harness has marks for, in files that it compiles.
absl::StatusOr<std::vector<SourceLocation>> ChangedLines(
    const Model& model, const Harness& harness);

std::vector<SourceLocation> ReachedLines(const Result& result);
absl::StatusOr<std::vector<SourceLocation>> ReachedLines(const System& system);

}  // namespace cq

#endif  // CQCHECK_REVIEW_ONE_SEARCH_H_
