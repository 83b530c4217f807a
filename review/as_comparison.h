// A review as `compare` shows it: the base and the patched code as two columns.

#ifndef CQCHECK_REVIEW_AS_COMPARISON_H_
#define CQCHECK_REVIEW_AS_COMPARISON_H_

#include "core/analysis.h"
#include "core/review.h"

namespace cq {

// `review` must have exactly one harness.
Comparison AsComparison(Review review);

}  // namespace cq

#endif  // CQCHECK_REVIEW_AS_COMPARISON_H_
