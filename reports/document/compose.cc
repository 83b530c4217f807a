#include "reports/document/compose.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "reports/document/compose_run.h"
#include "reports/text/assumption_text.h"
#include "reports/text/comparison_text.h"
#include "reports/text/replay_text.h"
#include "reports/text/result_text.h"
#include "reports/text/trace_text.h"

namespace cq {
namespace {

using Presence = Comparison::Presence;

// The id of the diagram of `cause` or, with no cause, of the property's first.
std::string LinkTo(const RunSection& run, const std::string& property,
                   const Cause* cause = nullptr) {
  for (const PropertySection& section : run.properties) {
    for (const Diagram& diagram : section.diagrams) {
      if (section.name == property &&
          (cause == nullptr || diagram.cause == CauseText(*cause))) {
        return diagram.id;
      }
    }
  }
  return "";
}

Cell CauseCell(const Comparison& comparison, int cause, size_t column) {
  switch (comparison.causes[cause].cells[column]) {
    case Presence::kPresent:
      return std::ranges::count(comparison.columns[column].introduced, cause)
                 ? Cell{"new", Tone::kBad}
                 : Cell{"found"};
    case Presence::kUndecided:
      return {"inconclusive", Tone::kDoubtful};
    default:
      return std::ranges::count(comparison.columns[column].fixed, cause)
                 ? Cell{"fixed", Tone::kGood}
                 : Cell{};
  }
}

DocumentTable GridOf(const Comparison& comparison,
                     const std::vector<RunSection>& runs) {
  DocumentTable grid{"Properties and causes", {"Property"}};
  for (const RunSection& run : runs) {
    grid.heading.push_back(run.label);
  }
  for (const std::string& name : comparison.properties) {
    grid.lines.push_back({false, {{{name}}}});
    for (size_t i = 0; i < runs.size(); ++i) {
      grid.lines.back().entries.push_back(
          {ComparedCell(FindProperty(comparison.columns[i].result, name)),
           LinkTo(runs[i], name)});
    }
    for (int index = 0; index < std::ssize(comparison.causes); ++index) {
      const Cause& cause = comparison.causes[index].cause;
      if (cause.property != name) {
        continue;
      }
      grid.lines.push_back({true, {{{CauseText(cause)}}}});
      for (size_t i = 0; i < runs.size(); ++i) {
        grid.lines.back().entries.push_back(
            {CauseCell(comparison, index, i), LinkTo(runs[i], name, &cause)});
      }
    }
  }
  return grid;
}

// "Against the one before, v2 fixes 3 causes and introduces 1."
Cell ChangesOf(const Comparison& comparison) {
  std::vector<std::string> changes;
  bool doubtful = false;
  for (size_t i = 1; i < comparison.columns.size(); ++i) {
    const Comparison::Column& column = comparison.columns[i];
    const bool comparable =
        Comparable(comparison.columns[i - 1].result, column.result);
    doubtful |= !comparable;
    changes.push_back(absl::StrCat(column.label, " fixes ",
                                   Counted(column.fixed.size(), "cause"),
                                   " and introduces ", column.introduced.size(),
                                   comparable ? "" : " (not fully compared)"));
  }
  if (changes.empty()) {
    return {"there is only one revision."};
  }
  return {"against the revision before, " + absl::StrJoin(changes, "; ") + ".",
          doubtful ? Tone::kDoubtful : Tone::kPlain};
}

}  // namespace

Document Compose(const Result& result) {
  Document document{.title = Subject(result),
                    .summary = result.description.summary,
                    .conclusion = Conclusion(result)};
  AddRun(document, document.title, result);
  return document;
}

Document Compose(const std::vector<Result>& results) {
  Document document;
  for (const Result& result : results) {
    document.title = results.size() == 1 ? Subject(result) : result.model;
    AddRun(document, Subject(result), result);
  }
  return document;
}

Document Compose(const Comparison& comparison) {
  Document document{.conclusion = ChangesOf(comparison)};
  std::vector<std::string> models;
  for (const Comparison::Column& column : comparison.columns) {
    AddRun(document, column.label, column.result);
    if (std::ranges::count(models, column.result.model) == 0) {
      models.push_back(column.result.model);
      document.summary = column.result.description.summary;
    }
  }
  document.title = absl::StrJoin(models, " and ");
  document.tables.push_back(GridOf(comparison, document.runs));
  return document;
}

Document Compose(const AssumptionNeeds& analysis) {
  Document document = Compose(analysis.result);
  for (size_t i = 0; i < analysis.result.properties.size(); ++i) {
    PropertySection& section = document.runs[0].properties[i];
    section.remark = AnswerCell(analysis, analysis.result.properties[i]).text;
  }
  return document;
}

Document Compose(const std::vector<Regression>& regressions) {
  using Outcome = PropertySection::Outcome;
  constexpr std::array kOutcomes = {Outcome::kPassed, Outcome::kUndecided,
                                    Outcome::kFailed, Outcome::kUndecided};
  Document document{.title = "Regression traces"};
  RunSection& run = document.runs.emplace_back("regressions");
  size_t passed = 0;
  for (const Regression& regression : regressions) {
    passed += regression.outcome == Regression::Outcome::kPassed;
    run.properties.push_back(
        {.name = regression.path,
         .outcome = kOutcomes[static_cast<int>(regression.outcome)],
         .verdict = OutcomeCell(regression.outcome),
         .remark = regression.detail});
  }
  document.conclusion = {
      absl::StrCat(passed, " of ", Counted(regressions.size(), "trace"),
                   " passed."),
      passed == regressions.size() ? Tone::kGood : Tone::kBad};
  return document;
}

Document Compose(const Result& result, const NarratedTrace& narrated) {
  Document document = Compose(result);
  const std::vector<const Finding*> findings = FindingsOf(result);
  if (std::ranges::none_of(findings, [&](const Finding* finding) {
        return finding->narrated.steps.size() == narrated.steps.size();
      })) {
    AddWholeRun(document, result, narrated);
  }
  return document;
}

}  // namespace cq
