// Lists of causes, within the page's columns. What is likely to be one bug has
// one bullet:
//
//   * fenced-order: a fenced request is retired before what it waits
//       for, in handle_error_cqe
//     in-order: a completion skips one that is owed, in
//       handle_error_cqe; 6 steps, one trace for all
//       cqcheck-out/mana-v5-445e9f4037/in-order-436bbb.trace

#ifndef CQCHECK_REPORTS_TEXT_CAUSE_TEXT_H_
#define CQCHECK_REPORTS_TEXT_CAUSE_TEXT_H_

#include <string>

#include "core/result.h"
#include "reports/text/page.h"

namespace cq {

// Causes that share a trace are together, and so are hangs that differ only in
// the action that they come after.
void WriteCauses(Page& page, const Result& result);

void WriteCauseEntry(Page& page, const std::string& label,
                     const Finding& finding);

// The same for anything else that has a trace. An empty `path` is "not saved".
void WriteTraceEntry(Page& page, const std::string& text,
                     const std::string& path);

}  // namespace cq

#endif  // CQCHECK_REPORTS_TEXT_CAUSE_TEXT_H_
