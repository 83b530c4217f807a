// Which QPs to judge at an `idle` or a `quiesce`. A QP's verdict can differ
// from the last one only if it or its peer has changed, the wait is longer, or
// its peer's SRQ has been refilled. The rest are left alone.

#ifndef CQCHECK_RECORDINGS_AUDITOR_SILENCE_SCHEDULE_H_
#define CQCHECK_RECORDINGS_AUDITOR_SILENCE_SCHEDULE_H_

#include <cstdint>
#include <set>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "recordings/auditor/qp_auditor.h"
#include "recordings/auditor/shared_queue.h"
#include "recordings/log/event.h"

namespace cq::recordings {

class SilenceSchedule {
 public:
  // Schedules the QP for the next `quiesce`, and the next `idle` of each of its
  // CQs.
  void Add(const QpAuditor& qp);
  // For the next `idle` of its send CQ that is at least this long.
  void AddAfter(const QpAuditor& qp, uint64_t idle_ms);
  // For the next `quiesce` at which the SRQ has a receive.
  void AddUntilRefilled(const QpAuditor& qp, const SharedQueue& shared) {
    starved_[&shared].insert(qp.id());
  }
  void Remove(const QpAuditor& qp);

  void Refilled(const SharedQueue& shared) {
    if (starved_.contains(&shared)) {
      refilled_.insert(&shared);
    }
  }

  // In order, so that findings are too. Some may have been destroyed.
  std::set<Id> TakeDue(const Event& silence);

 private:
  void CancelWait(const QpAuditor& qp);

  std::set<Id> at_quiesce_;
  // The CQ, the least `idle_ms`, and the QP.
  std::set<std::tuple<Id, uint64_t, Id>> at_idle_;
  absl::flat_hash_map<Id, uint64_t> wait_ms_;
  absl::flat_hash_map<const SharedQueue*, absl::flat_hash_set<Id>> starved_;
  absl::flat_hash_set<const SharedQueue*> refilled_;
};

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_AUDITOR_SILENCE_SCHEDULE_H_
