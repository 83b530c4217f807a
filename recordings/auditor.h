// Judges a stream of events. It hands each to the QPs that it concerns, and
// keeps what they share: peers, CQs and SRQs.

#ifndef CQCHECK_RECORDINGS_AUDITOR_H_
#define CQCHECK_RECORDINGS_AUDITOR_H_

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "core/audit.h"
#include "recordings/event.h"
#include "recordings/findings.h"
#include "recordings/qp_auditor.h"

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
  QpAuditor* Find(std::optional<Id> qp);
  absl::Status Create(const Event& event);
  absl::Status AddToQp(const Event& event);
  void Complete(const Event& event);
  void Modify(QpAuditor& qp, const Event& event);
  void Destroy(QpAuditor& qp, Id id);
  void HearNews(const Event& event);
  void JudgeSilence(const Event& event);
  void Describe(const Event& meta);

  Audit& audit_;
  Findings findings_;
  Allowance allowance_;

  absl::flat_hash_map<Id, std::unique_ptr<QpAuditor>> qps_;
  // Ordered, so that findings are too.
  std::map<Id, QpAuditor*> live_;
  std::set<std::pair<Id, Id>> live_by_cq_;
  std::map<Id, SharedQueue> shared_queues_;
  std::set<Id> overrun_cqs_;

  // Completions outlive a destroy, so the latest QPs to go are kept, with their
  // weights.
  std::deque<std::pair<Id, size_t>> destroyed_;
  size_t destroyed_weight_ = 0;
  size_t destroyed_since_quiesce_ = 0;
  std::optional<Id> highest_forgotten_;

  bool versioned_ = false;
  bool ended_ = false;
  bool waited_ = false;
};

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_AUDITOR_H_
