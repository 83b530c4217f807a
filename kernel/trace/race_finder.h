// Finds the steps of one run that race: the driver's own accesses that conflict
// with another thread's, with no lock, wake-up or hand-over between the two.

#ifndef CQCHECK_KERNEL_TRACE_RACE_FINDER_H_
#define CQCHECK_KERNEL_TRACE_RACE_FINDER_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernel/run/access_log.h"

namespace cq::kernel {

class RaceFinder {
 public:
  // Call this for each single step in turn.
  void Add(int thread, std::span<const Access> accesses);

  bool Races(size_t step) const { return step < races_.size() && races_[step]; }

 private:
  // For each thread, one past its latest step that comes before this one.
  using Clock = std::array<uint32_t, CQ_MAX_THREADS>;

  struct Earlier {
    Access access;
    int thread;
    uint32_t step;
  };

  void Meet(int thread, const Access& access, const Earlier& earlier);

  std::array<Clock, CQ_MAX_THREADS> now_ = {};
  std::vector<Clock> clocks_;  // After each step.
  std::vector<bool> races_;
  // By chunk: each thread's latest access of each kind to the same bytes.
  absl::flat_hash_map<uint32_t, std::vector<Earlier>> latest_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_TRACE_RACE_FINDER_H_
