// Finds the values for which a symbolic state is stuck: no fair branch changes
// it. Some values of a state may be stuck while others move on, so it is not
// enough that a fair branch exists.

#ifndef CQCHECK_CHECKER_SYMBOLIC_STUCK_H_
#define CQCHECK_CHECKER_SYMBOLIC_STUCK_H_

#include <map>
#include <optional>

#include "checker/symbolic/branch.h"
#include "checker/symbolic/regions.h"
#include "checker/symbolic/solver.h"
#include "core/description.h"

namespace cq {

class StuckFinder {
 public:
  StuckFinder(const Description& description, ProofTables& tables)
      : description_(description), tables_(tables) {}

  // The query that the stuck values of `view` meet, or nothing if it has none.
  // It may ask the solver.
  std::optional<Query> Find(const StateBehaviour& behaviour,
                            const ObservedCase& observed);

 private:
  // For each poll, the budget that it keeps to.
  using Budgets = std::map<int, int64_t>;

  std::optional<Query> FindWith(const StateBehaviour& behaviour,
                                const ObservedCase& observed,
                                const Budgets& budgets);
  void Exclude(const StateBehaviour& behaviour, const Branch& branch,
               Query& query);
  bool Satisfiable(const Query& query);

  const Description& description_;
  ProofTables& tables_;
  std::map<Query, bool> answers_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_STUCK_H_
