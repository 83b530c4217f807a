// What `assumptions` prints: what each property asks of the device, and then
// those guarantees in words.

#ifndef CQCHECK_REPORTS_TEXT_ASSUMPTION_TEXT_H_
#define CQCHECK_REPORTS_TEXT_ASSUMPTION_TEXT_H_

#include "core/analysis.h"
#include "reports/text/page.h"

namespace cq {

void WriteAssumptionNeeds(Page& page, const AssumptionNeeds& analysis);

// What a property asks of the device: "holds given A, B".
Cell AnswerCell(const AssumptionNeeds& analysis,
                const PropertyResult& property);

}  // namespace cq

#endif  // CQCHECK_REPORTS_TEXT_ASSUMPTION_TEXT_H_
