// What a result says of real code: what ran, and where it races.

#ifndef CQCHECK_REPORTS_TEXT_CODE_TEXT_H_
#define CQCHECK_REPORTS_TEXT_CODE_TEXT_H_

#include <string>
#include <vector>

#include "core/result.h"
#include "reports/document/document.h"
#include "reports/text/page.h"

namespace cq {

// "siw_qp.c:12".
std::string FileNameAndLine(const SourceLocation& place);

// Appends a fact for each file of the sorted `lines`. Neighbours read "3-5".
void AddLines(const std::string& label,
              const std::vector<SourceLocation>& lines,
              std::vector<Fact>& facts);

// Counts, and the changed lines that never ran. A model's result has none.
std::vector<Fact> CodeSummaryOf(const Result& result);

// The functions of each file, and the races.
std::vector<Fact> CodeDetailsOf(const Result& result);

void WriteRaces(Page& page, const Result& result);

}  // namespace cq

#endif  // CQCHECK_REPORTS_TEXT_CODE_TEXT_H_
