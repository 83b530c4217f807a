// A review as a Document: a section for the series' coverage, then one for each
// harness, whose verdicts are about what the series changes.

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "reports/document/compose.h"
#include "reports/document/compose_run.h"
#include "reports/review/hunk_text.h"
#include "reports/review/review_causes.h"
#include "reports/review/review_report.h"
#include "reports/review/review_summary.h"
#include "reports/review/review_text.h"
#include "reports/text/result_text.h"

namespace cq {
namespace {

using Baseline = Diagram::Baseline;
using Outcome = PropertySection::Outcome;

std::string TraceId(Baseline baseline, size_t index) {
  constexpr std::array kNames = {"", "new-", "unchanged-", "fixed-"};
  return absl::StrCat(kNames[static_cast<int>(baseline)], index + 1);
}

// The lines of `review.source` that adjoin one which `diagram` names.
std::vector<SourceExcerpt> ExcerptsFor(const Review& review,
                                       const Diagram& diagram) {
  std::set<SourceLocation> named;
  if (!diagram.suspects.empty()) {
    named.insert({diagram.suspects[0].file, diagram.suspects[0].line});
  }
  for (const DiagramStep& step : diagram.steps) {
    named.insert({step.place.file, step.place.line});
  }
  std::vector<SourceExcerpt> excerpts;
  for (const auto& [file, lines] : review.source) {
    for (auto line = lines.begin(); line != lines.end();) {
      SourceExcerpt excerpt{.file = file, .first = line->first};
      bool is_named = false;
      for (int number = line->first;
           line != lines.end() && line->first == number; ++line, ++number) {
        excerpt.text.push_back(ExpandTabs(line->second));
        is_named |= named.contains({file, number});
        if (review.lines.contains({file, number})) {
          excerpt.changed.push_back(number);
        }
      }
      if (is_named) {
        excerpts.push_back(std::move(excerpt));
      }
    }
  }
  return excerpts;
}

Diagram ReviewedDiagram(const Review& review, const ReviewedCause& cause,
                        Baseline baseline) {
  Diagram diagram = BareDiagramOf(cause.finding());
  diagram.baseline = baseline;
  diagram.remarks = cause.notes;
  Page page;
  if (baseline == Baseline::kNew) {
    if (const std::optional<int> patch = PatchOf(review, cause)) {
      diagram.patch = PatchName(review, *patch);
    }
    std::ranges::transform(SuspectLines(review, cause),
                           std::back_inserter(diagram.suspects), SourceLinkOf);
    diagram.source = ExcerptsFor(review, diagram);
    WriteIntroduced(page, review, cause);
  } else {
    // States are most of a page's size, and these causes are not its subject.
    diagram.state.clear();
    for (DiagramStep& step : diagram.steps) {
      step.changes.clear();
    }
    WriteCauseAndTrace(page, cause);
  }
  diagram.text = PlainLines(page.text());
  return diagram;
}

// The verdict if the property has no causes. CountCause() then corrects it.
PropertySection SectionWithoutCauses(const PropertyResult& property,
                                     bool is_complete) {
  PropertySection section{.name = property.info.name,
                          .rule = property.info.rule};
  const bool judged = property.verdict == Verdict::kHolds ||
                      property.verdict == Verdict::kViolated;
  if (property.verdict == Verdict::kNotChecked) {
    section.outcome = Outcome::kSkipped;
    section.verdict = {"not-checked"};
  } else if (!is_complete) {
    section.verdict = {"inconclusive", Tone::kDoubtful};
  } else if (judged && CountsAsExercised(property)) {
    section.outcome = Outcome::kPassed;
    section.verdict = {"nothing new", Tone::kGood};
  } else {
    section.outcome = Outcome::kSkipped;
    section.verdict = {judged ? "never exercised" : "not judged",
                       Tone::kDoubtful};
  }
  return section;
}

void CountCause(const ReviewedCause& cause, Baseline baseline,
                PropertySection& section) {
  const Severity severity = SeverityOf(cause);
  if (baseline == Baseline::kNew && severity == Severity::kFails) {
    section.outcome = Outcome::kFailed;
    section.verdict = {"VIOLATED", Tone::kBad};
  } else if (baseline == Baseline::kAbsent ||
             section.outcome == Outcome::kFailed ||
             section.outcome == Outcome::kUndecided) {
    return;
  } else if (severity == Severity::kAdvisory) {
    section.outcome = Outcome::kAdvisory;
    section.verdict = {"advisory", Tone::kDoubtful};
  } else {
    section.outcome = Outcome::kSkipped;
    section.verdict = {
        severity == Severity::kKnown ? "known" : "violated before",
        Tone::kDoubtful};
  }
}

RunSection HarnessSection(const HarnessReview& harness, bool finished) {
  // The review has its own account of the changed lines.
  Result result = harness.patched;
  if (result.code) {
    result.code->changed_lines.reset();
  }
  result.description.load_options.clear();
  RunSection run{.label = harness.name,
                 .model = harness.name,
                 .incomplete = absl::StrJoin(harness.incomplete, "; "),
                 .facts = FactsOf(result),
                 .assumptions = AssumptionRowsOf(result)};
  run.facts.push_back(
      {"Searched before the series", {EffortText(harness.base)}});
  if (harness.fuzzed_steps > 0) {
    run.facts.push_back({"Fuzzed", {Counted(harness.fuzzed_steps, "step")}});
  }
  for (const PropertyResult& property : result.properties) {
    run.properties.push_back(
        SectionWithoutCauses(property, finished && harness.incomplete.empty()));
  }
  return run;
}

// An unfinished review may have a cause before it has that cause's harness.
PropertySection& SectionFor(const ReviewedCause& cause,
                            std::vector<RunSection>& runs) {
  auto run = std::ranges::find(runs, cause.harness, &RunSection::model);
  if (run == runs.end()) {
    run = runs.insert(run, {.label = cause.harness, .model = cause.harness});
  }
  const std::string& name = cause.finding().cause.property;
  const int index = IndexOf(run->properties, name);
  return index >= 0 ? run->properties[index]
                    : run->properties.emplace_back(SectionWithoutCauses(
                          *FindProperty(cause.replay, name), false));
}

void AddCauses(const Review& review, const std::vector<ReviewedCause>& causes,
               Baseline baseline, Document& document) {
  const std::vector<CauseGroup> groups = GroupIntroduced(review);
  for (size_t i = 0; i < causes.size(); ++i) {
    Diagram diagram = ReviewedDiagram(review, causes[i], baseline);
    diagram.id = TraceId(baseline, i);
    diagram.leading = std::ranges::any_of(groups, [&](const auto& group) {
      return group.causes[0] == &causes[i];
    });
    diagram.advisory = SeverityOf(causes[i]) == Severity::kAdvisory;
    PropertySection& section = SectionFor(causes[i], document.runs);
    CountCause(causes[i], baseline, section);
    section.diagrams.push_back(std::move(diagram));
  }
}

RunSection CoverageSection(const Review& review) {
  RunSection run{.label = "coverage", .facts = CoverageOf(review)};
  std::erase_if(run.facts, [](const Fact& fact) { return fact.items.empty(); });
  const std::string gaps = absl::StrJoin(GapsOf(review), "; ");
  if (OverallVerdict(review) == Verdict::kInconclusive) {
    run.incomplete = gaps;
  }
  run.properties = {
      {.name = "series-checked",
       .rule = "Every changed line of code runs, and every search finishes.",
       .outcome = gaps.empty() ? Outcome::kPassed : Outcome::kUndecided,
       .verdict = gaps.empty() ? Cell{"holds", Tone::kGood}
                               : Cell{"inconclusive", Tone::kDoubtful},
       .remark = run.incomplete.empty() ? gaps : ""}};
  return run;
}

DiffRow::Coverage RowCoverage(const Review& review, const Hunk& hunk,
                              const DiffLine& line) {
  using enum DiffRow::Coverage;
  if (line.sign == ' ') {
    return kNone;
  }
  if (std::ranges::count(review.uncompiled, hunk.file) > 0) {
    return kNotCompiled;
  }
  const auto found = review.lines.find({hunk.file, line.line});
  if (found == review.lines.end()) {
    return review.finished ? kNotCode : kPending;
  }
  if (found->second == LineCoverage::kUnreached) {
    return review.finished ? kNeverRan : kPending;
  }
  return found->second == LineCoverage::kSampled ? kSampled : kSearched;
}

ShownPatch ShownPatchOf(const Review& review, int index) {
  const PatchDiff& patch = review.patches[index];
  ShownPatch shown{patch.subject, patch.author, patch.date};
  // Each cause is linked from one row.
  std::map<SourceLocation, std::vector<std::string>> links;
  for (size_t i = 0; i < review.introduced.size(); ++i) {
    const ReviewedCause& cause = review.introduced[i];
    const std::vector<SourceLocation> lines = SuspectLines(review, cause);
    if (!lines.empty() && PatchOf(review, cause).value_or(index) == index) {
      links[lines[0]].push_back(TraceId(Baseline::kNew, i));
    }
  }
  for (const Hunk& hunk : patch.hunks) {
    shown.hunks.push_back({hunk.file, ExpandTabs(hunk.heading)});
    std::vector<DiffRow>& rows = shown.hunks.back().rows;
    for (const DiffLine& line : hunk.lines) {
      rows.push_back({.text = line.sign + ExpandTabs(line.text),
                      .line = line.line,
                      .coverage = RowCoverage(review, hunk, line)});
    }
    // From the end, so that a line comes before those that it replaces.
    for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
      if (row->coverage != DiffRow::Coverage::kNone) {
        row->traces = std::exchange(links[{hunk.file, row->line}], {});
      }
    }
  }
  return shown;
}

std::string TitleOf(const Review& review) {
  if (review.patches.empty() || review.patches[0].subject.empty()) {
    return absl::StrJoin(review.inputs, " ");
  }
  return review.patches[0].subject +
         (review.patches.size() > 1
              ? absl::StrCat(", and ", review.patches.size() - 1, " more")
              : "");
}

}  // namespace

Document Compose(const Review& review) {
  Document document{.command = "review",
                    .title = TitleOf(review),
                    .summary = review.kernel_version.empty()
                                   ? ""
                                   : "On Linux " + review.kernel_version,
                    .conclusion = Conclusion(review),
                    .finished = review.finished,
                    .runs = {CoverageSection(review)}};
  for (const HarnessReview& harness : review.harnesses) {
    document.runs.push_back(HarnessSection(harness, review.finished));
  }
  AddCauses(review, review.introduced, Baseline::kNew, document);
  AddCauses(review, review.unchanged, Baseline::kUnchanged, document);
  AddCauses(review, review.fixed, Baseline::kAbsent, document);
  for (int i = 0; i < std::ssize(review.patches); ++i) {
    document.patches.push_back(ShownPatchOf(review, i));
  }
  if (review.finished) {
    std::ranges::transform(UnreachedLines(review),
                           std::back_inserter(document.unreached),
                           SourceLinkOf);
  }
  for (const std::string& file : review.uncompiled) {
    document.uncompiled.push_back(SourceLinkOf({file}));
  }
  return document;
}

}  // namespace cq
