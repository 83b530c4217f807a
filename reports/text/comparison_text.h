// What `compare` prints: a table of properties and causes against revisions,
// what each revision changed, and the causes in words.

#ifndef CQCHECK_REPORTS_TEXT_COMPARISON_TEXT_H_
#define CQCHECK_REPORTS_TEXT_COMPARISON_TEXT_H_

#include "core/analysis.h"
#include "reports/text/page.h"

namespace cq {

void WriteComparison(Page& page, const Comparison& comparison);

// A property's cell in the table; `property` is null if the model lacks it.
Cell ComparedCell(const PropertyResult* property);

// Whether two runs decided the same properties in full.
bool Comparable(const Result& before, const Result& after);

}  // namespace cq

#endif  // CQCHECK_REPORTS_TEXT_COMPARISON_TEXT_H_
