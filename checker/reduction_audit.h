// Checks a model's Reduce() one step at a time, along random runs of the
// unreduced model. This reaches bounds that are too large to search twice.
//
// A state and its reduced form must have the same duties, and their steps the
// same violations and the same reduced successors. If that holds in every
// state, no verdict and no shortest trace can differ.

#ifndef CQCHECK_CHECKER_REDUCTION_AUDIT_H_
#define CQCHECK_CHECKER_REDUCTION_AUDIT_H_

#include <span>

#include "absl/status/status.h"
#include "core/system.h"
#include "core/trace.h"

namespace cq {

// Audits at least `states` states that follow `from`, not all of them
// different, and the same ones each time. A difference is Aborted, with the
// steps that lead to it.
absl::Status AuditReduction(const System& system, int states,
                            std::span<const Step> from = {});

}  // namespace cq

#endif  // CQCHECK_CHECKER_REDUCTION_AUDIT_H_
