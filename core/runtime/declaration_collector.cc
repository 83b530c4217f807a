#include "core/runtime/declaration_collector.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"

namespace cq {
namespace {

template <typename... Parts>
void ThrowUnless(bool condition, const Parts&... parts) {
  if (!condition) {
    throw std::logic_error(absl::StrCat(parts...));
  }
}

}  // namespace

void RequireWord(const char* kind, const std::string& name) {
  const auto plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-' || c == '.';
  };
  ThrowUnless(!name.empty() && std::ranges::all_of(name, plain), "the ", kind,
              " name '", name,
              "' may have only letters, digits, '_', '-' and '.'");
}

void DeclarationCollector::DeclareOnce(const char* kind,
                                       const std::string& name,
                                       const std::string& instance) {
  RequireWord(kind, name);
  ThrowUnless(declared_.insert(absl::StrCat(kind, " ", name, instance)).second,
              "the ", kind, " '", name, "' is declared twice");
}

void DeclarationCollector::Finish() {
  if (description_.default_variant.empty() && !description_.variants.empty()) {
    description_.default_variant = description_.variants.back().name;
  }
  if (configuration_ == nullptr) {
    // A mistake in a variant is the model's, and must not look like the user's.
    std::vector<std::string> variants = NamesOf(description_.variants);
    variants.push_back(description_.default_variant);
    for (const std::string& variant : variants) {
      const absl::Status status =
          Configure(description_, {.variant = variant}).status();
      ThrowUnless(status.ok(), "in the variant '", variant,
                  "': ", status.message());
    }
    return;
  }
  ThrowUnless(description_.parameters.size() == configuration_->values.size(),
              "a parameter is declared in some configurations only");
  ThrowUnless(!description_.actions.empty(), "it has no actions");
  ThrowUnless(!description_.properties.empty(), "it has no properties");
  for (int i = 0; i < std::ssize(description_.properties); ++i) {
    const PropertyInfo& property = description_.properties[i];
    ThrowUnless(
        property.kind != PropertyKind::kLiveness || !property.checked ||
            std::ranges::count(description_.duties, i, &DutyInfo::property) > 0,
        "the liveness property '", property.name, "' has no duty");
  }
}

void DeclarationCollector::Summary(const char* text) {
  description_.summary = text;
}

void DeclarationCollector::LeavesOut(const char* text) {
  description_.leaves_out.emplace_back(text);
}

void DeclarationCollector::Variant(const char* name, const char* base,
                                   const char* switches, const char* help) {
  DeclareOnce("variant", name);
  VariantInfo variant{.name = name, .help = help};
  if (*base != '\0') {
    const int index = IndexOf(description_.variants, base);
    ThrowUnless(index >= 0, "the variant '", name, "' is based on '", base,
                "', which is not declared before it");
    variant.switches = description_.variants[index].switches;
  }
  for (const absl::string_view setting :
       absl::StrSplit(switches, ' ', absl::SkipEmpty())) {
    std::pair<std::string, std::string> parts =
        absl::StrSplit(setting, absl::MaxSplits('=', 1));
    variant.switches.push_back({parts.first, parts.second});
  }
  description_.variants.push_back(std::move(variant));
}

void DeclarationCollector::DefaultVariant(const char* name) {
  description_.default_variant = name;
}

void DeclarationCollector::DefaultSearch(const char* settings) {
  description_.default_searches.emplace_back(settings);
}

void DeclarationCollector::Reduction(const char* name) {
  if (std::ranges::count(description_.reductions, name) == 0) {
    description_.reductions.emplace_back(name);
  }
}

int64_t DeclarationCollector::Value(const abi::Parameter& parameter) {
  DeclareOnce("parameter", parameter.name);
  ThrowUnless(parameter.min <= parameter.check_default &&
                  parameter.check_default <= parameter.max,
              "the default of '", parameter.name, "' is outside its range");
  for (const char* name : parameter.names) {
    RequireWord("value", name);
  }
  const size_t index = description_.parameters.size();
  description_.parameters.push_back(
      {parameter.name,
       parameter.help,
       parameter.kind,
       parameter.type,
       parameter.min,
       parameter.max,
       parameter.check_default,
       parameter.fuzz_default,
       parameter.prove_default,
       {parameter.names.begin(), parameter.names.end()},
       parameter.before});
  if (configuration_ == nullptr) {
    return parameter.check_default;
  }
  ThrowUnless(index < configuration_->values.size(), "the parameter '",
              parameter.name, "' is declared in some configurations only");
  return configuration_->values[index];
}

bool DeclarationCollector::Granted(const char* name, Evidence evidence,
                                   const char* guarantee,
                                   const char* otherwise) {
  DeclareOnce("assumption", name);
  description_.assumptions.push_back({name, evidence, guarantee, otherwise});
  return configuration_ == nullptr ||
         std::ranges::count(configuration_->settings.without, name) == 0;
}

int DeclarationCollector::Property(const char* name, const PropertySpec& spec) {
  DeclareOnce("property", name);
  ThrowUnless(description_.properties.size() < abi::kMaxProperties,
              "it has more than ", abi::kMaxProperties, " properties");
  description_.properties.push_back({name, spec.kind, spec.rule, spec.situation,
                                     spec.checked, spec.ruled_out,
                                     spec.may_never_arise});
  return static_cast<int>(description_.properties.size()) - 1;
}

int DeclarationCollector::Duty(int property, const char* clause) {
  const PropertyInfo& info = description_.properties[property];
  ThrowUnless(info.kind == PropertyKind::kLiveness ||
                  info.kind == PropertyKind::kAdvisory,
              "'", info.name, "' has a duty, so its kind must be kLiveness");
  ThrowUnless(description_.duties.size() < abi::kMaxDuties, "it has more than ",
              abi::kMaxDuties, " duties");
  description_.duties.push_back({property, clause});
  return static_cast<int>(description_.duties.size()) - 1;
}

void DeclarationCollector::Reject(const char* reason) {
  if (configuration_ != nullptr && rejection_.empty()) {
    rejection_ = absl::StrCat(kRefusal, reason);
  }
}

void DeclarationCollector::Action(const char* name, const char* actor,
                                  Fairness fairness, bool on, Where where) {
  if (on) {
    std::string instance;
    for (const ActionInfo::Index& index : indices_) {
      if (index.value != 0) {
        absl::StrAppend(&instance, " ", index.name, "=", index.value);
      }
    }
    DeclareOnce("action", name, instance);
  }
  (on ? description_.actions : description_.actions_off)
      .push_back({name,
                  actor,
                  indices_,
                  fairness != Fairness::kNone,
                  {where.file, where.line},
                  fairness == Fairness::kAnyBudget});
}

void DeclarationCollector::EnterIndex(const char* name, int index, int count) {
  RequireWord("index", name);
  indices_.push_back({name, index, count});
}

void DeclarationCollector::LeaveIndex() { indices_.pop_back(); }

}  // namespace cq
