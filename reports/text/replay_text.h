// What `replay`, `replay --regress` and `minimize` print.

#ifndef CQCHECK_REPORTS_TEXT_REPLAY_TEXT_H_
#define CQCHECK_REPORTS_TEXT_REPLAY_TEXT_H_

#include <vector>

#include "core/analysis.h"
#include "core/result.h"
#include "core/trace.h"
#include "reports/text/page.h"
#include "reports/text/reproducer.h"

namespace cq {

// The verdicts, then `narrated`, which is as much of `trace` as ran, then the
// rules that it broke. `enabled` is what could have run in place of the next
// step.
void WriteReplay(Page& page, const Result& result, const Trace& trace,
                 const NarratedTrace& narrated,
                 const std::vector<Step>& enabled, Attach attach);

void WriteMinimized(Page& page, const Result& result, size_t original_steps);

void WriteRegressions(Page& page, const std::vector<Regression>& regressions);

// "passed", "FAILED".
Cell OutcomeCell(Regression::Outcome outcome);

}  // namespace cq

#endif  // CQCHECK_REPORTS_TEXT_REPLAY_TEXT_H_
