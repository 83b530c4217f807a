#include "reports/text/replay_text.h"

#include <algorithm>
#include <array>
#include <map>

#include "absl/strings/str_cat.h"
#include "reports/text/cause_text.h"
#include "reports/text/result_text.h"
#include "reports/text/trace_text.h"

namespace cq {
namespace {

void WriteBlocked(Page& page, const Trace& trace, size_t index,
                  const std::vector<Step>& enabled) {
  const Step& step = trace.steps[index];
  page.Gap();
  page.Paragraph(
      absl::StrCat("Step ", index + 1,
                   step.line > 0 ? absl::StrCat(" (line ", step.line, ")") : "",
                   " is not enabled: ", StepText(step)),
      0, 2, Tone::kDoubtful);
  page.Line(enabled.empty() ? "No step is enabled." : "These steps are:");
  for (const Step& other : enabled) {
    page.Paragraph(StepText(other), 2, 6);
  }
}

// All the steps that ran, under every setting that they ran with. It expects
// what `given` does, if that was found.
Trace TraceDrawn(const std::vector<const Finding*>& findings,
                 const Trace& given, const NarratedTrace& narrated,
                 std::optional<int> loop_start) {
  const auto expected = std::ranges::find_if(findings, [&](const auto* found) {
    return found->cause.property == given.expect &&
           (given.cause.empty() || given.cause == CauseText(found->cause));
  });
  Trace trace = (expected == findings.end() ? findings[0] : *expected)->trace;
  trace.steps = StepsOf(narrated);
  trace.loop_start = loop_start;
  return trace;
}

const char* MinimalityClaim(const Finding& finding) {
  if (finding.minimality == Minimality::kShortest) {
    return finding.trace.loop_start
               ? "It is proved that no shorter run within the bounds below "
                 "ends stuck with this cause."
               : "It is proved shortest within the bounds below.";
  }
  return finding.minimality == Minimality::kIrreducible
             ? "No single step can be removed, but it is not proved shortest."
             : "Minimising was cut short.";
}

}  // namespace

void WriteReplay(Page& page, const Result& result, const Trace& trace,
                 const NarratedTrace& narrated,
                 const std::vector<Step>& enabled, Attach attach) {
  WriteVerdicts(page, result);
  WriteCauses(page, result);
  page.Gap();
  WriteBounds(page, result);

  const std::vector<const Finding*> findings = FindingsOf(result);
  // A loop is drawn only once it has been shown to be one.
  const bool hangs = std::ranges::any_of(findings, [](const Finding* finding) {
    return finding->trace.loop_start.has_value();
  });
  const bool loops = trace.loop_start && result.incomplete.empty() &&
                     narrated.steps.size() == trace.steps.size() &&
                     *trace.loop_start < std::ssize(trace.steps);
  std::optional<int> loop_start;
  if (loops || hangs) {
    loop_start = loops ? *trace.loop_start : std::ssize(narrated.steps);
  }
  page.Gap();
  WriteNarratedTrace(page, narrated, loop_start, findings);
  page.Gap();
  for (const Finding* finding : findings) {
    WriteBrokenRule(page, result, *finding);
  }
  if (!findings.empty()) {
    WriteReproduction(page, result,
                      TraceDrawn(findings, trace, narrated, loop_start),
                      attach);
  } else if (attach == Attach::kFiles) {
    WriteReproduction(page, result, trace, attach);
  }
  if (narrated.steps.size() < trace.steps.size() &&
      !result.incomplete.empty()) {
    WriteBlocked(page, trace, narrated.steps.size(), enabled);
  }
}

void WriteMinimized(Page& page, const Result& result, size_t original_steps) {
  for (const Finding* finding : FindingsOf(result)) {
    page.Paragraph(absl::StrCat(
        Subject(result), ": from ", Counted(original_steps, "step"), " to ",
        finding->trace.steps.size(), ". ", MinimalityClaim(*finding)));
    WriteCauses(page, result);
    page.Gap();
    WriteBounds(page, result);
    WriteFinding(page, result, *finding);
  }
}

Cell OutcomeCell(Regression::Outcome outcome) {
  const std::array<Cell, 4> cells = {{{"passed", Tone::kGood},
                                      {"inconclusive", Tone::kDoubtful},
                                      {"FAILED", Tone::kBad},
                                      {"ERROR", Tone::kBad}}};
  return cells[static_cast<int>(outcome)];
}

void WriteRegressions(Page& page, const std::vector<Regression>& regressions) {
  std::map<Regression::Outcome, int> counts;
  for (const Regression& regression : regressions) {
    ++counts[regression.outcome];
    const Cell cell = OutcomeCell(regression.outcome);
    page.Line(absl::StrCat(cell.text, " ", ShellQuote(regression.path), ": ",
                           regression.detail),
              cell.tone);
  }
  std::vector<std::string> totals;
  totals.reserve(counts.size());
  for (const auto& [outcome, count] : counts) {
    totals.push_back(absl::StrCat(count, " ", OutcomeCell(outcome).text));
  }
  page.Gap();
  page.List(Counted(regressions.size(), "trace"), totals);
}

}  // namespace cq
