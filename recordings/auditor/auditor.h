// Judges a stream of events. It hands each to the QPs that it concerns, and
// keeps what they share: peers, CQs and SRQs.

#ifndef CQCHECK_RECORDINGS_AUDITOR_AUDITOR_H_
#define CQCHECK_RECORDINGS_AUDITOR_AUDITOR_H_

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "core/audit.h"
#include "recordings/auditor/findings.h"
#include "recordings/auditor/qp_auditor.h"
#include "recordings/auditor/reused_numbers.h"
#include "recordings/auditor/silence_schedule.h"
#include "recordings/auditor/work_limit.h"
#include "recordings/log/event.h"

namespace cq::recordings {

class Auditor {
 public:
  explicit Auditor(Audit& audit) : audit_(audit) {}

  // InvalidArgument if no program could have logged this.
  absl::Status Add(const Event& event);

  // Sets the verdicts. If the audit is already marked incomplete, the log was
  // not read to its end.
  void Finish();

 private:
  QpAuditor* Find(std::optional<Id> qp) { return FindQp(qps_, qp); }
  absl::Status Create(const Event& event);
  absl::Status AddToQp(const Event& event);
  void Complete(const Event& event);
  void Modify(QpAuditor& qp, const Event& event);
  void Destroy(QpAuditor& qp);
  void Forget(QpAuditor& qp);
  void FaultBothEnds(QpAuditor& qp);
  // Returns false if it had stopped already.
  bool StopJudging(Id cq);
  void NoteUnrecorded(const Event& event);
  void AddAsyncEvent(const Event& event);
  void JudgeSilence(const Event& silence);
  void JudgeSilence(const Event& silence, QpAuditor& qp);
  // Call this after an event changes a QP. It gives up on the QP if the audit
  // is over its work limit.
  void Changed(QpAuditor& qp, const Event& event);
  void Describe(const Event& meta);

  Audit& audit_;
  Findings findings_;
  MatchingBudget budget_;
  WorkLimit work_limit_;

  QpTable qps_;
  std::set<std::pair<Id, Id>> qps_by_cq_;
  std::map<Id, SharedQueue> shared_queues_;
  std::set<Id> unjudged_cqs_;
  size_t overruns_ = 0;
  ReusedNumbers reused_numbers_{qps_};

  // These keep an event from visiting QPs to which it can make no difference.
  absl::flat_hash_set<Id> changed_since_silence_;
  absl::flat_hash_set<Id> modified_since_fault_;
  SilenceSchedule schedule_;

  // Completions outlive a destroy, so the latest destroyed QPs are kept, with
  // their weights.
  std::deque<std::pair<Id, size_t>> destroyed_;
  size_t destroyed_weight_ = 0;
  size_t destroyed_since_quiesce_ = 0;
  std::optional<Id> highest_forgotten_;

  bool versioned_ = false;
  bool ended_ = false;
  bool waited_ = false;
};

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_AUDITOR_AUDITOR_H_
