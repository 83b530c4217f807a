#include "reports/text/model_text.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace cq {
namespace {

// A titled list, which is left out if it has no entries.
class Section {
 public:
  Section(Page& page, const char* title) : page_(page), title_(title) {}

  void Entry(const std::string& heading,
             const std::vector<std::string>& details = {}) {
    if (title_ != nullptr) {
      page_.Gap();
      page_.Line(std::exchange(title_, nullptr));
    }
    page_.Paragraph(heading, 2, 4);
    for (const std::string& detail : details) {
      if (!detail.empty()) {
        page_.Paragraph(detail, 6, 6);
      }
    }
  }

 private:
  Page& page_;
  const char* title_;
};

void WriteVariants(Page& page, const ModelCard& model) {
  Section section(page, "Variants (--variant)");
  for (const VariantInfo& variant : model.description.variants) {
    const bool is_default = variant.name == model.description.default_variant;
    section.Entry(variant.name + (is_default ? " (default)" : ""),
                  {variant.help});
  }
}

void WriteParameters(Page& page, const ModelCard& model, ParameterKind kind,
                     const char* title) {
  Section section(page, title);
  for (size_t i = 0; i < model.description.parameters.size(); ++i) {
    const ParameterInfo& wide = model.description.parameters[i];
    if (wide.kind != kind) {
      continue;
    }
    const int64_t value = model.configuration.values[i];
    const std::string range = FormatRange(model.compact_parameters[i]);
    std::string heading =
        absl::StrCat(wide.name, "=", FormatValue(wide, value));
    if (kind == ParameterKind::kFeature) {
      heading += value == 0 ? " (off)" : " (on)";
    } else if (wide.type != ValueType::kBool) {
      absl::StrAppend(&heading, " (", range, ")");
    }
    if (range != FormatRange(wide) || wide.fuzz_default != wide.check_default) {
      absl::StrAppend(&heading, "; for fuzz ",
                      FormatValue(wide, wide.fuzz_default), " (",
                      FormatRange(wide), ")");
    }
    section.Entry(heading, {wide.help});
  }
}

void WriteAssumptions(Page& page, const ModelCard& model) {
  Section section(page, "Assumptions (--without)");
  const std::vector<std::string>& without =
      model.configuration.settings.without;
  for (const AssumptionInfo& assumption : model.description.assumptions) {
    const bool dropped = std::ranges::count(without, assumption.name) > 0;
    std::vector<std::string> lines = {assumption.guarantee,
                                      "Without it: " + assumption.otherwise};
    if (!assumption.source.empty()) {
      lines.push_back("Evidence: " + assumption.source);
    }
    section.Entry(
        absl::StrCat(assumption.name, " (", EvidenceName(assumption.evidence),
                     dropped ? ", dropped)" : ")"),
        lines);
  }
}

void WriteActions(Page& page, const std::vector<ActionInfo>& actions,
                  const char* title) {
  std::vector<std::pair<std::string, std::vector<std::string>>> by_actor;
  for (const ActionInfo& action : actions) {
    auto entry = std::ranges::find_if(
        by_actor, [&](const auto& pair) { return pair.first == action.actor; });
    if (entry == by_actor.end()) {
      entry = by_actor.insert(entry, {action.actor, {}});
    }
    const std::string name = action.name + (action.fair ? "*" : "");
    if (std::ranges::count(entry->second, name) == 0) {
      entry->second.push_back(name);
    }
  }
  Section section(page, title);
  for (const auto& [actor, names] : by_actor) {
    section.Entry(actor + ": " + absl::StrJoin(names, ", "));
  }
}

void WriteProperties(Page& page, const Description& description) {
  Section section(page, "Properties (--property)");
  for (const PropertyInfo& property : description.properties) {
    section.Entry(
        absl::StrCat(property.name, " (", KindName(property.kind),
                     property.checked ? ")" : ", not checked as configured)"),
        {property.rule, property.situation.empty()
                            ? ""
                            : "Exercised when: " + property.situation});
  }
}

}  // namespace

const char* EvidenceName(Evidence evidence) {
  constexpr std::array kNames = {"stated", "inferred", "unknown"};
  return kNames[static_cast<int>(evidence)];
}

const char* KindName(PropertyKind kind) {
  constexpr std::array kNames = {"safety", "fatal", "liveness", "advisory"};
  return kNames[static_cast<int>(kind)];
}

void WriteModelList(Page& page, const std::vector<ModelCard>& models) {
  std::vector<Row> rows;
  for (const ModelCard& model : models) {
    rows.push_back({{model.name}, {model.description.summary}});
    if (!model.description.variants.empty()) {
      rows.push_back(
          {{},
           {"Variants: " +
            absl::StrJoin(NamesOf(model.description.variants), ", ")}});
    }
  }
  page.Table(rows);
}

void WriteModel(Page& page, const ModelCard& model) {
  const Description& description = model.description;
  page.Paragraph(model.name + ": " + description.summary);
  WriteVariants(page, model);
  WriteParameters(page, model, ParameterKind::kBound, "Parameters (--set)");
  WriteParameters(page, model, ParameterKind::kFeature, "Features (--set)");
  const std::string& variant = model.configuration.settings.variant;
  const std::string switches = absl::StrCat(
      "Switches", variant.empty() ? "" : " in " + variant, " (--set)");
  WriteParameters(page, model, ParameterKind::kSwitch, switches.c_str());
  WriteAssumptions(page, model);
  WriteActions(page, description.actions,
               "Actions (* happens in the end if it stays enabled)");
  WriteActions(page, description.actions_off, "Actions that are off");
  WriteProperties(page, description);
  Section searches(page, "What each further default search changes");
  for (const std::string& text : description.default_searches) {
    searches.Entry("- " + text);
  }
  Section fuzzed(page, "What each of fuzz's further settings changes");
  for (const std::string& text : description.also_fuzzed) {
    fuzzed.Entry("- " + text);
  }
  Section left_out(page, "Left out");
  for (const std::string& text : description.leaves_out) {
    left_out.Entry("- " + text);
  }
}

void WriteHowToCheck(Page& page, const std::string& new_file,
                     const std::string& kernel_tree) {
  page.Line("Wrote " + new_file + ". Edit it, and check it with:");
  std::vector<std::string> command = {
      "cqcheck", "check",
      new_file.starts_with('-') ? "./" + new_file : new_file};
  if (!kernel_tree.empty()) {
    command.insert(command.end(), {"--kernel", kernel_tree});
  }
  page.Command(command);
}

}  // namespace cq
