// What each property asks of the device: a set of assumptions under which it
// holds with every other one dropped, and from which none can be spared.
//
// The set is the one that results from dropping the assumptions one after
// another, the worst backed first, and keeping each whose loss breaks the
// property. Drops accumulate, so where either of two guarantees is enough, the
// better backed one is named. The set that is named has itself been searched.

#ifndef CQCHECK_CHECKER_ANALYSIS_ASSUMPTIONS_H_
#define CQCHECK_CHECKER_ANALYSIS_ASSUMPTIONS_H_

#include "absl/status/statusor.h"
#include "checker/check.h"
#include "core/analysis.h"
#include "core/configuration.h"
#include "core/system.h"

namespace cq {

// What `settings` drops stays dropped. `options.on_finding` is called only for
// what is broken with all other assumptions granted.
absl::StatusOr<AssumptionNeeds> FindAssumptionNeeds(
    const Model& model, const Settings& settings, const CheckOptions& options);

}  // namespace cq

#endif  // CQCHECK_CHECKER_ANALYSIS_ASSUMPTIONS_H_
