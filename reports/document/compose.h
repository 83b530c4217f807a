// From each command's outcome to a Document. ReportOf() adds the printed text,
// and the session adds the command and the exit code.

#ifndef CQCHECK_REPORTS_DOCUMENT_COMPOSE_H_
#define CQCHECK_REPORTS_DOCUMENT_COMPOSE_H_

#include <vector>

#include "core/analysis.h"
#include "core/result.h"
#include "reports/document/document.h"

namespace cq {

// A longer trace is drawn from this many steps before its end.
inline constexpr int kMostDiagramSteps = 1000;

Document Compose(const Result& result);
// Several runs of a job that has not finished.
Document Compose(const std::vector<Result>& results);
Document Compose(const Comparison& comparison);
Document Compose(const AssumptionNeeds& analysis);
Document Compose(const std::vector<Regression>& regressions);
// A replay, in which `narrated` ran.
Document Compose(const Result& result, const NarratedTrace& narrated);

}  // namespace cq

#endif  // CQCHECK_REPORTS_DOCUMENT_COMPOSE_H_
