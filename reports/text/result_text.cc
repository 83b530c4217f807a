#include "reports/text/result_text.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "reports/text/cause_text.h"
#include "reports/text/code_text.h"
#include "reports/text/trace_text.h"

namespace cq {
namespace {

bool IsAdvisory(const PropertyResult& property) {
  return property.info.kind == PropertyKind::kAdvisory;
}

Cell ConclusionOfProperties(const Result& result) {
  int failing = 0;
  int holding = 0;
  bool known = false;
  bool skipped = false;
  bool cycles_skipped = false;
  for (const PropertyResult& property : result.properties) {
    if (!IsAdvisory(property)) {
      known |= OnlyKnown(property);
      failing += property.verdict == Verdict::kViolated && !OnlyKnown(property);
      holding += property.verdict == Verdict::kHolds;
      skipped |= property.verdict == Verdict::kNotChecked;
      cycles_skipped |= property.stuck_states_only;
    }
  }
  switch (OverallVerdict(result)) {
    case Verdict::kViolated:
      return {Counted(failing, "property is", "properties are") + " violated.",
              Tone::kBad};
    case Verdict::kNotFound:
      return {absl::StrCat("no ", known ? "new " : "",
                           "violation was found, which proves nothing about "
                           "other runs.")};
    case Verdict::kHolds:
      if (known) {
        return {"only known causes, within these bounds.", Tone::kGood};
      }
      if (holding == 0) {
        return {"no property that can fail a run was checked.",
                Tone::kDoubtful};
      }
      return {
          absl::StrCat("every property", skipped ? " checked" : "",
                       " holds within these bounds",
                       cycles_skipped
                           ? "; for liveness, only stuck states were checked."
                           : "."),
          Tone::kGood};
    default:
      return {"inconclusive.", Tone::kDoubtful};
  }
}

const char* MinimalityRemark(const Finding& finding) {
  if (finding.minimality == Minimality::kUnfinished) {
    return ", not minimised";
  }
  return finding.minimality == Minimality::kShortest ? ", proved shortest" : "";
}

void WriteStats(Page& page, const Result& result) {
  const Stats stats = TotalStats(result);
  if (stats.states == 0) {
    return;
  }
  page.List(SearchedFact(stats));
  page.Line(absl::StrFormat("Took: %.2f s, %s", stats.seconds,
                            ByteCount(stats.peak_rss_bytes)));
  if (stats.resumed_states > 0) {
    page.Line(absl::StrFormat("Resumed: %s from the checkpoint",
                              Counted(stats.resumed_states, "state")));
  }
  if (!stats.rank_states.empty()) {
    const auto [fewest, most] = std::ranges::minmax(stats.rank_states);
    const uint64_t found = stats.states - stats.resumed_states;
    page.Paragraph(absl::StrFormat(
        "Ranks: %d, each with %s to %s; %s sent%s", stats.rank_states.size(),
        Counted(fewest, "state"), Counted(most, "state"),
        ByteCount(stats.exchanged_bytes),
        found == 0 ? ""
                   : absl::StrFormat(", %.1f bytes a state",
                                     1.0 * stats.exchanged_bytes / found)));
  }
}

void WriteProof(Page& page, const Proof& proof) {
  if (proof.every_value.empty()) {
    page.Paragraph(
        "No symbolic value was drawn, so `check` already covers what was "
        "searched.");
    return;
  }
  page.Line("Ranged over every value of:");
  std::vector<Row> rows;
  rows.reserve(proof.every_value.size());
  for (const Proof::Choice& choice : proof.every_value) {
    rows.push_back({{choice.name}, {RangeText(choice)}});
  }
  page.Table(rows, 2);
  page.Paragraph("Z3 was asked " + Counted(proof.queries, "query", "queries") +
                 ".");
}

}  // namespace

bool OnlyKnown(const PropertyResult& property) {
  return !property.findings.empty() &&
         std::ranges::all_of(property.findings, &Finding::known);
}

bool CountsAsExercised(const PropertyResult& property) {
  return property.exercised || property.info.may_never_arise;
}

Cell Conclusion(const Result& result) {
  Cell conclusion = ConclusionOfProperties(result);
  if (OverallVerdict(result) == Verdict::kHolds && result.code &&
      !result.code->unreached_lines.empty()) {
    absl::StrAppend(
        &conclusion.text, " But ",
        Counted(result.code->unreached_lines.size(), "changed line"),
        " never ran.");
    conclusion.tone = Tone::kDoubtful;
  }
  return conclusion;
}

void WriteResult(Page& page, const Result& result) {
  WriteVerdicts(page, result);
  WriteCauses(page, result);
  page.Gap();
  WriteBounds(page, result);
  if (result.proof) {
    WriteProof(page, *result.proof);
  }
  WriteUnconfirmed(page, result);
  page.List(NeverRanFact(result));
  WriteStats(page, result);
  if (const Finding* finding = LeadingFinding(result)) {
    WriteFinding(page, result, *finding);
  }
}

Cell VerdictCell(const PropertyResult& property) {
  switch (property.verdict) {
    case Verdict::kHolds:
      return {"holds",
              CountsAsExercised(property) ? Tone::kGood : Tone::kDoubtful};
    case Verdict::kViolated:
      if (IsAdvisory(property)) {
        return {"advisory", Tone::kDoubtful};
      }
      return OnlyKnown(property) ? Cell{"violated", Tone::kDoubtful}
                                 : Cell{"VIOLATED", Tone::kBad};
    case Verdict::kInconclusive:
      return {"inconclusive", Tone::kDoubtful};
    default:
      return {VerdictName(property.verdict)};
  }
}

std::string VerdictRemark(const PropertyResult& property) {
  std::vector<std::string> remarks;
  if (!property.findings.empty()) {
    remarks.push_back(Counted(property.findings.size(), "cause"));
    const auto known =
        std::ranges::count_if(property.findings, &Finding::known);
    if (known > 0) {
      remarks.push_back(absl::StrCat(known, " known"));
    }
  } else if (!CountsAsExercised(property) &&
             property.verdict != Verdict::kNotChecked) {
    remarks.emplace_back(property.verdict == Verdict::kHolds ? "never exercised"
                                                             : "not exercised");
  }
  if (property.stuck_states_only && property.findings.empty()) {
    remarks.emplace_back("stuck states only");
  }
  if (property.worst_count) {
    remarks.push_back("worst count " + CountText(*property.worst_count));
  }
  return absl::StrJoin(remarks, ", ");
}

std::string LengthRemark(const Finding& finding) {
  return Counted(finding.trace.steps.size(), "step") +
         MinimalityRemark(finding) +
         (finding.needs_dropped ? ", and " + NeededDropsText(finding) : "");
}

std::string RangeText(const Proof::Choice& choice) {
  return absl::StrCat(choice.low, " to ", choice.high,
                      choice.varies ? ", as the state allows" : "");
}

std::string CountText(int64_t count) {
  return count == PropertyResult::kUnbounded ? "unbounded"
                                             : std::to_string(count);
}

Row VerdictRow(const PropertyResult& property, const std::string& remark) {
  return {{property.info.name}, VerdictCell(property), {remark}};
}

void WriteVerdicts(Page& page, const Result& result) {
  std::vector<Row> rows;
  rows.reserve(result.properties.size());
  for (const PropertyResult& property : result.properties) {
    rows.push_back(VerdictRow(property, VerdictRemark(property)));
  }
  page.Line(Subject(result));
  page.Table(rows, 2);
  WriteConclusion(page, result);
}

void WriteConclusion(Page& page, const Result& result) {
  page.Gap();
  const Cell conclusion = Conclusion(result);
  page.Paragraph("Verdict: " + conclusion.text, 0, 2, conclusion.tone);
  if (!result.incomplete.empty()) {
    page.Paragraph("Incomplete: " + result.incomplete, 0, 2, Tone::kDoubtful);
  }
}

std::vector<Fact> BoundsOf(const Result& result) {
  const Settings& settings = result.configuration.settings;
  const std::vector<ParameterInfo>& parameters = result.description.parameters;
  std::vector<std::string> bounds;
  std::vector<std::string> switches;
  std::vector<std::string> features_off;
  for (const NamedValue& setting : settings.set) {
    const int index = IndexOf(parameters, setting.name);
    const ParameterKind kind =
        index < 0 ? ParameterKind::kBound : parameters[index].kind;
    if (kind == ParameterKind::kFeature && setting.value == "false") {
      if (std::ranges::all_of(result.searches, [&](const auto& search) {
            return search.configuration.values[index] == 0;
          })) {
        features_off.push_back(setting.name);
      }
    } else {
      (kind == ParameterKind::kSwitch ? switches : bounds)
          .push_back(setting.name + "=" + setting.value);
    }
  }
  std::vector<std::string> built_with;
  if (!result.description.load_options.empty()) {
    built_with.push_back(absl::StrJoin(result.description.load_options, " "));
  }
  std::vector<Fact> facts = {{kBoundsLabel, bounds}};
  for (size_t i = 1; i < result.searches.size(); ++i) {
    facts.push_back(
        {absl::StrCat("Search ", i + 1, " changes"),
         ChangedSettings(settings, result.searches[i].configuration.settings)});
  }
  facts.insert(facts.end(), {{"Switches changed", switches},
                             {"Features off", features_off},
                             {"Refused by the model", result.refused},
                             {"Only sampled", SampledChoices(result)},
                             {"Reductions", result.reductions}});
  for (const std::string& note : result.notes) {
    facts.push_back({"Note", {note}});
  }
  facts.push_back({"Built with", built_with});
  std::ranges::copy(CodeSummaryOf(result), std::back_inserter(facts));
  return facts;
}

void WriteBounds(Page& page, const Result& result) {
  for (const Fact& fact : BoundsOf(result)) {
    page.List(fact);
  }
  if (!result.from.empty()) {
    page.Paragraph(absl::StrCat("Only runs that begin with the ",
                                Counted(result.from.size(), "given step"),
                                " were explored."));
  }
  page.List("Assumptions dropped", result.configuration.settings.without);
}

void WriteUnconfirmed(Page& page, const Result& result) {
  page.List(UnconfirmedFact(result.description,
                            result.configuration.settings.without));
}

Fact UnconfirmedFact(const Description& description,
                     const std::vector<std::string>& without) {
  Fact fact{"Assumed, but not confirmed by the vendor"};
  for (const AssumptionInfo& assumption : description.assumptions) {
    if (assumption.evidence != Evidence::kStated &&
        std::ranges::count(without, assumption.name) == 0) {
      fact.items.push_back(assumption.name);
    }
  }
  return fact;
}

Fact NeverRanFact(const Result& result) {
  return {result.incomplete.empty() ? "Actions that never ran"
                                    : "Actions that had not run yet",
          result.never_ran};
}

Fact SearchedFact(const Stats& stats) {
  return {
      "Searched",
      {Counted(stats.states, "state"), Counted(stats.transitions, "transition"),
       absl::StrCat("depth ", stats.depth)}};
}

std::vector<const Finding*> FindingsOf(const Result& result) {
  std::vector<const Finding*> findings;
  for (const PropertyResult& property : result.properties) {
    for (const Finding& finding : property.findings) {
      findings.push_back(&finding);
    }
  }
  return findings;
}

const Finding* LeadingFinding(const Result& result) {
  const Finding* leading = nullptr;
  std::pair<bool, size_t> best;
  for (const PropertyResult& property : result.properties) {
    for (const Finding& finding : property.findings) {
      const std::pair rank(IsAdvisory(property), finding.trace.steps.size());
      if (!finding.known && (leading == nullptr || rank < best)) {
        leading = &finding;
        best = rank;
      }
    }
  }
  return leading;
}

}  // namespace cq
