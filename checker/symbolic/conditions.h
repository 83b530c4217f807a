// Path conditions: sets of literals that all hold. Every condition here can be
// met, so a question about one more literal needs only the literals that share
// variables with it. Such slices recur, and each goes to the solver once.
//
// Call anything that may ask the solver inside Solver::Attempt().

#ifndef CQCHECK_CHECKER_SYMBOLIC_CONDITIONS_H_
#define CQCHECK_CHECKER_SYMBOLIC_CONDITIONS_H_

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "checker/symbolic/lists.h"
#include "checker/symbolic/solver.h"
#include "checker/symbolic/terms.h"

namespace cq {

// Condition{} is always true.
enum class PathCondition : uint32_t {};

class PathConditions {
 public:
  PathConditions(Terms& terms, Solver& solver)
      : terms_(terms), solver_(solver) {}

  // Sorted.
  const std::vector<Term>& operator[](PathCondition condition) const {
    return lists_[condition];
  }

  // The caller knows that the results of these two can be met.
  PathCondition Of(std::vector<Term> literals);
  PathCondition And(PathCondition condition, Term literal);

  // Whether some values meet both.
  bool Allows(PathCondition condition, Term literal);
  bool Implies(PathCondition condition, Term literal) {
    return !Allows(condition, terms_.Not(literal));
  }
  bool Implies(PathCondition stronger, PathCondition weaker);

  // "`a` or `b`", if they differ only in one literal and its opposite.
  std::optional<PathCondition> Either(PathCondition a, PathCondition b);

  // `term`, less the remainders that `condition` keeps within one period.
  Term Unwrap(PathCondition condition, Term term);

  // What `condition` says about the `live` variables: the values of those that
  // can meet it stay the same. Other variables remain only where no way to
  // remove them is known.
  PathCondition Project(PathCondition condition, const std::vector<Term>& live);

 private:
  // The literals that shared variables connect to `variables`.
  std::vector<Term> Slice(std::vector<Term> literals,
                          std::vector<Term> variables) const;
  std::optional<PathCondition> Eliminate(PathCondition condition,
                                         Term variable);
  PathCondition WithoutImplied(PathCondition condition);

  Terms& terms_;
  Solver& solver_;
  Lists<PathCondition, Term> lists_;
  absl::flat_hash_map<PathCondition, bool> satisfiable_;
  absl::flat_hash_map<std::pair<PathCondition, Term>, bool> allows_;
  absl::flat_hash_map<std::pair<PathCondition, PathCondition>,
                      std::optional<PathCondition>>
      either_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_CONDITIONS_H_
