#include "core/configuration.h"

#include <algorithm>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/value_text.h"
#include "support/status_macros.h"

namespace cq {
namespace {

int64_t DefaultValue(const ParameterInfo& parameter, Purpose purpose) {
  switch (purpose) {
    case Purpose::kFuzz:
      return parameter.fuzz_default;
    case Purpose::kProve:
      return parameter.prove_default;
    case Purpose::kCheck:
      break;
  }
  return parameter.check_default;
}

absl::Status Apply(const Description& description,
                   const std::vector<NamedValue>& set,
                   std::vector<int64_t>& values) {
  for (const NamedValue& setting : set) {
    const int index = IndexOf(description.parameters, setting.name);
    if (index < 0) {
      return UnknownName("parameter", setting.name,
                         NamesOf(description.parameters));
    }
    const ParameterInfo& parameter = description.parameters[index];
    const std::optional<int64_t> value =
        ParseValue(parameter.type, parameter.names, setting.value);
    if (!value || *value < parameter.min || *value > parameter.max) {
      return absl::InvalidArgumentError(
          absl::StrCat("parameter '", setting.name, "' cannot be '",
                       setting.value, "'; valid: ", FormatRange(parameter)));
    }
    values[index] = *value;
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<std::string>> InModelOrder(
    const Description& description, const std::vector<std::string>& without) {
  for (const std::string& name : without) {
    if (IndexOf(description.assumptions, name) < 0) {
      return UnknownName("assumption", name, NamesOf(description.assumptions));
    }
  }
  std::vector<std::string> ordered = NamesOf(description.assumptions);
  std::erase_if(ordered, [&](const std::string& name) {
    return std::ranges::find(without, name) == without.end();
  });
  return ordered;
}

}  // namespace

absl::StatusOr<Configuration> Configure(const Description& description,
                                        const Settings& settings,
                                        Purpose purpose) {
  Configuration configuration;
  Settings& complete = configuration.settings;
  std::vector<int64_t>& values = configuration.values;
  for (const ParameterInfo& parameter : description.parameters) {
    values.push_back(settings.stored && parameter.before
                         ? *parameter.before
                         : DefaultValue(parameter, purpose));
  }

  complete.variant =
      settings.variant.empty() ? description.default_variant : settings.variant;
  if (!complete.variant.empty()) {
    const int variant = IndexOf(description.variants, complete.variant);
    if (variant < 0) {
      return UnknownName("variant", complete.variant,
                         NamesOf(description.variants));
    }
    CQ_RETURN_IF_ERROR(
        Apply(description, description.variants[variant].switches, values));
  }

  const std::vector<int64_t> of_variant = values;
  CQ_RETURN_IF_ERROR(Apply(description, settings.set, values));
  for (size_t i = 0; i < values.size(); ++i) {
    const ParameterInfo& parameter = description.parameters[i];
    if (parameter.kind != ParameterKind::kSwitch ||
        values[i] != of_variant[i]) {
      complete.set.push_back(
          {parameter.name, FormatValue(parameter, values[i])});
    }
  }
  CQ_ASSIGN_OR_RETURN(complete.without,
                      InModelOrder(description, settings.without));
  return configuration;
}

std::vector<std::string> ChangedSettings(const Settings& base,
                                         const Settings& now) {
  std::vector<std::string> changes;
  for (const NamedValue& setting : now.set) {
    if (std::ranges::count(base.set, setting) == 0) {
      changes.push_back(setting.name + "=" + setting.value);
    }
  }
  return changes;
}

std::string FormatValue(const ParameterInfo& parameter, int64_t value) {
  return ValueText(parameter.type, parameter.names, value);
}

std::string FormatRange(const ParameterInfo& parameter) {
  if (parameter.type == ValueType::kBool) {
    return "true, false";
  }
  if (parameter.type == ValueType::kEnum) {
    return absl::StrJoin(parameter.names, ", ");
  }
  return absl::StrCat(parameter.min, " to ", parameter.max);
}

absl::Status UnknownName(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& valid) {
  return absl::InvalidArgumentError(absl::StrCat(
      "unknown ", std::string(kind), " '", std::string(name), "'; ",
      valid.empty() ? "there are none"
                    : "valid: " + absl::StrJoin(valid, ", ")));
}

}  // namespace cq
