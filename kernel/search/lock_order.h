// Threads that take locks in a circle can deadlock, but only if each can be set
// aside between its two.

#ifndef CQCHECK_KERNEL_SEARCH_LOCK_ORDER_H_
#define CQCHECK_KERNEL_SEARCH_LOCK_ORDER_H_

#include <cstdint>
#include <set>
#include <tuple>

#include "kernel/search/points.h"

namespace cq::kernel {

class LockOrder {
 public:
  LockOrder(KnowledgeGate& gate, Points& points)
      : gate_(gate), points_(points) {}

  // One transaction took `outer` at `point`, and then asked for `inner`.
  void Add(uint32_t outer, uint32_t point, uint32_t inner);
  void Forget() { nestings_.clear(); }

 private:
  bool Leads(uint32_t from, uint32_t to, std::set<uint32_t>& seen) const;

  KnowledgeGate& gate_;
  Points& points_;
  // Outer lock, inner lock, point.
  std::set<std::tuple<uint32_t, uint32_t, uint32_t>> nestings_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_LOCK_ORDER_H_
