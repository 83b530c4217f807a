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
    std::optional<Condition> if_false;
    std::optional<Condition> if_true;
  };

  struct Drawn {
    Handle value = 0;
    Condition condition = {};
    Range range;
  };

  explicit Arithmetic(Algebra& algebra)
      : terms_(algebra.terms), conditions_(algebra.conditions) {}

  Handle Combine(abi::SeqOperation operation, Handle a, Handle b);
  Outcomes Compare(Condition condition, abi::SeqOperation operation, Handle a,
                   Handle b);
  // Any value from `low` to `high`, which `condition` keeps in that order. If
  // that takes a variable, it has this index.
  const Drawn& Between(Condition condition, Handle low, Handle high, int index);

 private:
  Term Apply(abi::SeqOperation operation, Handle a, Handle b);

  Terms& terms_;
  Conditions& conditions_;
  absl::flat_hash_map<std::tuple<Handle, Handle, abi::SeqOperation>, Handle>
      combined_;
  absl::flat_hash_map<std::tuple<Handle, Handle, Condition, abi::SeqOperation>,
                      Outcomes>
      compared_;
  absl::flat_hash_map<std::tuple<Handle, Handle, Condition, int>, Drawn> drawn_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_ARITHMETIC_H_
