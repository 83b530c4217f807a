// For tests: checks a model's Reduce() one step at a time, along random runs of
// the unreduced model. This reaches bounds that are too large to search twice.
//
// A state and its reduced form must have the same duties, and their steps the
// same violations and the same reduced successors. If that holds in every
// state, no verdict and no shortest trace can differ.

#ifndef CQCHECK_CHECKER_TESTING_REDUCTION_AUDIT_H_
#define CQCHECK_CHECKER_TESTING_REDUCTION_AUDIT_H_

#include <cstdint>

#include "absl/status/status.h"
#include "core/configuration.h"
#include "core/system.h"

namespace cq::testing {

// Audits at least `states` states, not all of them different. A difference is
// FailedPrecondition, with the steps that lead to it.
absl::Status AuditReduction(const Model& model, const Settings& settings,
                            int states, uint32_t seed = 1);

}  // namespace cq::testing

#endif  // CQCHECK_CHECKER_TESTING_REDUCTION_AUDIT_H_
