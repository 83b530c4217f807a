// Keeps deadlocks visible when critical sections are merged.
//
// A critical section with no race inside is part of one transaction, which is
// Lipton's reduction. But threads that take locks in a cycle deadlock only if
// each is preempted between its two locks. So this records the nestings, and
// makes each acquisition on a cycle a racing step.

#ifndef CQCHECK_KERNEL_SEARCH_LOCK_ORDER_H_
#define CQCHECK_KERNEL_SEARCH_LOCK_ORDER_H_

#include <cstdint>
#include <set>
#include <tuple>

#include "kernel/search/points.h"

namespace cq::kernel {

class LockOrder {
 public:
  LockOrder(LearningGate& gate, Points& points)
      : gate_(gate), points_(points) {}

  // One transaction took `outer` at `point`, and then asked for `inner`.
  void Add(uint32_t outer, uint32_t point, uint32_t inner);
  void Forget() { nestings_.clear(); }

 private:
  bool Leads(uint32_t from, uint32_t to, std::set<uint32_t>& seen) const;

  LearningGate& gate_;
  Points& points_;
  // Outer lock, inner lock, point.
  std::set<std::tuple<uint32_t, uint32_t, uint32_t>> nestings_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_LOCK_ORDER_H_
