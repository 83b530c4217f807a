// Finds the access that each of a run's reorderings has passed: the one that
// lets another thread observe the reordering.

#ifndef CQCHECK_KERNEL_TRACE_REORDERED_PAIRS_H_
#define CQCHECK_KERNEL_TRACE_REORDERED_PAIRS_H_

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "kernel/run/access_log.h"
#include "kernel/run/reorderer.h"

namespace cq::kernel {

class ReorderedPairs {
 public:
  struct LoggedStep {
    int thread = 0;
    std::string name;  // Such as "load of cqe.qpn at cq.c:12".
    bool is_load = false;
    bool is_access = false;
    Reorderer::Facts facts;
    std::vector<Access> accesses;
  };

  // Call this for each single step in turn.
  void Add(LoggedStep step) { steps_.push_back(std::move(step)); }

  // For a step that has a reordering: the two accesses, and what would order
  // them.
  std::vector<std::string> NotesOf(size_t step) const;

 private:
  bool Conflicts(size_t one, size_t other) const;
  const LoggedStep* PassedByLoad(size_t load) const;
  const LoggedStep* PassingStore(size_t store) const;

  std::vector<LoggedStep> steps_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_TRACE_REORDERED_PAIRS_H_
