// What running a model on one symbolic state shows, as plain data.

#ifndef CQCHECK_CHECKER_SYMBOLIC_BRANCH_H_
#define CQCHECK_CHECKER_SYMBOLIC_BRANCH_H_

#include <cstdint>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "checker/symbolic/regions.h"
#include "core/kit/abi.h"
#include "core/system.h"

namespace cq {

// Indices for Executor::cause().
using CauseList = absl::InlinedVector<int, 4>;

struct Draw {
  const char* name = "";
  ValueType type = ValueType::kInteger;
  Names names;
  // For a Seq, its handle.
  int64_t value = 0;

  bool operator==(const Draw& other) const {
    return name == other.name && value == other.value;
  }
};

// One way through an action, for the values that meet `condition`. That and
// `field_terms` use the parent's variables, and then the newly drawn ones.
struct Branch {
  int action = -1;
  PathCondition condition = {};
  absl::InlinedVector<Draw, 4> draws;
  CauseList causes;
  // The state after it, unless a fatal violation ends the path.
  bool fatal = false;
  FieldTerms field_terms = {};
  absl::InlinedVector<uint64_t, 12> control;
  // Whether it is fatal or changes the control state.
  bool always_moves = false;
};

// What Observe() says for the values that meet `condition`.
struct ObservedCase {
  PathCondition condition = {};
  DutySet pending = 0;
  CauseList causes;
  bool fatal = false;
};

struct StateBehaviour {
  Region region;  // The parent's.
  std::vector<ObservedCase> observed_cases;
  std::vector<Branch> branches;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_BRANCH_H_
