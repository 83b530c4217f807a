// How integers, booleans and enums are written in options and traces.

#ifndef CQCHECK_CORE_VALUE_TEXT_H_
#define CQCHECK_CORE_VALUE_TEXT_H_

#include <cstdint>
#include <optional>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "core/kit/abi.h"

namespace cq {

// `names` are those of an enum's values, and are otherwise unused.
template <typename NameList>
std::string ValueText(ValueType type, const NameList& names, int64_t value) {
  if (type == ValueType::kBool) {
    return value != 0 ? "true" : "false";
  }
  if (type == ValueType::kEnum && value >= 0 && value < std::ssize(names)) {
    return names[value];
  }
  return std::to_string(value);
}

// Letter case is ignored, and integers may be hexadecimal.
template <typename NameList>
std::optional<int64_t> ParseValue(ValueType type, const NameList& names,
                                  const std::string& text) {
  if (type == ValueType::kBool) {
    bool truth = false;
    return absl::SimpleAtob(text, &truth) ? std::optional<int64_t>(truth)
                                          : std::nullopt;
  }
  if (type == ValueType::kEnum) {
    std::optional<int64_t> loose;
    for (int64_t i = 0; i < std::ssize(names); ++i) {
      if (text == names[i]) {
        return i;
      }
      if (absl::EqualsIgnoreCase(text, names[i])) {
        loose = i;
      }
    }
    return loose;
  }
  int64_t number = 0;
  const bool parsed = absl::StartsWithIgnoreCase(text, "0x")
                          ? absl::SimpleHexAtoi(text, &number)
                          : absl::SimpleAtoi(text, &number);
  return parsed ? std::optional(number) : std::nullopt;
}

}  // namespace cq

#endif  // CQCHECK_CORE_VALUE_TEXT_H_
