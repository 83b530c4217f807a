#include "reports/document/compose_run.h"

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "core/model_sources.h"
#include "reports/document/compose.h"
#include "reports/document/state_changes.h"
#include "reports/formats/markup.h"
#include "reports/text/code_text.h"
#include "reports/text/model_text.h"
#include "reports/text/reproducer.h"
#include "reports/text/result_text.h"
#include "reports/text/trace_text.h"

namespace cq {
namespace {

using Outcome = PropertySection::Outcome;

void SetMailText(Diagram& diagram, const Page& page, const Result& result,
                 const Trace& trace) {
  diagram.text = PlainLines(page.text());
  const ModelSources sources =
      SourcesOf(result.model, result.description.load_options);
  if (!sources.files.empty()) {
    diagram.replay = ReplayUnpackedCommand(trace, sources);
  }
}

Diagram DiagramOf(const Result& result, const Finding& finding) {
  Diagram diagram = BareDiagramOf(finding);
  diagram.leading = &finding == LeadingFinding(result);
  Page page;
  if (diagram.omitted == 0) {
    WriteFinding(page, result, finding);
  } else {
    WriteTitle(page, finding);
    WriteBrokenRule(page, result, finding);
    WriteReproduction(page, result, finding.trace);
  }
  SetMailText(diagram, page, result, finding.trace);
  return diagram;
}

void AddAttachment(Document& document, const Result& result) {
  const ModelSources sources =
      SourcesOf(result.model, result.description.load_options);
  if (sources.files.empty() ||
      std::ranges::count(document.attachments, result.model,
                         &Attachment::model) > 0) {
    return;
  }
  Attachment attachment{.model = result.model,
                        .unpack = UnpackCommand(sources)};
  for (const SourceFile& file : sources.files) {
    attachment.files.push_back(
        {file.name, absl::StrSplit(absl::StrReplaceAll(
                                       file.contents,
                                       {{"\r\n", "\n"}, {"\t", "        "}}),
                                   '\n')});
  }
  document.attachments.push_back(std::move(attachment));
}

Outcome OutcomeOf(const PropertyResult& property) {
  switch (property.verdict) {
    case Verdict::kViolated:
      if (property.info.kind == PropertyKind::kAdvisory) {
        return Outcome::kAdvisory;
      }
      return OnlyKnown(property) ? Outcome::kSkipped : Outcome::kFailed;
    case Verdict::kHolds:
    case Verdict::kNotFound:
      return CountsAsExercised(property) ? Outcome::kPassed : Outcome::kSkipped;
    case Verdict::kNotChecked:
      return Outcome::kSkipped;
    default:
      return Outcome::kUndecided;
  }
}

void AddProofFacts(const Proof& proof, std::vector<Fact>& facts) {
  Fact ranges{"Ranged over every value of"};
  for (const Proof::Choice& choice : proof.every_value) {
    ranges.items.push_back(choice.name + ": " + RangeText(choice));
  }
  if (ranges.items.empty()) {
    ranges.items = {"nothing: no symbolic value was drawn"};
  }
  facts.push_back(ranges);
}

}  // namespace

SourceLink SourceLinkOf(const SourceLocation& location) {
  std::filesystem::path path(location.file);
  if (path.is_absolute()) {
    std::error_code ignored;
    path = path.lexically_proximate(std::filesystem::current_path(ignored));
  }
  return {location.file, PercentEncoded(path.lexically_normal().native()),
          location.line};
}

std::vector<AssumptionRow> AssumptionRowsOf(const Result& result) {
  std::vector<AssumptionRow> rows;
  for (const AssumptionInfo& assumption : result.description.assumptions) {
    AssumptionRow row{assumption.name,
                      {EvidenceName(assumption.evidence)},
                      assumption.guarantee};
    if (std::ranges::count(result.configuration.settings.without,
                           assumption.name) > 0) {
      row.standing = {"dropped", Tone::kBad};
      row.meaning = "Not assumed: " + assumption.guarantee;
    } else if (assumption.evidence != Evidence::kStated) {
      row.standing.text += ", unconfirmed";
      row.standing.tone = Tone::kDoubtful;
    }
    rows.push_back(row);
  }
  return rows;
}

std::vector<Fact> FactsOf(const Result& result) {
  std::vector<Fact> facts = BoundsOf(result);
  std::ranges::copy(CodeDetailsOf(result), std::back_inserter(facts));
  if (result.proof) {
    AddProofFacts(*result.proof, facts);
  }
  if (!result.from.empty()) {
    Fact& from = facts.emplace_back("Only runs that begin with");
    std::ranges::transform(result.from, std::back_inserter(from.items),
                           StepText);
  }
  facts.push_back(
      {"Assumptions dropped", result.configuration.settings.without});
  facts.push_back(NeverRanFact(result));
  if (const Stats stats = TotalStats(result); stats.states > 0) {
    facts.push_back(SearchedFact(stats));
  }
  facts.push_back({"The model leaves out", result.description.leaves_out});
  std::erase_if(facts, [](const Fact& fact) { return fact.items.empty(); });
  return facts;
}

Diagram BareDiagramOf(const Finding& finding) {
  Diagram diagram = DiagramOf(finding.narrated);
  diagram.cause = CauseText(finding.cause);
  diagram.remark = LengthRemark(finding) + (finding.known ? ", known" : "");
  diagram.known = finding.known;
  diagram.place = SourceLinkOf(finding.location);
  diagram.path = finding.path;
  if (!finding.trace.loop_start) {
    diagram.ending = Diagram::Ending::kBreaks;
  } else if (*finding.trace.loop_start >= std::ssize(finding.narrated.steps)) {
    diagram.ending = Diagram::Ending::kStuck;
  } else {
    diagram.ending = Diagram::Ending::kLoops;
    diagram.loop_start = *finding.trace.loop_start;
  }
  return diagram;
}

Diagram DiagramOf(const NarratedTrace& narrated) {
  const int count = static_cast<int>(narrated.steps.size());
  Diagram diagram{.actors = ActorsOf(narrated),
                  .omitted = std::max(count - kMostDiagramSteps, 0)};
  // The last step may be a fatal fault.
  const bool has_states =
      !narrated.initial.empty() &&
      std::none_of(narrated.steps.begin(), narrated.steps.end() - (count > 0),
                   [](const NarratedStep& step) { return step.after.empty(); });
  StateTracker tracker(diagram.omitted == 0
                           ? narrated.initial
                           : narrated.steps[diagram.omitted - 1].after);
  for (int i = diagram.omitted; i < count; ++i) {
    const NarratedStep& step = narrated.steps[i];
    DiagramStep& drawn = diagram.steps.emplace_back();
    drawn.lane =
        std::ranges::find(diagram.actors, step.actor) - diagram.actors.begin();
    drawn.action = step.step.action;
    for (const NamedValue& choice : step.step.choices) {
      drawn.choices.push_back(choice.name + "=" + choice.value);
    }
    if (!step.title.empty()) {
      drawn.action = step.title;
      drawn.choices.clear();
    }
    drawn.notes = step.notes;
    drawn.place = SourceLinkOf(step.location);
    drawn.ends_state = has_states && step.after.empty();
    if (has_states && !drawn.ends_state) {
      drawn.changes = tracker.Advance(step.after);
    }
  }
  if (has_states) {
    diagram.state = tracker.first();
  }
  return diagram;
}

RunSection& AddRun(Document& document, const std::string& label,
                   const Result& result) {
  RunSection run{.label = label,
                 .model = result.model,
                 .incomplete = result.incomplete,
                 .facts = FactsOf(result),
                 .assumptions = AssumptionRowsOf(result)};
  for (int copy = 2;
       std::ranges::count(document.runs, run.label, &RunSection::label) > 0;
       ++copy) {
    run.label = absl::StrCat(label, " (", copy, ")");
  }
  int diagrams = 0;
  for (const PropertyResult& property : result.properties) {
    PropertySection section{property.info.name, property.info.rule,
                            OutcomeOf(property), VerdictCell(property),
                            VerdictRemark(property)};
    for (const Finding& finding : property.findings) {
      section.diagrams.push_back(DiagramOf(result, finding));
      section.diagrams.back().id =
          absl::StrCat("trace-", document.runs.size() + 1, "-", ++diagrams);
    }
    run.properties.push_back(std::move(section));
  }
  if (diagrams > 0) {
    AddAttachment(document, result);
  }
  return document.runs.emplace_back(std::move(run));
}

void AddWholeRun(Document& document, const Result& result,
                 const NarratedTrace& narrated) {
  Diagram diagram = DiagramOf(narrated);
  diagram.id = "replay";
  diagram.cause = "All the steps that ran";
  diagram.remark = Counted(narrated.steps.size(), "step");
  diagram.leading = LeadingFinding(result) == nullptr;
  const Trace trace{.model = result.model,
                    .settings = result.configuration.settings,
                    .steps = StepsOf(narrated)};
  Page page;
  page.Paragraph(absl::StrCat(Subject(result), " runs ", diagram.remark, ":"));
  page.Gap();
  if (diagram.omitted == 0) {
    WriteNarratedTrace(page, narrated, std::nullopt, FindingsOf(result));
    page.Gap();
  }
  WriteReproduction(page, result, trace);
  SetMailText(diagram, page, result, trace);
  AddAttachment(document, result);
  document.runs.back().other_diagrams.push_back(std::move(diagram));
}

}  // namespace cq
