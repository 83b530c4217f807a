// The check, for every value of every Seq choice at once: the safety properties
// and stuck states. Fair cycles and advisory counts are left to Check().
//
// Control state stays concrete and packed, and the search is that of Check().
// Each Seq is an integer term (terms.h) under a path condition (conditions.h).
// executor.h runs the model on such a state, regions.h makes the result
// canonical, stuck.h finds stuck values, and concrete_steps.h builds a trace.
//
//   CQ_ASSIGN_OR_RETURN(Result result, Prove(model, settings, {}, {}));

#ifndef CQCHECK_CHECKER_SYMBOLIC_PROVE_H_
#define CQCHECK_CHECKER_SYMBOLIC_PROVE_H_

#include "absl/status/statusor.h"
#include "checker/check.h"
#include "checker/symbolic/solver.h"
#include "core/configuration.h"
#include "core/result.h"
#include "core/system.h"

namespace cq {

// As Check(), but on one thread and from the initial state. A query that gets
// no answer is a limit. A model that never calls ChooseSeq() is
// InvalidArgument.
absl::StatusOr<Result> Prove(const Model& model, const Settings& settings,
                             const CheckOptions& options,
                             const SolverOptions& solver);

// The same for each default search, as CheckAll().
absl::StatusOr<Result> ProveAll(const Model& model, const Settings& settings,
                                const CheckOptions& options,
                                const SolverOptions& solver);

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_PROVE_H_
