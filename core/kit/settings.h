// Parameters, variants and hardware assumptions. Each is declared once, while
// the model is constructed, by a call that returns its value in this run:
//
//   const int wrs = cq::Parameter("wrs", {.value = 3, .max = 8}, "Posts");
//   const bool fixed = cq::Switch("fixed", false, "Test the fence mark");
//
// Declare the same things whatever their values are. All text must be static.

#ifndef CQCHECK_CORE_KIT_SETTINGS_H_
#define CQCHECK_CORE_KIT_SETTINGS_H_

#include <cstdint>
#include <optional>

#include "core/kit/abi.h"
#include "core/kit/context.h"
#include "core/kit/profile.h"

namespace cq {
inline namespace CQCHECK_PROFILE {
namespace internal {

inline abi::Declarations& Declarations() {
  Assert(context != nullptr && context->declarations != nullptr,
         "settings and properties are declared in the model's constructor");
  return *context->declarations;
}

inline int64_t Listed(const char* name, ParameterKind kind, ValueType type,
                      int64_t value, Names names, const char* help,
                      std::optional<int64_t> before = std::nullopt) {
  const auto max = static_cast<int64_t>(names.empty() ? 1 : names.size() - 1);
  return Declarations().Value(
      {name, help, kind, type, 0, max, value, value, value, names, before});
}

}  // namespace internal

// One line on what the model is, for `list`.
inline void Summary(const char* text) {
  internal::Declarations().Summary(text);
}

// Something that the real system has and the model does not, for `describe`.
inline void LeavesOut(const char* text) {
  internal::Declarations().LeavesOut(text);
}

// An integer's default and range. `fuzz` and `prove` replace the default for
// those commands. `before` is for a parameter that is added later: it is the
// value that gives the old behaviour, and a trace that lacks the parameter gets
// it.
struct Bounds {
  int64_t value = 0;
  int64_t min = 0;
  int64_t max = 0;
  std::optional<int64_t> fuzz = std::nullopt;
  std::optional<int64_t> prove = std::nullopt;
  std::optional<int64_t> before = std::nullopt;
};

inline int64_t LargeParameter(const char* name, const Bounds& bounds,
                              const char* help) {
  return internal::Declarations().Value(
      {name, help, ParameterKind::kBound, ValueType::kInteger, bounds.min,
       bounds.max, bounds.value, bounds.fuzz.value_or(bounds.value),
       bounds.prove.value_or(bounds.value), Names(), bounds.before});
}

inline int Parameter(const char* name, const Bounds& bounds, const char* help) {
  Assert(bounds.max <= INT32_MAX, "this range needs cq::LargeParameter");
  return static_cast<int>(LargeParameter(name, bounds, help));
}

inline bool Option(const char* name, bool value, const char* help) {
  return internal::Listed(name, ParameterKind::kBound, ValueType::kBool,
                          value ? 1 : 0, {}, help) != 0;
}

template <typename Enum>
Enum Option(const char* name, Enum value, Names names, const char* help) {
  return static_cast<Enum>(
      internal::Listed(name, ParameterKind::kBound, ValueType::kEnum,
                       static_cast<int64_t>(value), names, help));
}

// An option that adds behaviour. Some default search turns it on, and a verdict
// says so if it was off.
inline bool Feature(const char* name, bool value, const char* help) {
  return internal::Listed(name, ParameterKind::kFeature, ValueType::kBool,
                          value ? 1 : 0, {}, help) != 0;
}

// The same, for one that is added later: a trace that lacks it has it off.
inline bool LaterFeature(const char* name, bool value, const char* help) {
  return internal::Listed(name, ParameterKind::kFeature, ValueType::kBool,
                          value ? 1 : 0, {}, help, /*before=*/0) != 0;
}

// One more search that `check` makes when it is given no bound and no feature.
// `settings` change the defaults, as in "qps=2 wrs<=2", where `<=` only lowers
// one. A feature that no such search turns on gets a search of its own. Such
// features are also tried all together, for up to 2 million states; if that is
// too few, the verdict says so and stands.
inline void DefaultSearch(const char* settings) {
  internal::Declarations().DefaultSearch(settings);
}

// Behaviour that differs between variants. `--set` can override it.
inline bool Switch(const char* name, bool value, const char* help) {
  return internal::Listed(name, ParameterKind::kSwitch, ValueType::kBool,
                          value ? 1 : 0, {}, help) != 0;
}

template <typename Enum>
Enum Switch(const char* name, Enum value, Names names, const char* help) {
  return static_cast<Enum>(
      internal::Listed(name, ParameterKind::kSwitch, ValueType::kEnum,
                       static_cast<int64_t>(value), names, help));
}

// A named set of switch values: those of the earlier variant `base`, if any,
// and then `switches`, written as "a=true b=false".
struct VariantSpec {
  const char* base = "";
  const char* switches = "";
};

inline void Variant(const char* name, const VariantSpec& spec,
                    const char* help) {
  internal::Declarations().Variant(name, spec.base, spec.switches, help);
}

// Without this call the last variant is the default.
inline void DefaultVariant(const char* name) {
  internal::Declarations().DefaultVariant(name);
}

// A guarantee from the hardware; true unless the user drops it. Dropping one
// must only ever add behaviour, which `otherwise` describes.
inline bool Assumption(const char* name, Evidence evidence,
                       const char* guarantee, const char* otherwise) {
  return internal::Declarations().Granted(name, evidence, guarantee, otherwise);
}

// Refuses a combination of parameters, as bad usage. A default search does
// without what is refused, and its verdict gives the reason.
inline void Require(bool condition, const char* reason) {
  if (!condition) {
    internal::Declarations().Reject(reason);
  }
}

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_SETTINGS_H_
