// SARIF 2.1.0: a run for each revision, a rule for each property, and a result
// for each cause, whose one thread flow is the trace.

#include <xxhash.h>

#include <filesystem>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "nlohmann/json.hpp"
#include "reports/formats.h"
#include "reports/json.h"
#include "reports/markup.h"

namespace cq {
namespace {

using Json = nlohmann::ordered_json;
using Outcome = Judgement::Outcome;

// In a result's message, square brackets would make a link.
Json Message(const std::string& text) {
  return {{"text",
           absl::StrReplaceAll(Legible(text),
                               {{"\\", "\\\\"}, {"[", "\\["}, {"]", "\\]"}})}};
}

Json LocationOf(const Place& place) {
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

// It holds no line, folder or variant, so it outlives edits to the model.
std::string Fingerprint(const RunSection& run, const Judgement& judgement,
                        const Diagram& diagram) {
  const std::string text =
      absl::StrCat(std::filesystem::path(run.model).filename().native(), "\n",
                   judgement.name, "\n", diagram.cause);
  return absl::StrCat(
      absl::Hex(XXH64(text.data(), text.size(), 0), absl::kZeroPad16));
}

Json ResultOf(const RunSection& run, const Judgement& judgement,
              const Diagram& diagram) {
  Json result = {
      {"ruleId", Legible(judgement.name)},
      {"level", judgement.outcome == Outcome::kAdvisory ? "warning" : "error"},
      {"message",
       Message(absl::StrCat(run.label, " breaks ", judgement.name, ": ",
                            diagram.cause, " (", diagram.remark, ")."))},
      {"partialFingerprints",
       {{"cqcheckCause/v1", Fingerprint(run, judgement, diagram)}}}};
  // A hang is reported from no line, so its last step stands for it.
  const Place& place = diagram.place.uri.empty() && !diagram.steps.empty()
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
  return result;
}

Json RunOf(const Document& document, const RunSection& run) {
  Json rules = Json::array();
  Json results = Json::array();
  for (const Judgement& judgement : run.judgements) {
    const Json rule = {
        {"id", Legible(judgement.name)},
        {"shortDescription",
         {{"text", Legible(judgement.rule.empty() ? judgement.name
                                                  : judgement.rule)}}}};
    if (std::find(rules.begin(), rules.end(), rule) == rules.end()) {
      rules.push_back(rule);
    }
    for (const Diagram& diagram : judgement.diagrams) {
      results.push_back(ResultOf(run, judgement, diagram));
    }
    if (judgement.outcome == Outcome::kFailed && judgement.diagrams.empty()) {
      results.push_back(ResultOf(
          run, judgement,
          {.cause = judgement.verdict.text, .remark = judgement.remark}));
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
