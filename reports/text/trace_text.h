// A run drawn for a commit message: plain ASCII, at most 72 columns.
//
//       consumer        device
//    1  post_send opcode=REG_MR signaled=true
//         - takes slot 0
//    2  |               execute
//
// Each actor's steps start in its own column and may run across the columns to
// their right, so that long steps stay whole however many actors there are.

#ifndef CQCHECK_REPORTS_TEXT_TRACE_TEXT_H_
#define CQCHECK_REPORTS_TEXT_TRACE_TEXT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/result.h"
#include "reports/text/page.h"
#include "reports/text/reproducer.h"

namespace cq {

// The actors that take a step in `narrated`, in the model's order.
std::vector<std::string> ActorsOf(const NarratedTrace& narrated);

std::vector<Step> StepsOf(const NarratedTrace& narrated);

// Draws the steps, and marks where each of `findings` shows. `loop_start` is as
// in a Trace.
void WriteNarratedTrace(Page& page, const NarratedTrace& narrated,
                        std::optional<int> loop_start,
                        const std::vector<const Finding*>& findings);

// Draws some lines of a log, numbered by `lines`. The last breaks `property`.
void WriteExcerpt(Page& page, const NarratedTrace& narrated,
                  const std::vector<uint64_t>& lines,
                  const std::string& property);

// The rule that a finding of `result` breaks, and its cause.
void WriteBrokenRule(Page& page, const Result& result, const Finding& finding);

// The assumptions that `trace` drops, and the command that replays it.
void WriteReproduction(Page& page, const Result& result, const Trace& trace,
                       Attach attach = Attach::kNothing);

// "mana v5 breaks in-order in 5 steps:".
void WriteTitle(Page& page, const Finding& finding);

// The title, the steps, the broken rule and the command.
void WriteFinding(Page& page, const Result& result, const Finding& finding);

// "mana v5".
std::string Subject(const Result& result);

// "needs a and b dropped", or "shows with just a dropped". Empty if the finding
// does not say.
std::string NeededDropsText(const Finding& finding);

}  // namespace cq

#endif  // CQCHECK_REPORTS_TEXT_TRACE_TEXT_H_
