// A result as text: the verdict table, each cause on a line, what the verdict
// rests on, and the shortest trace in full. The parts serve other reports too.

#ifndef CQCHECK_REPORTS_TEXT_RESULT_TEXT_H_
#define CQCHECK_REPORTS_TEXT_RESULT_TEXT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "core/result.h"
#include "reports/text/page.h"

namespace cq {

inline constexpr char kBoundsLabel[] = "Bounds";

void WriteResult(Page& page, const Result& result);

// The verdict of the whole run, as a sentence in lower case.
Cell Conclusion(const Result& result);
// Whether the property is violated, and only for causes that are known.
bool OnlyKnown(const PropertyResult& property);
// Whether the property's situation arose, or does not have to.
bool CountsAsExercised(const PropertyResult& property);

// The bounds of each search, and what else the verdict rests on. Any fact may
// be empty.
std::vector<Fact> BoundsOf(const Result& result);
// The assumptions granted that the vendor has not confirmed.
Fact UnconfirmedFact(const Description& description,
                     const std::vector<std::string>& without);
Fact NeverRanFact(const Result& result);
Fact SearchedFact(const Stats& stats);

// A property's verdict in a word, such as "holds" or "VIOLATED".
Cell VerdictCell(const PropertyResult& property);
// What stands beside it, such as "never exercised"; often nothing.
std::string VerdictRemark(const PropertyResult& property);
// A row of the verdict table in text. PropertySection is the same for HTML, and
// PropertyObject() in json.cc for JSON.
Row VerdictRow(const PropertyResult& property, const std::string& remark);

// "6 steps, proved shortest".
std::string LengthRemark(const Finding& finding);
// "0 to 255, as the state allows".
std::string RangeText(const Proof::Choice& choice);
// An advisory's worst count: "3" or "unbounded".
std::string CountText(int64_t count);

// A row for each property, then the verdict of the whole run.
void WriteVerdicts(Page& page, const Result& result);
// The verdict of the whole run alone, and why it is incomplete if it is.
void WriteConclusion(Page& page, const Result& result);
// The bounds, the features that are off, and the assumptions dropped.
void WriteBounds(Page& page, const Result& result);
void WriteUnconfirmed(Page& page, const Result& result);

// Every finding, in the order of the properties.
std::vector<const Finding*> FindingsOf(const Result& result);
// The shortest that fails the run; or else the shortest new advisory; or null.
const Finding* LeadingFinding(const Result& result);

}  // namespace cq

#endif  // CQCHECK_REPORTS_TEXT_RESULT_TEXT_H_
