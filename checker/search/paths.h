// From keys back to steps. No search stores a state's parent, so it expands
// again the few states among which the parent must be.

#ifndef CQCHECK_CHECKER_SEARCH_PATHS_H_
#define CQCHECK_CHECKER_SEARCH_PATHS_H_

#include <optional>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/search/record.h"
#include "checker/search/state_store.h"
#include "core/system.h"

namespace cq {

// The states from `first_child` on were found from `first_parent` on.
struct ParentRange {
  StateNumber first_parent;
  uint64_t first_child;  // A StateId. Padding would reach a checkpoint unset.
};

// The index of the range that holds the parent of `state`, which must not be 0.
size_t ParentRangeOf(std::span<const ParentRange> parent_ranges, StateId state);

// The first of the states from `first` up to `end` that leads to `child`.
absl::StatusOr<std::optional<StateId>> FindParent(Expander& expander,
                                                  const StateStore& store,
                                                  StateId first, StateId end,
                                                  const Key& child);

absl::StatusOr<Step> StepBetween(Expander& expander, const Key& parent,
                                 const Key& child);

// The error for a state that has lost a successor.
absl::Status SuccessorsChanged();

// A model's fault, with the steps that lead to it.
absl::Status FaultAfter(const absl::Status& fault, Expander& expander,
                        std::vector<Step> from,
                        absl::StatusOr<std::vector<Step>> path);

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_PATHS_H_
