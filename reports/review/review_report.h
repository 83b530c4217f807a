// A review as a reply for a mailing list, as JSON, and as a Document.

#ifndef CQCHECK_REPORTS_REVIEW_REVIEW_REPORT_H_
#define CQCHECK_REPORTS_REVIEW_REVIEW_REPORT_H_

#include <string>

#include "core/review.h"
#include "reports/document/document.h"
#include "reports/text/page.h"

namespace cq {

void WriteReview(Page& page, const Review& review);
std::string ReviewJson(const Review& review);
Document Compose(const Review& review);

}  // namespace cq

#endif  // CQCHECK_REPORTS_REVIEW_REVIEW_REPORT_H_
