// Finds the points whose accesses may ever conflict with another thread's, in
// any two states. As in Eraser, only a common lock rules that out.
//
// The primitives are compiled with the same hooks as the driver. So wake-ups,
// queueing and frees need no rule of their own: they race only where their
// accesses conflict.

#ifndef CQCHECK_KERNEL_SEARCH_SHARING_H_
#define CQCHECK_KERNEL_SEARCH_SHARING_H_

#include <cstdint>
#include <functional>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernel/search/footprint.h"
#include "kernel/search/lock_queues.h"
#include "kernel/search/points.h"

namespace cq::kernel {

class Sharing {
 public:
  Sharing(LearningGate& gate, Points& points, const LockSets& lock_sets,
          LockQueues& lock_queues)
      : gate_(gate),
        points_(points),
        lock_sets_(lock_sets),
        lock_queues_(lock_queues) {}

  void Add(Footprint footprint);
  // Calls `on_shared` once another thread may conflict with the access.
  void Watch(const FootprintEntry& access, bool counts_frees,
             std::function<void()> on_shared);
  void Forget();

 private:
  // Accesses that differ only in their point.
  struct Accessor {
    FootprintEntry access;
    bool is_shared = false;
    std::vector<uint32_t> points;  // Until it is shared.
    int watch = -1;  // Among `watches_`, if it stands for no footprint.
    bool counts_frees = true;
  };

  void Compare(Accessor& accessor, const Accessor& other);
  void Index(uint32_t number);

  LearningGate& gate_;
  Points& points_;
  const LockSets& lock_sets_;
  LockQueues& lock_queues_;  // Is told of each new kind of access.
  std::vector<Accessor> accessors_;
  std::vector<std::function<void()>> watches_;
  absl::flat_hash_map<std::tuple<uint64_t, uint64_t>, uint32_t> numbers_;
  absl::flat_hash_map<uint32_t, std::vector<uint32_t>> by_chunk_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_SHARING_H_
