// Checks harnesses before and after a series, and says what the series does to
// them. docs/review.md is the manual. The caller must have no other threads.
//
//   CQ_ASSIGN_OR_RETURN(auto harnesses, LoadHarnesses(change, {}));
//   CQ_ASSIGN_OR_RETURN(Review review, RunReview(change, harnesses, options));

#ifndef CQCHECK_REVIEW_REVIEWER_H_
#define CQCHECK_REVIEW_REVIEWER_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/check.h"
#include "core/review.h"
#include "kernel/change.h"
#include "review/cause_lists.h"
#include "review/harness.h"

namespace cq {

struct ReviewOptions {
  // Only the limits, properties, reductions and `stop_at` are used.
  // `limits.threads` is the number of worker processes.
  CheckOptions check;
  uint64_t seed = 0;
  std::filesystem::path cache;  // Empty for none.

  // All four callbacks must be set.
  CauseListener on_cause;
  // Called with an error in one harness. The rest of the review goes on.
  std::function<void(const absl::Status&)> on_error;
  // Called several times a second.
  std::function<void(const std::string& text)> on_progress;
  // Called with the results so far, at the start and when a cause is
  // introduced.
  std::function<void(Review)> on_interim;
};

// The caller fills in the fields of Review that repeat the command line.
absl::StatusOr<Review> RunReview(kernel::Change& change,
                                 const std::vector<Harness>& harnesses,
                                 ReviewOptions options);

}  // namespace cq

#endif  // CQCHECK_REVIEW_REVIEWER_H_
