// What `assumptions` prints: what each property asks of the device, and then
// those guarantees in words.

#ifndef CQCHECK_REPORTS_RELIANCE_TEXT_H_
#define CQCHECK_REPORTS_RELIANCE_TEXT_H_

#include "core/analysis.h"
#include "reports/page.h"

namespace cq {

void WriteReliance(Page& page, const Reliance& reliance);

// What a property asks of the device: "holds given A, B".
Cell AnswerCell(const Reliance& reliance, const PropertyResult& property);

}  // namespace cq

#endif  // CQCHECK_REPORTS_RELIANCE_TEXT_H_
