// Minimises a campaign's findings in a child process, a batch at a time, within
// an allowance of CPU time. Shrinking by edits is quick and comes first. The
// exhaustive search gets only part of the allowance, so that some is left for
// edits.

#ifndef CQCHECK_FUZZ_JOBS_BACKGROUND_MINIMIZER_H_
#define CQCHECK_FUZZ_JOBS_BACKGROUND_MINIMIZER_H_

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "checker/search/limits.h"
#include "core/system.h"
#include "fuzz/store/finding_store.h"
#include "support/child.h"

namespace cq {

class BackgroundMinimizer {
 public:
  BackgroundMinimizer(const Model& model, FindingStore& findings,
                      uint64_t max_memory_bytes)
      : model_(model),
        findings_(findings),
        max_memory_bytes_(max_memory_bytes) {}

  // Null while there is no batch.
  Child* child() const { return child_.get(); }

  // Starts a batch if one is due. `spent` of `allowance` seconds are gone.
  absl::Status StartBatch(double allowance, double spent, bool may_search);

  // Call this once the child has ended and its messages are in the store.
  // Returns the CPU seconds that it took.
  double EndBatch();

 private:
  void ShrinkBatch(const Limits& limits) const;
  void SearchBatch(const Limits& limits) const;

  const Model& model_;
  FindingStore& findings_;
  const uint64_t max_memory_bytes_;
  std::unique_ptr<Child> child_;
  // Copies, since workers may replace an entry meanwhile.
  std::vector<std::pair<FindingStore::Key, FindingStore::Entry>> batch_;
  bool searching_ = false;
  double seconds_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_JOBS_BACKGROUND_MINIMIZER_H_
