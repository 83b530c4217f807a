#include "core/trace.h"

#include <string>

#include "absl/strings/str_cat.h"

namespace cq {
namespace {

constexpr char kAfter[] = ", after ";

}  // namespace

bool IsReorderingChoice(const NamedValue& choice) {
  return choice.name == kDelayedStoreChoice || choice.name == kOldLoadChoice;
}

bool HasReordering(std::span<const Step> steps) {
  return std::ranges::any_of(steps, [](const Step& step) {
    return std::ranges::any_of(step.choices, [](const NamedValue& choice) {
      return IsReorderingChoice(choice) && choice.value == "true";
    });
  });
}

std::pair<bool, size_t> Complexity(const Trace& trace) {
  return {HasReordering(trace.steps), trace.steps.size()};
}

std::string StepText(const Step& step) {
  std::string text = step.action;
  for (const NamedValue& choice : step.choices) {
    absl::StrAppend(&text, " ", choice.name, "=", choice.value);
  }
  return text;
}

std::string CauseText(const Cause& cause) {
  std::string text = cause.clause;
  if (!cause.function.empty()) {
    absl::StrAppend(&text, ", in ", cause.function);
  }
  if (!cause.tag.empty()) {
    absl::StrAppend(&text, " (", cause.tag, ")");
  }
  if (!cause.after.empty()) {
    absl::StrAppend(&text, kAfter, cause.after);
  }
  return text;
}

Cause ClauseOf(const Cause& cause) { return {cause.property, cause.clause}; }

Cause WithoutAfter(Cause cause) {
  cause.after.clear();
  return cause;
}

std::string ActionAfter(const std::string& text) {
  const size_t start = text.rfind(kAfter);
  const std::string rest =
      start == std::string::npos ? "" : text.substr(start + sizeof(kAfter) - 1);
  return rest.find(' ') == std::string::npos ? rest : "";
}

std::string WithoutAfter(const std::string& text) {
  return ActionAfter(text).empty() ? text : text.substr(0, text.rfind(kAfter));
}

bool NamesCause(const std::string& text, const Cause& cause) {
  const std::string plain = CauseText(WithoutAfter(cause));
  // A trace may be older than its cause's tag.
  return text == plain || text.starts_with(plain + kAfter) ||
         text == CauseText({"", cause.clause, cause.function});
}

}  // namespace cq
