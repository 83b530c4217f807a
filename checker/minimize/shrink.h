// The quick half of minimising: edits to the steps, and smaller parameters.

#ifndef CQCHECK_CHECKER_MINIMIZE_SHRINK_H_
#define CQCHECK_CHECKER_MINIMIZE_SHRINK_H_

#include "absl/status/statusor.h"
#include "checker/minimize/trial.h"
#include "checker/search/limits.h"
#include "core/result.h"
#include "core/system.h"
#include "core/trace.h"

namespace cq {

// Whether the deadline has passed, or the run has been interrupted.
bool Expired(const Limits& limits);

// Replays `trace`, and returns what it expects. If that does not happen, the
// error is NotFound, or FailedPrecondition for a step that is not enabled.
absl::StatusOr<Finding> Confirm(const Model& model, const Trace& trace);

// A confirmed finding with the same cause, from which no single step can be
// removed; or the best so far, if the limits run out. No parameter goes below
// the default of `check`, where a model may misbehave for other reasons.
absl::StatusOr<Finding> Shrink(const Model& model, const Finding& finding,
                               const Limits& limits);

// The same for a trace that shows a fault in the model's own code.
absl::StatusOr<Trace> ShrinkFault(const Model& model, const Trace& trace,
                                  const std::string& fault_key,
                                  const Limits& limits);

// `finding` with as many steps, at the smallest bounds that still show it.
absl::StatusOr<Finding> Tighten(const Model& model, const Finding& finding,
                                const Limits& limits);

// The system's settings, with no bound above the default of `check`.
Settings AtMostDefaults(const System& system);

}  // namespace cq

#endif  // CQCHECK_CHECKER_MINIMIZE_SHRINK_H_
