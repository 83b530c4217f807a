// Ties an introduced cause to the series: the patch that brings it in, the
// changed lines that its trace runs, and the source around its steps.

#ifndef CQCHECK_REVIEW_BLAME_H_
#define CQCHECK_REVIEW_BLAME_H_

#include "core/review.h"
#include "kernel/change.h"
#include "review/harness.h"

namespace cq {

// Sets the cause's `patch` and `lines`. Either stays empty if it cannot be
// worked out, since the cause is valid without it.
void Blame(kernel::Change& change, const Harness& harness,
           ReviewedCause& cause);

// Sets Review::source.
void QuoteSource(const kernel::Change& change, Review& review);

}  // namespace cq

#endif  // CQCHECK_REVIEW_BLAME_H_
