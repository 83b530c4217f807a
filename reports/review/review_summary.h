// A review's verdict in words, and what it rests on, for every format.

#ifndef CQCHECK_REPORTS_REVIEW_REVIEW_SUMMARY_H_
#define CQCHECK_REPORTS_REVIEW_REVIEW_SUMMARY_H_

#include <string>
#include <vector>

#include "core/review.h"
#include "reports/text/page.h"

namespace cq {

// A sentence or two, starting in lower case.
Cell Conclusion(const Review& review);

// What the review left unchecked, as phrases.
std::vector<std::string> GapsOf(const Review& review);

std::vector<SourceLocation> LinesWith(const Review& review,
                                      LineCoverage coverage);

// How many changed lines ran, which did not, and the files that no harness
// compiles. Any fact may be empty.
std::vector<Fact> CoverageOf(const Review& review);

// "8 searches, 1,234 states".
std::string EffortText(const Result& result);

}  // namespace cq

#endif  // CQCHECK_REPORTS_REVIEW_REVIEW_SUMMARY_H_
