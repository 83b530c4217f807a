// Turns a path through symbolic states into concrete steps.
//
// The path is run again, and each branch's condition is rewritten in terms of
// the values drawn since the start. Those then get the smallest values that
// meet all the conditions, the last drawn first: messages come out short, and
// the starting sequence number as large as it has to be.

#ifndef CQCHECK_CHECKER_SYMBOLIC_CONCRETE_STEPS_H_
#define CQCHECK_CHECKER_SYMBOLIC_CONCRETE_STEPS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "checker/search/search.h"
#include "checker/symbolic/symbolic_expander.h"
#include "core/trace.h"

namespace cq {

absl::StatusOr<std::vector<Step>> ConcreteSteps(
    ProofContext& proof, const SearchDetection& detection);

// The last step has the choices that were drawn before the fault.
absl::StatusOr<std::vector<Step>> ConcreteSteps(
    ProofContext& proof, const ProofContext::Fault& fault);

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_CONCRETE_STEPS_H_
