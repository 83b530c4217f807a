// The commands that reproduce a cause which a series introduces.

#ifndef CQCHECK_REPORTS_REVIEW_REVIEW_COMMANDS_H_
#define CQCHECK_REPORTS_REVIEW_REVIEW_COMMANDS_H_

#include "core/review.h"
#include "reports/text/page.h"

namespace cq {

// One search that finds it again, for a reader who has only the series; and the
// replay of its saved trace.
void WriteReviewCommands(Page& page, const Review& review,
                         const ReviewedCause& cause);

}  // namespace cq

#endif  // CQCHECK_REPORTS_REVIEW_REVIEW_COMMANDS_H_
