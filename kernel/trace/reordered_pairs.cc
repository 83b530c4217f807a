#include "kernel/trace/reordered_pairs.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace cq::kernel {

bool ReorderedPairs::Conflicts(size_t one, size_t other) const {
  return steps_[one].thread != steps_[other].thread &&
         std::ranges::any_of(steps_[one].accesses, [&](const Access& mine) {
           return std::ranges::any_of(
               steps_[other].accesses, [&](const Access& theirs) {
                 return mine.Overlaps(theirs.address,
                                      theirs.address + theirs.bytes) &&
                        !mine.is_moved && Conflict(mine.kind, theirs.kind);
               });
         });
}

// Starting at the store that the load misses, finds the thread's first access
// that conflicts with an earlier one of another thread.
const ReorderedPairs::LoggedStep* ReorderedPairs::PassedByLoad(
    size_t load) const {
  const int thread = steps_[load].thread;
  size_t missed = load;
  for (size_t step = load; step-- > 0;) {
    if (steps_[step].thread == thread &&
        (steps_[step].facts.orders & CQ_ORDERS_LOADS) != 0) {
      break;
    }
    missed = Conflicts(load, step) ? step : missed;
  }
  for (size_t own = missed; own < load; ++own) {
    for (size_t other = missed; steps_[own].thread == thread && other < own;
         ++other) {
      if (Conflicts(own, other)) {
        return &steps_[own];
      }
    }
  }
  return nullptr;
}

// While the store is delayed, finds the first access of another thread that
// conflicts with a later one of this thread, and returns the latter.
const ReorderedPairs::LoggedStep* ReorderedPairs::PassingStore(
    size_t store) const {
  const int thread = steps_[store].thread;
  for (size_t other = store + 1; other < steps_.size(); ++other) {
    if (steps_[other].thread == thread && steps_[other].facts.commits) {
      break;
    }
    for (size_t own = other - 1; own > store; --own) {
      if (steps_[own].thread == thread && Conflicts(own, other)) {
        return &steps_[own];
      }
    }
  }
  return nullptr;
}

std::vector<std::string> ReorderedPairs::NotesOf(size_t step) const {
  if (step >= steps_.size() || !steps_[step].facts.taken) {
    return {};
  }
  const LoggedStep& moved = steps_[step];
  const bool is_old = moved.facts.taken == Reordering::kOldLoad;
  const LoggedStep* const other =
      is_old ? PassedByLoad(step) : PassingStore(step);
  if (other == nullptr) {
    return {absl::StrCat("the ", moved.name,
                         is_old ? " is made early" : " is delayed",
                         ", and passes no racing access")};
  }
  const char* remedy = "A full barrier between the two, smp_mb() or mb(),";
  if (is_old && other->is_load) {
    remedy = "A read barrier between the two, smp_rmb() or dma_rmb(),";
  } else if (!is_old && !other->is_load) {
    remedy = other->is_access
                 ? "A write barrier between the two, smp_wmb() or dma_wmb(),"
                 : "A wmb() between the two, or a write that is not relaxed,";
  }
  return {absl::StrCat("reordered: the ", moved.name,
                       is_old ? " is made before the " : " is seen after the ",
                       other->name),
          absl::StrCat(remedy, " would order them.")};
}

}  // namespace cq::kernel
