// From what a user asks for to a complete, checked set of values for a model.

#ifndef CQCHECK_CORE_CONFIGURATION_H_
#define CQCHECK_CORE_CONFIGURATION_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/description.h"

namespace cq {

// Which command's defaults apply to the parameters that are not set.
enum class Purpose : uint8_t { kCheck, kFuzz, kProve };

// Settings as a command line or a trace's header gives them.
struct Settings {
  std::string variant;          // Empty for the default.
  std::vector<NamedValue> set;  // The last value of a name counts.
  std::vector<std::string> without;
  // The settings were read from a file, which may be older than some
  // parameters.
  bool stored = false;

  bool operator==(const Settings& other) const {
    return variant == other.variant && set == other.set &&
           without == other.without;
  }
};

struct Configuration {
  // Complete and in the model's order: the variant, every parameter, and those
  // switches that differ from the variant's. This is what a trace records.
  Settings settings;
  // The value of each of Description::parameters, switches included.
  std::vector<int64_t> values;
};

// Fails with InvalidArgument, naming the valid choices, on an unknown variant,
// parameter or assumption, or a value out of range.
absl::StatusOr<Configuration> Configure(const Description& description,
                                        const Settings& settings,
                                        Purpose purpose = Purpose::kCheck);

// "NAME=VALUE" for each setting of `now` that `base` does not have.
std::vector<std::string> ChangedSettings(const Settings& base,
                                         const Settings& now);

// How the error begins when a model refuses its settings; its reason follows.
inline constexpr char kRefusal[] = "these parameters do not go together: ";

// A value as users write it: 3, true, gsi.
std::string FormatValue(const ParameterInfo& parameter, int64_t value);

// The valid values as a phrase: "0 to 8", "true, false", "rc, ud, gsi".
std::string FormatRange(const ParameterInfo& parameter);

// "unknown KIND 'NAME'; valid: A, B, C", as InvalidArgument.
absl::Status UnknownName(std::string_view kind, std::string_view name,
                         const std::vector<std::string>& valid);

// The `name` of each of `items`.
template <typename Items>
std::vector<std::string> NamesOf(const Items& items) {
  std::vector<std::string> names;
  names.reserve(items.size());
  for (const auto& item : items) {
    names.push_back(item.name);
  }
  return names;
}

// The index of the first of `items` with that `name`, or -1.
template <typename Items>
int IndexOf(const Items& items, std::string_view name) {
  for (int i = 0; i < std::ssize(items); ++i) {
    if (items[i].name == name) {
      return i;
    }
  }
  return -1;
}

}  // namespace cq

#endif  // CQCHECK_CORE_CONFIGURATION_H_
