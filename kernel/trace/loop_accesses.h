// Records what the loop of a hang's trace reads and writes. The loop repeats
// exactly if all that it reads is as it was, so counters may go on counting.

#ifndef CQCHECK_KERNEL_TRACE_LOOP_ACCESSES_H_
#define CQCHECK_KERNEL_TRACE_LOOP_ACCESSES_H_

#include <set>
#include <span>
#include <string>
#include <tuple>

#include "kernel/run/access_log.h"

namespace cq::kernel {

class LoopAccesses {
 public:
  void Add(std::span<const Access> accesses);
  // Returns `present`, with `earlier`'s bytes wherever the loop only writes.
  // Call it within Machine::Use(). It leaves `present` in memory.
  std::string WithUnreadMemoryOf(const std::string& earlier,
                                 const std::string& present) const;

 private:
  // Whether each reads, its address and its size.
  std::set<std::tuple<bool, uint32_t, uint32_t>> accesses_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_TRACE_LOOP_ACCESSES_H_
