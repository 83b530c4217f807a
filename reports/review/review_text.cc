#include "reports/review/review_text.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "reports/review/hunk_text.h"
#include "reports/review/review_causes.h"
#include "reports/review/review_commands.h"
#include "reports/review/review_report.h"
#include "reports/review/review_summary.h"
#include "reports/text/code_text.h"
#include "reports/text/result_text.h"
#include "reports/text/trace_text.h"

namespace cq {
namespace {

// A reply lists this many of a kind. The JSON has them all.
constexpr size_t kMostListed = 8;

std::vector<std::string> Shortened(std::vector<std::string> items,
                                   size_t most) {
  if (items.size() > most) {
    const std::string rest = absl::StrCat("and ", items.size() - most, " more");
    items.resize(most);
    items.push_back(rest);
  }
  return items;
}

void WriteFact(Page& page, const Fact& fact, int indent) {
  if (!fact.items.empty()) {
    page.Paragraph(fact.label + ": " + absl::StrJoin(fact.items, ", "), indent,
                   indent + 2);
  }
}

void WriteAssumptions(Page& page, const Description& description,
                      const std::vector<std::string>& without, int indent) {
  Fact stated{"Assumed"};
  for (const AssumptionInfo& assumption : description.assumptions) {
    if (assumption.evidence == Evidence::kStated &&
        std::ranges::count(without, assumption.name) == 0) {
      stated.items.push_back(assumption.name);
    }
  }
  if (description.assumptions.empty()) {
    stated = {"Assumptions", {"none"}};
  }
  WriteFact(page, stated, indent);
  WriteFact(page, UnconfirmedFact(description, without), indent);
  WriteFact(page, {"Assumptions dropped", without}, indent);
}

// What `cause` has in common with the one shown in full is not said again.
std::string Bullet(const Review& review, const ReviewedCause& cause,
                   const ReviewedCause* shown = nullptr) {
  Cause what = cause.finding().cause;
  if (shown != nullptr && ClauseOf(what) == ClauseOf(shown->finding().cause) &&
      what.function == shown->finding().cause.function) {
    what.clause = "the same";
    what.function.clear();
  }
  const Severity severity = SeverityOf(cause);
  return absl::StrCat("* ",
                      review.harnesses.size() > 1 ? cause.harness + ", " : "",
                      what.property, ": ", CauseText(what),
                      severity == Severity::kKnown ? "; known" : "",
                      severity == Severity::kAdvisory ? "; advisory" : "");
}

void WriteBullet(Page& page, const std::string& text,
                 const ReviewedCause& cause) {
  page.Paragraph(text, 2, 4);
  for (const std::string& note : cause.notes) {
    page.Paragraph(note, 4, 4);
  }
}

void WriteGroupBody(Page& page, const Review& review, const CauseGroup& group) {
  for (const SuspectHunk& quote : group.quotes) {
    page.Gap();
    WriteHunk(page, *quote.hunk, quote.line);
  }
  if (group.unquoted_hunks > 0) {
    page.Line(absl::StrCat("[... and ",
                           Counted(group.unquoted_hunks, "more hunk"), "]"));
  }
  // A known cause is only listed, with no trace.
  const size_t shown = SeverityOf(*group.causes[0]) == Severity::kKnown ? 0 : 1;
  if (shown > 0) {
    page.Gap();
    WriteIntroduced(page, review, *group.causes[0]);
  }
  if (group.causes.size() == shown) {
    return;
  }
  page.Gap();
  page.Line(shown > 0 ? "Also new here:" : "New here:");
  const size_t end = std::min(group.causes.size(), shown + kMostListed);
  for (size_t i = shown; i < end; ++i) {
    const ReviewedCause& cause = *group.causes[i];
    WriteBullet(page,
                Bullet(review, cause, shown > 0 ? group.causes[0] : nullptr) +
                    "; " + LengthRemark(cause.finding()),
                cause);
  }
  if (end < group.causes.size()) {
    page.Line(absl::StrCat("  * and ", group.causes.size() - end, " more"));
  }
}

void WriteGroups(Page& page, const Review& review) {
  const std::vector<CauseGroup> groups = GroupIntroduced(review);
  for (size_t i = 0; i < groups.size(); ++i) {
    const std::optional<int> patch = groups[i].patch;
    const std::string name =
        patch ? PatchName(review, *patch) : "the series as a whole";
    if (!name.empty() && (i == 0 || patch != groups[i - 1].patch)) {
      page.Gap();
      page.Paragraph("In " + name + ":");
    }
    WriteGroupBody(page, review, groups[i]);
  }
}

void WriteFixed(Page& page, const Review& review) {
  if (!review.fixed.empty()) {
    page.Gap();
    page.Line("Fixed:", Tone::kGood);
  }
  for (const ReviewedCause& cause : review.fixed) {
    WriteBullet(page, Bullet(review, cause), cause);
  }
}

// The series did not cause these, so if there are many they are only counted.
void WriteUnchanged(Page& page, const Review& review) {
  constexpr size_t kMostInFull = 3;
  if (review.unchanged.empty()) {
    return;
  }
  page.Gap();
  const std::string label = "Failing both before and after";
  if (review.unchanged.size() <= kMostInFull) {
    page.Line(label + ":");
    for (const ReviewedCause& cause : review.unchanged) {
      WriteBullet(page, Bullet(review, cause), cause);
    }
    return;
  }
  std::map<std::string, int> counts;
  for (const ReviewedCause& cause : review.unchanged) {
    ++counts[cause.finding().cause.property +
             (review.harnesses.size() > 1 ? " in " + cause.harness : "")];
  }
  Fact fact{label};
  for (const auto& [name, count] : counts) {
    fact.items.push_back(
        absl::StrCat(name, " (", Counted(count, "cause"), ")"));
  }
  WriteFact(page, fact, 0);
}

void WriteCoverage(Page& page, const Review& review) {
  page.Gap();
  for (const Fact& fact : CoverageOf(review)) {
    page.List(fact.label, Shortened(fact.items, 3 * kMostListed));
  }
  for (const HarnessReview& harness : review.harnesses) {
    for (const std::string& reason : harness.incomplete) {
      page.Paragraph(absl::StrCat("Incomplete in ", harness.name, ": ", reason),
                     0, 2, Tone::kDoubtful);
    }
  }
}

// Each value that a bound had in some search, as "wrs=2|3"; and which features
// any search had on.
std::vector<Fact> SearchedValues(const Result& result) {
  Fact bounds{result.searches.size() > 1 ? "Bounds, not in every combination"
                                         : kBoundsLabel};
  Fact on{result.searches.size() > 1 ? "On in some search" : "On"};
  Fact off{"Off"};
  for (const ParameterInfo& parameter : result.description.parameters) {
    std::vector<std::string> values;
    for (const SearchSummary& search : result.searches) {
      const std::vector<NamedValue>& set = search.configuration.settings.set;
      const int index = IndexOf(set, parameter.name);
      if (index >= 0 && std::ranges::count(values, set[index].value) == 0) {
        values.push_back(set[index].value);
      }
    }
    if (values.empty()) {
      continue;
    }
    if (parameter.type == ValueType::kBool) {
      (std::ranges::count(values, "true") > 0 ? on : off)
          .items.push_back(parameter.name);
    } else {
      bounds.items.push_back(parameter.name + "=" + absl::StrJoin(values, "|"));
    }
  }
  return {bounds, on, off};
}

// `told` has the notes that were printed for earlier harnesses.
void WriteBasis(Page& page, const Review& review, const HarnessReview& harness,
                std::set<std::string>& told) {
  const Result& result = harness.patched;
  std::string effort = absl::StrCat(
      "Checked with cqcheck's ", harness.name, " harness",
      review.kernel_version.empty() ? "" : " on Linux " + review.kernel_version,
      ". Before: ", EffortText(harness.base), ". After: ", EffortText(result));
  if (harness.fuzzed_steps > 0) {
    absl::StrAppend(&effort, ", and ", Counted(harness.fuzzed_steps, "step"),
                    " of fuzzing");
  }
  page.Gap();
  page.Paragraph(effort + ".", 0, 0);
  // A failure has printed its own settings and assumptions already.
  if (OverallVerdict(review) == Verdict::kViolated || result.searches.empty()) {
    return;
  }
  for (const Fact& fact : SearchedValues(result)) {
    WriteFact(page, fact, 2);
  }
  WriteFact(page, {"Choices only sampled", SampledChoices(result)}, 2);
  WriteAssumptions(page, result.description,
                   result.configuration.settings.without, 2);
  for (const std::string& note : result.notes) {
    if (told.insert(note).second) {
      WriteFact(page, {"Note", {note}}, 2);
    }
  }
}

}  // namespace

void WriteCauseAndTrace(Page& page, const ReviewedCause& cause) {
  const Finding& finding = cause.finding();
  // A reader would look for cqcheck's own files in Linux's kernel/ folder.
  const bool is_ours = finding.location.file.starts_with("kernel/guest/") ||
                       finding.location.file.starts_with("kernel/harnesses/");
  WriteBrokenRule(page, cause.replay,
                  {.cause = finding.cause,
                   .location = is_ours ? SourceLocation() : finding.location,
                   .needs_dropped = finding.needs_dropped,
                   .needs_are_proved = finding.needs_are_proved});
  WriteTitle(page, finding);
  WriteNarratedTrace(page, finding.narrated, finding.trace.loop_start,
                     {&finding});
  page.Gap();
  for (const std::string& note : cause.notes) {
    page.Paragraph(note, 0, 0);
  }
}

void WriteIntroduced(Page& page, const Review& review,
                     const ReviewedCause& cause) {
  if (SeverityOf(cause) == Severity::kAdvisory) {
    page.Line("This rule is advisory, and does not fail the review.");
  }
  WriteCauseAndTrace(page, cause);
  std::vector<std::string> lines;
  std::ranges::transform(cause.lines, std::back_inserter(lines),
                         FileNameAndLine);
  page.List(lines.size() > 1 ? "Changed lines that it runs"
                             : "Changed line that it runs",
            Shortened(lines, kMostListed));
  WriteAssumptions(page, cause.replay.description,
                   cause.finding().trace.settings.without, 0);
  WriteReviewCommands(page, review, cause);
}

void WriteReview(Page& page, const Review& review) {
  const Cell conclusion = Conclusion(review);
  page.Paragraph("Verdict: " + conclusion.text, 0, 0, conclusion.tone);
  WriteGroups(page, review);
  WriteFixed(page, review);
  WriteUnchanged(page, review);
  WriteCoverage(page, review);
  std::set<std::string> told;
  for (const HarnessReview& harness : review.harnesses) {
    WriteBasis(page, review, harness, told);
  }
}

}  // namespace cq
