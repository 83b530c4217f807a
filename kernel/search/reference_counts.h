// Lets the gets and puts of one reference count commute, and so too the loads
// that only ask whether it is positive.
//
// They do commute while the count stays positive in every order. Each state
// checks that it would, even if all threads' next puts came first. A get is
// never brought forward, so there is no order in which the count is lower. A
// count that fails is plain memory from the next search on.

#ifndef CQCHECK_KERNEL_SEARCH_REFERENCE_COUNTS_H_
#define CQCHECK_KERNEL_SEARCH_REFERENCE_COUNTS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "kernel/run/access_log.h"

namespace cq::kernel {

// What some steps of one thread do to a count. Equal uses have equal bytes.
struct CountUse {
  uint32_t address = 0;
  int32_t before = 0;
  int32_t lowest = 0;
};

// Merges `use`, which happens after all of `uses`.
void AddCountUse(const CountUse& use, std::vector<CountUse>& uses);

class ReferenceCounts {
 public:
  explicit ReferenceCounts(LearningGate& gate) : gate_(gate) {}

  // Gives a finished step's accesses their kinds, and adds to `uses`.
  void Classify(std::span<Access> accesses, std::vector<CountUse>& uses);
  // `uses` are those of all threads' next steps from one state.
  void Check(std::span<const CountUse> uses);

  int lesson_count() const { return static_cast<int>(to_be_plain_.size()); }
  void Adopt() { plain_.merge(to_be_plain_); }

 private:
  void MakePlain(uint32_t address);

  LearningGate& gate_;
  // Both hold the addresses of counts.
  absl::flat_hash_set<uint32_t> plain_;
  absl::flat_hash_set<uint32_t> to_be_plain_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_REFERENCE_COUNTS_H_
