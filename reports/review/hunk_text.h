// A hunk, quoted for a reply. It is for reading, and no longer applies: a long
// one is trimmed, and its code is moved left to fit the page.

#ifndef CQCHECK_REPORTS_REVIEW_HUNK_TEXT_H_
#define CQCHECK_REPORTS_REVIEW_HUNK_TEXT_H_

#include <string>
#include <string_view>

#include "core/diff.h"
#include "reports/text/page.h"

namespace cq {

// A line of source with spaces for its tabs, and no carriage return at its end.
std::string ExpandTabs(std::string_view line);

// Keeps the lines around `line`, which is numbered as in a DiffLine. A line
// that is still too wide is continued with a backslash, as in C.
void WriteHunk(Page& page, const Hunk& hunk, int line);

}  // namespace cq

#endif  // CQCHECK_REPORTS_REVIEW_HUNK_TEXT_H_
