// Answers a model's operations on terms. A search asks the same few questions
// millions of times, so every answer is remembered.

#ifndef CQCHECK_CHECKER_SYMBOLIC_ARITHMETIC_H_
#define CQCHECK_CHECKER_SYMBOLIC_ARITHMETIC_H_

#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "checker/symbolic/regions.h"
#include "core/kit/abi.h"

namespace cq {

class Arithmetic {
 public:
  using Handle = abi::SeqHandle;

  // The condition that goes with each outcome that is possible.
  struct Outcomes {
    std::optional<PathCondition> if_false;
    std::optional<PathCondition> if_true;
  };

  struct Drawn {
    Handle value = 0;
    PathCondition condition = {};
    Range range;
  };

  explicit Arithmetic(ProofTables& tables)
      : terms_(tables.terms), conditions_(tables.conditions) {}

  Handle Combine(abi::SeqOperation operation, Handle a, Handle b);
  Outcomes Compare(PathCondition condition, abi::SeqOperation operation,
                   Handle a, Handle b);
  // Any value from `low` to `high`, which `condition` keeps in that order. If
  // that takes a variable, it has this index.
  const Drawn& Between(PathCondition condition, Handle low, Handle high,
                       int index);

 private:
  Term Apply(abi::SeqOperation operation, Handle a, Handle b);

  Terms& terms_;
  PathConditions& conditions_;
  absl::flat_hash_map<std::tuple<Handle, Handle, abi::SeqOperation>, Handle>
      combined_;
  absl::flat_hash_map<
      std::tuple<Handle, Handle, PathCondition, abi::SeqOperation>, Outcomes>
      compared_;
  absl::flat_hash_map<std::tuple<Handle, Handle, PathCondition, int>, Drawn>
      drawn_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_ARITHMETIC_H_
