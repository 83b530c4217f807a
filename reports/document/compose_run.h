// The part of a Document that describes one run.

#ifndef CQCHECK_REPORTS_DOCUMENT_COMPOSE_RUN_H_
#define CQCHECK_REPORTS_DOCUMENT_COMPOSE_RUN_H_

#include <string>
#include <vector>

#include "core/result.h"
#include "reports/document/document.h"

namespace cq {

// Appends a section, with an entry for each property and a diagram for each
// finding, in their order.
RunSection& AddRun(Document& document, const std::string& label,
                   const Result& result);

// Appends to the last section a diagram of all of `narrated`, which was
// replayed.
void AddWholeRun(Document& document, const Result& result,
                 const NarratedTrace& narrated);

// The steps and states alone.
Diagram DiagramOf(const NarratedTrace& narrated);
// The steps, states, cause and ending, but no id and no text.
Diagram BareDiagramOf(const Finding& finding);

SourceLink SourceLinkOf(const SourceLocation& location);
std::vector<Fact> FactsOf(const Result& result);
std::vector<AssumptionRow> AssumptionRowsOf(const Result& result);

}  // namespace cq

#endif  // CQCHECK_REPORTS_DOCUMENT_COMPOSE_RUN_H_
