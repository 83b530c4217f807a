#include "reports/json.h"

#include <algorithm>
#include <array>

#include "nlohmann/json.hpp"

namespace cq {
namespace {

using Json = nlohmann::ordered_json;

template <typename Items, typename Convert>
Json ListOf(const Items& items, Convert convert) {
  Json list = Json::array();
  for (const auto& item : items) {
    list.push_back(convert(item));
  }
  return list;
}

Json Heading(const std::string& command) {
  return {{"schema", kJsonSchema}, {"command", command}};
}

Json TypedValue(const ParameterInfo& parameter, int64_t value) {
  switch (parameter.type) {
    case ValueType::kBool:
      return value != 0;
    case ValueType::kEnum:
      return FormatValue(parameter, value);
    default:
      return value;
  }
}

Json Params(const Result& result, const Configuration& configuration) {
  Json params = Json::object();
  for (const NamedValue& setting : configuration.settings.set) {
    const int index = IndexOf(result.description.parameters, setting.name);
    params[setting.name] =
        index < 0 ? Json(setting.value)
                  : TypedValue(result.description.parameters[index],
                               configuration.values[index]);
  }
  return params;
}

// What an exhaustive verdict rests on.
void AddSearches(const Result& result, Json& object) {
  object["searches"] = SearchList(result);
  object["reductions"] = result.reductions;
  object["sampled"] = SampledChoices(result);
  object["refused"] = result.refused;
  object["notes"] = result.notes;
}

void AddCode(const CodeFacts& code, Json& object) {
  if (code.changed_lines) {
    object["changed_lines"] = code.changed_lines->size();
    object["unreached"] = ListOf(code.unreached_lines, LocationObject);
  }
  const auto function_object = [](const auto& function) -> Json {
    return {{"file", function.first}, {"name", function.second}};
  };
  object["functions"] = {
      {"reached", ListOf(code.reached, function_object)},
      {"unreached", ListOf(code.unreached_functions, function_object)}};
  if (code.races) {
    object["races"] = ListOf(*code.races, [](const Race& race) -> Json {
      return {{"first", LocationObject(race.first)},
              {"second", LocationObject(race.second)},
              {"field", race.field}};
    });
  }
}

// Numbers each finding's group from 1.
void AddGroups(const Result& result, Json& properties) {
  const auto groups = GroupFindings(result);
  for (size_t i = 0; i < result.properties.size(); ++i) {
    const std::vector<Finding>& findings = result.properties[i].findings;
    for (size_t j = 0; j < findings.size(); ++j) {
      const auto group = std::ranges::find_if(groups, [&](const auto& members) {
        return std::ranges::count(members, &findings[j]) > 0;
      });
      properties[i]["findings"][j]["group"] = group - groups.begin() + 1;
    }
  }
}

Json PropertyObject(const PropertyResult& property) {
  Json object = {{"name", property.info.name},
                 {"kind", KindName(property.info.kind)},
                 {"verdict", VerdictName(property.verdict)},
                 {"exercised", property.exercised},
                 {"findings", ListOf(property.findings, FindingObject)}};
  if (property.worst_count == PropertyResult::kUnbounded) {
    object["worst_count"] = "unbounded";
  } else if (property.worst_count) {
    object["worst_count"] = *property.worst_count;
  }
  if (property.stuck_states_only) {
    object["stuck_states_only"] = true;
  }
  if (property.needs) {
    object["needs"] = *property.needs;
  }
  return object;
}

Json ProofObject(const Result& result) {
  const Proof& proof = *result.proof;
  const auto choice_object = [](const Proof::Choice& choice) -> Json {
    return {{"choice", choice.name},
            {"low", choice.low},
            {"high", choice.high},
            {"varies", choice.varies}};
  };
  return {{"every_value", ListOf(proof.every_value, choice_object)},
          {"sampled", SampledChoices(result)},
          {"queries", proof.queries}};
}

Json ParameterObject(const ModelCard& model, size_t index) {
  constexpr std::array kKinds = {"bound", "feature", "switch"};
  const ParameterInfo& wide = model.description.parameters[index];
  Json object = {{"name", wide.name},
                 {"kind", kKinds[static_cast<int>(wide.kind)]},
                 {"value", TypedValue(wide, model.configuration.values[index])},
                 {"default", TypedValue(wide, wide.check_default)},
                 {"fuzz_default", TypedValue(wide, wide.fuzz_default)},
                 {"help", wide.help}};
  if (wide.type == ValueType::kEnum) {
    object["values"] = wide.names;
  } else if (wide.type != ValueType::kBool) {
    object["min"] = model.compact_parameters[index].min;
    object["max"] = model.compact_parameters[index].max;
    object["fuzz_max"] = wide.max;
  }
  return object;
}

Json ActionList(const std::vector<ActionInfo>& actions) {
  Json list = Json::array();
  for (const ActionInfo& action : actions) {
    const Json object = {{"name", action.name},
                         {"actor", action.actor},
                         {"fair", action.fair},
                         {"file", action.location.file},
                         {"line", action.location.line}};
    // An action is offered once for each QP, and described once.
    if (std::find(list.begin(), list.end(), object) == list.end()) {
      list.push_back(object);
    }
  }
  return list;
}

}  // namespace

Json StatsObject(const Stats& stats) {
  Json object = {{"states", stats.states},
                 {"transitions", stats.transitions},
                 {"depth", stats.depth},
                 {"seconds", stats.seconds},
                 {"peak_rss_bytes", stats.peak_rss_bytes}};
  if (stats.parallel_seconds > 0) {
    object["parallel_seconds"] = stats.parallel_seconds;
  }
  if (stats.resumed_states > 0) {
    object["resumed_states"] = stats.resumed_states;
  }
  if (!stats.rank_states.empty()) {
    object["rank_states"] = stats.rank_states;
    object["exchanged_bytes"] = stats.exchanged_bytes;
  }
  return object;
}

Json LocationObject(const SourceLocation& place) {
  return {{"file", place.file}, {"line", place.line}};
}

Json FindingObject(const Finding& finding) {
  Json object = {{"cause", CauseText(finding.cause)},
                 {"steps", finding.trace.steps.size()},
                 {"trace", finding.path.empty() ? Json() : Json(finding.path)},
                 {"known", finding.known}};
  if (finding.needs_dropped) {
    object["needs_dropped"] = *finding.needs_dropped;
    object["needs_are_proved"] = finding.needs_are_proved;
  }
  if (finding.minimality) {
    object["minimized"] = finding.minimality != Minimality::kUnfinished;
    object["proved_shortest"] = finding.minimality == Minimality::kShortest;
  }
  if (finding.trace.loop_start) {
    object["loop_start"] = *finding.trace.loop_start;
  }
  if (!finding.location.file.empty()) {
    object["file"] = finding.location.file;
    object["line"] = finding.location.line;
  }
  return object;
}

Json SearchList(const Result& result) {
  return ListOf(result.searches, [&](const auto& search) {
    return Json{{"params", Params(result, search.configuration)},
                {"stats", StatsObject(search.stats)},
                {"complete", search.complete},
                {"causes", ListOf(search.causes, [](const Cause& cause) {
                   return Json{{"property", cause.property},
                               {"cause", CauseText(cause)}};
                 })}};
  });
}

std::string JsonText(const Json& object) {
  return object.dump(2, ' ', /*ensure_ascii=*/true,
                     Json::error_handler_t::replace) +
         "\n";
}

Json ResultObject(const Result& result) {
  Json object = Heading(result.command);
  object["model"] = result.model;
  object["variant"] = result.configuration.settings.variant;
  object["params"] = Params(result, result.configuration);
  object["without"] = result.configuration.settings.without;
  if (!result.from.empty()) {
    object["from"] = ListOf(result.from, StepText);
  }
  object["verdict"] = VerdictName(OverallVerdict(result));
  if (!result.incomplete.empty()) {
    object["incomplete"] = result.incomplete;
  }
  object["stats"] = StatsObject(result.stats);
  object["properties"] = ListOf(result.properties, PropertyObject);
  AddGroups(result, object["properties"]);
  object["never_ran"] = result.never_ran;
  if (!result.searches.empty()) {
    AddSearches(result, object);
  }
  if (result.proof) {
    object["proof"] = ProofObject(result);
  }
  if (result.code) {
    AddCode(*result.code, object);
  }
  return object;
}

std::string ResultJson(const Result& result) {
  return JsonText(ResultObject(result));
}

std::string BlockedJson(const Result& result, int blocked_at,
                        const std::vector<Step>& enabled) {
  Json object = ResultObject(result);
  object["blocked"] = {{"step", blocked_at + 1},
                       {"enabled", ListOf(enabled, StepText)}};
  return JsonText(object);
}

std::string ComparisonJson(const Comparison& comparison) {
  const auto cause_object = [&](int index) -> Json {
    const Cause& cause = comparison.causes[index].cause;
    return {{"property", cause.property}, {"cause", CauseText(cause)}};
  };
  Json object = Heading("compare");
  object["runs"] = ListOf(comparison.columns, [&](const auto& column) {
    Json run = ResultObject(column.result);
    run["fixed"] = ListOf(column.fixed, cause_object);
    run["introduced"] = ListOf(column.introduced, cause_object);
    return run;
  });
  return JsonText(object);
}

std::string AssumptionNeedsJson(const AssumptionNeeds& analysis) {
  Json object = ResultObject(analysis.result);
  object["searches"] = analysis.searches;
  object["unsettled"] = analysis.unsettled;
  return JsonText(object);
}

std::string RegressionsJson(const std::vector<Regression>& regressions) {
  Json object = Heading("replay");
  object["runs"] = ListOf(regressions, [](const Regression& regression) {
    constexpr std::array kNames = {"passed", "inconclusive", "failed", "error"};
    Json run = regression.result ? ResultObject(*regression.result)
                                 : Heading("replay");
    run["trace"] = regression.path;
    run["outcome"] = kNames[static_cast<int>(regression.outcome)];
    run["detail"] = regression.detail;
    return run;
  });
  return JsonText(object);
}

std::string ModelListJson(const std::vector<ModelCard>& models) {
  Json object = Heading("list");
  object["models"] = ListOf(models, [](const ModelCard& model) -> Json {
    return {{"name", model.name},
            {"summary", model.description.summary},
            {"variants", NamesOf(model.description.variants)}};
  });
  return JsonText(object);
}

std::string ModelJson(const ModelCard& model) {
  const Description& description = model.description;
  Json object = Heading("describe");
  object["model"] = model.name;
  object["summary"] = description.summary;
  object["variant"] = model.configuration.settings.variant;
  object["without"] = model.configuration.settings.without;
  object["variants"] = ListOf(description.variants, [&](const auto& variant) {
    return Json{{"name", variant.name},
                {"default", variant.name == description.default_variant},
                {"help", variant.help}};
  });
  object["parameters"] = Json::array();
  for (size_t i = 0; i < description.parameters.size(); ++i) {
    object["parameters"].push_back(ParameterObject(model, i));
  }
  object["assumptions"] = ListOf(description.assumptions, [](const auto& item) {
    return Json{{"name", item.name},
                {"evidence", EvidenceName(item.evidence)},
                {"guarantee", item.guarantee},
                {"otherwise", item.otherwise},
                {"source", item.source}};
  });
  object["also_fuzzed"] = description.also_fuzzed;
  object["actions"] = ActionList(description.actions);
  object["actions_off"] = ActionList(description.actions_off);
  object["properties"] = ListOf(description.properties, [](const auto& item) {
    return Json{{"name", item.name},
                {"kind", KindName(item.kind)},
                {"rule", item.rule},
                {"situation", item.situation},
                {"checked", item.checked}};
  });
  object["default_searches"] = description.default_searches;
  object["leaves_out"] = description.leaves_out;
  return JsonText(object);
}

std::string NewFileJson(const std::string& path) {
  Json object = Heading("new");
  object["file"] = path;
  return JsonText(object);
}

std::string InconclusiveJson(const std::string& command,
                             const std::string& reason) {
  Json object = Heading(command);
  object["verdict"] = VerdictName(Verdict::kInconclusive);
  object["incomplete"] = reason;
  return JsonText(object);
}

std::string RenderedJson(const char* format, const char* key,
                         const std::string& value) {
  Json object = Heading("report");
  object["format"] = format;
  object[key] = value;
  return JsonText(object);
}

std::string ErrorJson(const std::string& command, const std::string& message,
                      const std::string& json) {
  Json object = json.empty() ? Heading(command) : Json::parse(json);
  object["error"] = message;
  return JsonText(object);
}

}  // namespace cq
