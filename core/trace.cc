#include "core/trace.h"

#include <string>

#include "absl/strings/str_cat.h"

namespace cq {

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
  return text;
}

}  // namespace cq
