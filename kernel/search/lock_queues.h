// Says whether a thread that finds a lock held may put off joining its queue.
// Locks have queues because, under weak fairness alone, a thread that polls
// under a mutex would starve the others.
//
// Joining late is the same as waiting, if the lock is only ever taken and
// released: not tried, shared, overwritten or freed. But a thread outside the
// queue can starve, so a search that finds a loop is made again with queues.

#ifndef CQCHECK_KERNEL_SEARCH_LOCK_QUEUES_H_
#define CQCHECK_KERNEL_SEARCH_LOCK_QUEUES_H_

#include <cstdint>

#include "absl/container/flat_hash_set.h"
#include "kernel/search/footprint.h"

namespace cq::kernel {

class LockQueues {
 public:
  LockQueues(LearningGate& gate, bool may_be_skipped)
      : gate_(gate), may_be_skipped_(may_be_skipped) {}

  // Call this for each new kind of access, once it has passed the gate.
  void Add(const FootprintEntry& access);
  // The answer stays the same until Adopt().
  bool MayBeSkipped(uint32_t lock);
  // The search has found a fair loop.
  void DistrustLoops();

  int lesson_count() const { return lesson_count_; }
  void Adopt();

 private:
  LearningGate& gate_;
  bool may_be_skipped_;
  // Both hold addresses divided by the size of a lock.
  absl::flat_hash_set<uint32_t> otherwise_used_;
  absl::flat_hash_set<uint32_t> skipped_;  // In this search.
  int lesson_count_ = 0;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_LOCK_QUEUES_H_
