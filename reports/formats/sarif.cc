// SARIF 2.1.0: a run for each revision, a rule for each property, and a result
// for each cause, whose one thread flow is the trace.

#include <algorithm>
#include <array>
#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "nlohmann/json.hpp"
#include "reports/formats/formats.h"
#include "reports/formats/markup.h"
#include "reports/json.h"
#include "support/digest.h"

namespace cq {
namespace {

using Json = nlohmann::ordered_json;
using Outcome = PropertySection::Outcome;

// In a result's message, square brackets would make a link.
Json Message(const std::string& text) {
  return {{"text",
           absl::StrReplaceAll(Legible(text),
                               {{"\\", "\\\\"}, {"[", "\\["}, {"]", "\\]"}})}};
}

Json LocationOf(const SourceLink& place) {
  if (place.uri.empty()) {
    return Json::object();
  }
  Json physical = {{"artifactLocation", {{"uri", place.uri}}}};
  if (place.line > 0) {
    physical["region"] = {{"startLine", place.line}};
  }
  return {{"physicalLocation", physical}};
}

Json FlowOf(const Diagram& diagram) {
  Json locations = Json::array();
  int number = diagram.omitted;
  for (const DiagramStep& step : diagram.steps) {
    std::string text =
        absl::StrCat(diagram.actors[step.lane], ": ", step.action);
    for (const std::string& choice : step.choices) {
      absl::StrAppend(&text, " ", choice);
    }
    for (const std::string& note : step.notes) {
      absl::StrAppend(&text, "; ", note);
    }
    if (diagram.ending == Diagram::Ending::kLoops &&
        number >= diagram.loop_start) {
      text += " (repeats for ever)";
    }
    Json location = LocationOf(step.place);
    location["message"] = Message(text);
    locations.push_back({{"location", location}, {"executionOrder", ++number}});
  }
  return {{"threadFlows", Json::array({{{"locations", locations}}})}};
}

// A fingerprint has no line, folder or variant, so it survives edits to the
// model.
std::string Fingerprint(const RunSection& run, const PropertySection& section,
                        const Diagram& diagram) {
  std::string text =
      absl::StrCat(std::filesystem::path(run.model).filename().native(), "\n",
                   section.name, "\n", diagram.cause);
  // A new bug must not pass for an old one of the same name.
  if (diagram.baseline == Diagram::Baseline::kNew &&
      std::ranges::count(section.diagrams, diagram.cause, &Diagram::cause) >
          1) {
    text += "\nnew";
  }
  return ShortDigestOf(text);
}

// Only what a series introduces is an error, and it marks the changed line.
void AddBaseline(const Diagram& diagram, Json& result) {
  constexpr std::array kStates = {"", "new", "unchanged", "absent"};
  constexpr std::array kLevels = {"", "error", "note", "none"};
  constexpr size_t kMostRelated = 10;
  const int baseline = static_cast<int>(diagram.baseline);
  result["baselineState"] = kStates[baseline];
  result["level"] = kLevels[baseline];
  if (diagram.baseline == Diagram::Baseline::kAbsent) {
    result["kind"] = "pass";
  } else if (diagram.baseline == Diagram::Baseline::kNew && diagram.advisory) {
    result["level"] = "warning";
  }
  for (size_t i = 0; i < diagram.suspects.size() && i <= kMostRelated; ++i) {
    Json location = LocationOf(diagram.suspects[i]);
    if (i == 0) {
      result["locations"] = Json::array({location});
    } else {
      location["id"] = i;
      location["message"] = Message("Another changed line that may matter.");
      result["relatedLocations"].push_back(location);
    }
  }
}

std::string ResultText(const RunSection& run, const PropertySection& section,
                       const Diagram& diagram) {
  std::string text = absl::StrCat(
      run.label,
      diagram.baseline == Diagram::Baseline::kAbsent ? " no longer" : "",
      " breaks ", section.name, ": ", diagram.cause, " (", diagram.remark,
      BaselineRemark(diagram), ").");
  if (!diagram.patch.empty()) {
    absl::StrAppend(&text, " Introduced by ", diagram.patch, ".");
  }
  for (const std::string& remark : diagram.remarks) {
    absl::StrAppend(&text, " ", remark);
  }
  return text;
}

Json ResultOf(const RunSection& run, const PropertySection& section,
              const Diagram& diagram) {
  Json result = {
      {"ruleId", Legible(section.name)},
      {"level", section.outcome == Outcome::kAdvisory ? "warning" : "error"},
      {"message", Message(ResultText(run, section, diagram))},
      {"partialFingerprints",
       {{"cqcheckCause/v1", Fingerprint(run, section, diagram)}}}};
  // A hang is reported from no line, so its last step stands for it.
  const SourceLink& place = diagram.place.uri.empty() && !diagram.steps.empty()
                                ? diagram.steps.back().place
                                : diagram.place;
  if (!place.uri.empty()) {
    result["locations"] = Json::array({LocationOf(place)});
  }
  if (!diagram.steps.empty()) {
    result["codeFlows"] = Json::array({FlowOf(diagram)});
  }
  result["suppressions"] = Json::array();
  if (diagram.known) {
    result["suppressions"].push_back(
        {{"kind", "external"}, {"justification", "listed under --known"}});
  }
  result["properties"] = {{"trace", Legible(diagram.path)}};
  if (diagram.baseline != Diagram::Baseline::kNone) {
    AddBaseline(diagram, result);
  }
  return result;
}

// A warning for each of `places`, with one for lines that adjoin.
void AddGaps(const char* rule, const char* text,
             const std::vector<SourceLink>& places, Json& rules,
             Json& results) {
  rules.push_back({{"id", rule}, {"shortDescription", {{"text", text}}}});
  const SourceLink* previous = nullptr;
  for (const SourceLink& place : places) {
    if (previous != nullptr && previous->uri == place.uri &&
        previous->line > 0 && previous->line == place.line - 1) {
      results.back()["locations"][0]["physicalLocation"]["region"]["endLine"] =
          place.line;
    } else {
      results.push_back({{"ruleId", rule},
                         {"level", "warning"},
                         {"message", Message(text)},
                         {"locations", Json::array({LocationOf(place)})},
                         {"baselineState", "new"}});
    }
    previous = &place;
  }
}

Json RunOf(const Document& document, const RunSection& run) {
  Json rules = Json::array();
  Json results = Json::array();
  if (IsReview(document) && &run == document.runs.data()) {
    AddGaps("never-ran", "This changed code never ran, so it is not checked.",
            document.unreached, rules, results);
    AddGaps("not-compiled",
            "No harness compiles this changed file, so it is not checked.",
            document.uncompiled, rules, results);
  }
  for (const PropertySection& section : run.properties) {
    const Json rule = {
        {"id", Legible(section.name)},
        {"shortDescription",
         {{"text",
           Legible(section.rule.empty() ? section.name : section.rule)}}}};
    if (std::find(rules.begin(), rules.end(), rule) == rules.end()) {
      rules.push_back(rule);
    }
    for (const Diagram& diagram : section.diagrams) {
      results.push_back(ResultOf(run, section, diagram));
    }
    if (section.outcome == Outcome::kFailed && section.diagrams.empty()) {
      results.push_back(
          ResultOf(run, section,
                   {.cause = section.verdict.text, .remark = section.remark}));
    }
  }
  const std::string trouble = Trouble(document);
  Json invocation = {{"executionSuccessful", trouble.empty()}};
  if (!trouble.empty()) {
    invocation["toolExecutionNotifications"] =
        Json::array({{{"level", "error"}, {"message", Message(trouble)}}});
  }
  Json facts = Json::object();
  for (const Fact& fact : run.facts) {
    facts[Legible(fact.label)] = Legible(absl::StrJoin(fact.items, ", "));
  }
  Json object = {
      {"tool",
       {{"driver",
         {{"name", "cqcheck"},
          {"version", CQCHECK_VERSION},
          {"rules", rules}}}}},
      {"automationDetails",
       {{"id", Legible(absl::StrCat(document.command, "/", run.label, "/"))}}},
      {"invocations", Json::array({invocation})},
      {"properties", facts}};
  // An empty list would say that the job looked and found nothing.
  if (!results.empty() || (trouble.empty() && !document.runs.empty())) {
    object["results"] = results;
  }
  return object;
}

}  // namespace

std::string SarifReport(const Document& document) {
  Json runs = Json::array();
  for (const RunSection& run : document.runs) {
    runs.push_back(RunOf(document, run));
  }
  if (runs.empty()) {
    runs.push_back(RunOf(document, {.label = "job"}));
  }
  return JsonText({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                   {"version", "2.1.0"},
                   {"runs", runs}});
}

}  // namespace cq
