// What a model says about itself, as plain data.

#ifndef CQCHECK_CORE_DESCRIPTION_H_
#define CQCHECK_CORE_DESCRIPTION_H_

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/kit/abi.h"

namespace cq {

// A name with its value as text: a parameter, a choice or a state's field.
struct NamedValue {
  std::string name;
  std::string value;

  bool operator==(const NamedValue&) const = default;
};

struct SourceLocation {
  std::string file;
  int line = 0;

  auto operator<=>(const SourceLocation&) const = default;
};

struct ParameterInfo {
  std::string name;
  std::string help;
  ParameterKind kind = ParameterKind::kBound;
  ValueType type = ValueType::kInteger;
  int64_t min = 0;
  int64_t max = 0;
  int64_t check_default = 0;
  int64_t fuzz_default = 0;
  int64_t prove_default = 0;
  std::vector<std::string> names;  // Of an enum's values.
  std::optional<int64_t> before;   // Its value in a trace that lacks it.
  // Like a switch, it is set for every default search, and selects none.
  bool keeps_searches = false;
};

struct VariantInfo {
  std::string name;
  std::string help;
  // The variant's own switches and those that it inherits; the last value of a
  // name counts.
  std::vector<NamedValue> switches;
};

struct AssumptionInfo {
  std::string name;
  Evidence evidence = Evidence::kUnknown;
  std::string guarantee;
  std::string otherwise;  // What the device may also do without it.
  std::string source;     // Where the evidence is, if the model says.
};

struct PropertyInfo {
  std::string name;
  PropertyKind kind = PropertyKind::kSafety;
  std::string rule;
  std::string situation;  // What exercises it.
  // As in PropertySpec.
  bool checked = true;
  bool ruled_out = false;
  bool may_never_arise = false;
};

struct DutyInfo {
  int property = 0;  // An index into Description::properties.
  std::string clause;
};

// A set of indices into Description::duties.
using DutySet = uint32_t;

struct ActionInfo {
  std::string name;
  std::string actor;
  // Which instance the action belongs to, such as qp=1.
  struct Index {
    std::string name;
    int value = 0;
    int count = 1;
  };
  std::vector<Index> indices;
  bool fair = false;
  SourceLocation location;
  bool has_budget = false;  // It is fair as Fairness::kAnyBudget says.
  bool is_spare = false;    // It is not reported if it never runs.
};

// Parameters, variants and assumptions are the same in every configuration,
// though ranges depend on the profile. The rest is that of one configuration.
struct Description {
  std::string summary;
  // What a command line needs beside the model's name, such as --kernel DIR.
  std::vector<std::string> load_options;
  std::vector<std::string> leaves_out;
  // Sentences on what these settings leave out, for the verdict.
  std::vector<std::string> caveats;
  std::vector<VariantInfo> variants;
  std::string default_variant;  // Empty if there are no variants.
  std::vector<ParameterInfo> parameters;
  // Each as cq::DefaultSearch() takes it.
  std::vector<std::string> default_searches;
  // The same, for the further settings of a campaign.
  std::vector<std::string> also_fuzzed;
  // The model's rings take far more steps to fill and wrap than a run usually
  // has.
  bool has_long_runs = false;
  // The names of the supplied parts' reductions, and whether the model has its
  // own.
  std::vector<std::string> reductions;
  bool has_own_reductions = false;
  std::vector<AssumptionInfo> assumptions;
  std::vector<PropertyInfo> properties;
  std::vector<DutyInfo> duties;
  // Engines identify an action by its index here.
  std::vector<ActionInfo> actions;
  std::vector<ActionInfo> actions_off;
};

}  // namespace cq

#endif  // CQCHECK_CORE_DESCRIPTION_H_
