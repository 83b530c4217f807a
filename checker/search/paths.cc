#include "checker/search/paths.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "support/status_macros.h"

namespace cq {

size_t ParentRangeOf(std::span<const ParentRange> parent_ranges,
                     StateId state) {
  return std::ranges::upper_bound(parent_ranges, state, {},
                                  &ParentRange::first_child) -
         parent_ranges.begin() - 1;
}

absl::StatusOr<std::optional<StateId>> FindParent(Expander& expander,
                                                  const StateStore& store,
                                                  StateId first, StateId end,
                                                  const Key& child) {
  constexpr size_t kStatesAtOnce = 8;
  std::vector<uint64_t> parents;
  Expansion expansion;
  for (size_t start = first; start < end; start += kStatesAtOnce) {
    store.ReadKeys(start, std::min<size_t>(start + kStatesAtOnce, end),
                   parents);
    CQ_RETURN_IF_ERROR(expander.TryExpand(parents, expansion));
    size_t successor = 0;
    for (size_t parent = 0; parent < expansion.ends.size(); ++parent) {
      for (; successor < expansion.ends[parent]; ++successor) {
        if (std::equal(child.begin(), child.end(),
                       &expansion.keys[successor * child.size()])) {
          return start + parent;
        }
      }
    }
  }
  return std::nullopt;
}

absl::StatusOr<Step> StepBetween(Expander& expander, const Key& parent,
                                 const Key& child) {
  CQ_ASSIGN_OR_RETURN(const Inspection inspection, expander.Inspect(parent));
  const auto transition =
      std::ranges::find(inspection.transitions, std::optional(child),
                        &Inspection::Transition::target);
  if (transition == inspection.transitions.end()) {
    return SuccessorsChanged();
  }
  return expander.StepOf(transition->label);
}

absl::Status SuccessorsChanged() {
  return absl::InternalError(
      "the model is broken: it is not deterministic, since a state gave other "
      "successors when it was expanded again");
}

absl::Status FaultAfter(const absl::Status& fault, Expander& expander,
                        std::vector<Step> from,
                        absl::StatusOr<std::vector<Step>> path) {
  if (path.ok()) {
    path = expander.RealSteps(from, *path);
  }
  if (!path.ok()) {
    return fault;
  }
  from.insert(from.end(), path->begin(), path->end());
  std::string message =
      absl::StrCat(fault.message(), from.empty() ? "\nin the initial state"
                                                 : "\nafter these steps:");
  for (const Step& step : expander.Folded(std::move(from))) {
    absl::StrAppend(&message, "\n  ", StepText(step));
  }
  return {fault.code(), message};
}

}  // namespace cq
