// The parts of a reply that a Document holds too.

#ifndef CQCHECK_REPORTS_REVIEW_REVIEW_TEXT_H_
#define CQCHECK_REPORTS_REVIEW_REVIEW_TEXT_H_

#include "core/review.h"
#include "reports/text/page.h"

namespace cq {

// An introduced cause: its rule, trace, notes, assumptions and commands.
void WriteIntroduced(Page& page, const Review& review,
                     const ReviewedCause& cause);

// The rule, trace and notes alone, for one that the series fixes or leaves.
void WriteCauseAndTrace(Page& page, const ReviewedCause& cause);

}  // namespace cq

#endif  // CQCHECK_REPORTS_REVIEW_REVIEW_TEXT_H_
