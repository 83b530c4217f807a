// A run of a model as plain data. Steps name actions and choices, never
// indices, so a trace outlives edits to the model and runs on other variants.

#ifndef CQCHECK_CORE_TRACE_H_
#define CQCHECK_CORE_TRACE_H_

#include <compare>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "core/configuration.h"
#include "core/description.h"

namespace cq {

struct Step {
  std::string action;
  std::vector<NamedValue> choices;
  // Its line in the file that it was read from, or 0.
  int line = 0;

  bool operator==(const Step& other) const {
    return action == other.action && choices == other.choices;
  }
};

// Identifies a bug. A cause holds no line number, so it survives edits to the
// model.
struct Cause {
  std::string property;
  std::string clause;
  std::string function;  // That reported the event; empty for a hang.
  std::string tag;
  // For a hang: the action after which no fair run could avoid it. Only a
  // replay works this out, and it is empty if there is no such step.
  std::string after;

  auto operator<=>(const Cause&) const = default;
};

struct Trace {
  std::string model;
  Settings settings;
  // The property that the steps break or, with `expect_holds`, that holds under
  // these settings. Empty if the trace expects nothing.
  std::string expect;
  bool expect_holds = false;
  // CauseText() of the expected violation; empty for any cause.
  std::string cause;
  std::vector<Step> steps;
  // In a liveness trace, the steps from this index on repeat for ever. It is
  // steps.size() if the run is stuck in its last state.
  std::optional<int> loop_start;

  bool operator==(const Trace&) const = default;
};

// The choices by which a step of kernel code takes a reordering.
inline constexpr char kDelayedStoreChoice[] = "delayed_store";
inline constexpr char kOldLoadChoice[] = "old_load";

bool IsReorderingChoice(const NamedValue& choice);
bool HasReordering(std::span<const Step> steps);

// Of two traces for one cause, the one with the lesser of these is kept. So a
// trace has a reordering only if none was found without.
std::pair<bool, size_t> Complexity(const Trace& trace);

// "post_send opcode=SEND signaled=true".
std::string StepText(const Step& step);

// "CLAUSE, in FUNCTION (TAG), after ACTION", less the parts that are empty.
// With the property it identifies the cause.
std::string CauseText(const Cause& cause);

// A hang's cause as an engine knows it: only the property and the clause.
Cause ClauseOf(const Cause& cause);
Cause WithoutAfter(Cause cause);

// The same for the text of a cause, and the `after` that it leaves out.
std::string WithoutAfter(const std::string& text);
std::string ActionAfter(const std::string& text);

// Whether `text` is that of `cause`, whichever action a hang comes after.
bool NamesCause(const std::string& text, const Cause& cause);

}  // namespace cq

#endif  // CQCHECK_CORE_TRACE_H_
