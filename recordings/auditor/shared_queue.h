// The receives of an SRQ. They belong to no QP until they complete, and QPs may
// take them in any order.

#ifndef CQCHECK_RECORDINGS_AUDITOR_SHARED_QUEUE_H_
#define CQCHECK_RECORDINGS_AUDITOR_SHARED_QUEUE_H_

#include <cstdint>

#include "absl/container/flat_hash_map.h"

namespace cq::recordings {

class SharedQueue {
 public:
  void Add(uint64_t wr_id) { ++counts_[wr_id]; }
  bool Has(uint64_t wr_id) const { return counts_.contains(wr_id); }
  uint64_t Count(uint64_t wr_id) const {
    const auto found = counts_.find(wr_id);
    return found == counts_.end() ? 0 : found->second;
  }
  void Take(uint64_t wr_id) {
    const auto found = counts_.find(wr_id);
    if (found != counts_.end() && --found->second == 0) {
      counts_.erase(found);
    }
  }

  // Some receive may have been used without the log showing it.
  void LoseCount() { exact_ = false; }
  bool exact() const { return exact_; }
  bool SurelyHasAny() const { return exact_ && !counts_.empty(); }

 private:
  absl::flat_hash_map<uint64_t, uint64_t> counts_;
  bool exact_ = true;
};

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_AUDITOR_SHARED_QUEUE_H_
