// What `compare` prints: a table of properties and causes against revisions,
// what each revision changed, and the causes in words.

#ifndef CQCHECK_REPORTS_COMPARISON_TEXT_H_
#define CQCHECK_REPORTS_COMPARISON_TEXT_H_

#include "core/analysis.h"
#include "reports/page.h"

namespace cq {

void WriteComparison(Page& page, const Comparison& comparison);

}  // namespace cq

#endif  // CQCHECK_REPORTS_COMPARISON_TEXT_H_
