// Finds runs in which a duty stays pending for ever although every fair step
// keeps getting its turn.
//
// Fairness is weak and belongs to steps, each an action with its choices: a
// cycle is fair if every fair step that is enabled in all of its states is also
// taken on it. A strongly connected component holds such a cycle exactly when
// the same is true of the component as a whole.
//
// Cycles of one state are stuck states, which the search itself reports.

#ifndef CQCHECK_CHECKER_LIVENESS_FAIR_CYCLES_H_
#define CQCHECK_CHECKER_LIVENESS_FAIR_CYCLES_H_

#include <map>
#include <vector>

#include "absl/status/status.h"
#include "checker/search/search.h"
#include "core/trace.h"

namespace cq {

struct Lasso {
  StateId entry = 0;  // No fair cycle of its duty is nearer to the start.
  std::vector<Step> loop;
};

// Finds a lasso for each of `duties` that has one. The search must have
// finished, with these among its cycle duties. After a limit, `lassos` has
// those found so far.
absl::Status FindFairCycles(Search& search, DutySet duties,
                            std::map<int, Lasso>& lassos);

}  // namespace cq

#endif  // CQCHECK_CHECKER_LIVENESS_FAIR_CYCLES_H_
