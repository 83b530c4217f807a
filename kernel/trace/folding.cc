#include "kernel/trace/folding.h"

#include <algorithm>
#include <iterator>
#include <span>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "core/configuration.h"
#include "kernel/run/machine.h"

namespace cq::kernel {
namespace {

// A part's first choice is its function.
const std::string& FunctionOf(const SingleStep& part) {
  return part.step.choices[0].value;
}

std::span<const NamedValue> OwnChoicesOf(const SingleStep& part) {
  return std::span(part.step.choices).subspan(1);
}

std::string EndOf(std::span<const SingleStep> run) {
  const SingleStep& last = run.back();
  if (last.violates || last.blocks) {
    return last.violates ? "violation" : "blocked";
  }
  return absl::StrCat(FunctionOf(last), "/",
                      std::ranges::count(run, FunctionOf(last), FunctionOf));
}

// A choice is found by its name, so a step cannot have two of one name. A
// reordering always belongs to a step's first part.
bool CanAdd(const SingleStep& part, const Step& step) {
  return part.step.action == step.action &&
         IndexOf(step.choices, kUntilChoice) < 0 &&
         std::ranges::none_of(
             OwnChoicesOf(part),
             [&](const NamedValue& choice) {
               return IsReorderingChoice(choice) ||
                      IndexOf(step.choices, choice.name) >= 0;
             });
}

}  // namespace

std::optional<StepEnd> StepEnd::Parse(const std::string& text) {
  StepEnd until;
  until.stops_at_violation_ = text == "violation";
  if (text == "violation" || text == "blocked") {
    return until;
  }
  const size_t slash = text.find('/');
  until.function_ = text.substr(0, slash);
  if (slash == 0 || slash == std::string::npos ||
      !absl::SimpleAtoi(text.substr(slash + 1), &until.count_) ||
      until.count_ < 1) {
    return std::nullopt;
  }
  return until;
}

bool StepEnd::IsLast(const SingleStep& part) {
  const bool is_counted = FunctionOf(part) == function_ && ++taken_ == count_;
  return is_counted || part.blocks || (part.violates && stops_at_violation_);
}

void Fold(const std::vector<SingleStep>& parts, Trace& trace) {
  const std::optional<int> loop_part = trace.loop_start;
  trace.steps.clear();
  for (int first = 0, end = 0; first < std::ssize(parts); first = end) {
    if (loop_part == first) {
      trace.loop_start = static_cast<int>(trace.steps.size());
    }
    Step& step = trace.steps.emplace_back(parts[first].step);
    for (end = first + 1; end < std::ssize(parts) && loop_part != end &&
                          !parts[end - 1].violates &&
                          !parts[end - 1].ends_work && CanAdd(parts[end], step);
         ++end) {
      std::ranges::copy(OwnChoicesOf(parts[end]),
                        std::back_inserter(step.choices));
    }
    step.choices.push_back(
        {kUntilChoice, EndOf(std::span(parts).subspan(first, end - first))});
  }
  if (loop_part >= std::ssize(parts)) {
    trace.loop_start = static_cast<int>(trace.steps.size());
  }
}

}  // namespace cq::kernel
