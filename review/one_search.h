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

// Treats every cause as known, so that a fatal one ends only its own runs.
// Whether it is new is decided later. The findings' steps are not narrated.
// Returns DeadlineExceeded if the time is up before the search begins.
absl::StatusOr<Result> SearchForReview(const Model& model,
                                       const Settings& settings,
                                       CheckOptions options);

// Whether the search hit the limit on time or memory, rather than on states.
bool WasCutShort(const Result& result, const CheckOptions& options);

// A rough estimate, which serves only to put searches in order.
double ExpectedSeconds(const Stats& stats);

// The changed lines that `model` tracks, in files that the harness compiles.
absl::StatusOr<std::vector<SourceLocation>> ChangedLines(
    const Model& model, const Harness& harness);

std::vector<SourceLocation> ReachedLines(const Result& result);
absl::StatusOr<std::vector<SourceLocation>> ReachedLines(const System& system);

}  // namespace cq

#endif  // CQCHECK_REVIEW_ONE_SEARCH_H_
