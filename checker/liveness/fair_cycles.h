// Finds runs in which a duty stays pending for ever although every fair step
// keeps getting its turn.
//
// Fairness is weak and belongs to steps, each an action with its choices: a
// cycle is fair if it takes every fair step that is enabled in all its states.
// A poll is owed with only one budget. A strongly connected component holds
// such a cycle exactly when the same is true of the component as a whole.
//
// Tarjan's algorithm finds the components of the search's DutyGraph, on one
// thread. Only those with more than one state are expanded again, with labels
// and on all workers, to be judged. A cycle of one state is a stuck state,
// which the search itself reports; most hangs are those.
//
// A lasso's stem is the shortest that reaches a fair cycle. Its loop is fair,
// but not always the shortest.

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
