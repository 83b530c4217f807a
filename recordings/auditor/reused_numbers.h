// Tells apart QPs that have had the same number.
//
// A completion carries only the number, so a recorder names the latest QP that
// has it. But a destroyed QP's completions may lie in a CQ until that is seen
// empty. As a rule the new QP takes over the old one's open requests, as if
// they were left from before a RESET. Where their queues differ too much for
// that, each completion goes to the QP that it fits.

#ifndef CQCHECK_RECORDINGS_AUDITOR_REUSED_NUMBERS_H_
#define CQCHECK_RECORDINGS_AUDITOR_REUSED_NUMBERS_H_

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "recordings/auditor/qp_auditor.h"
#include "recordings/log/event.h"

namespace cq::recordings {

class ReusedNumbers {
 public:
  explicit ReusedNumbers(const QpTable& qps) : qps_(qps) {}

  void Created(QpAuditor& qp);
  void Destroyed(const QpAuditor& qp);

  // No completion of a QP that has been destroyed is left in the CQ.
  void Emptied(Id cq);
  void EmptiedAll();

  // The QP that is to judge a completion which names `named`.
  QpAuditor& OwnerOf(QpAuditor& named, const Event& completion);

 private:
  // The QPs that hold requests of destroyed QPs, for one number and one CQ.
  struct Holders {
    std::vector<Id> qps;  // The oldest first.
    bool incomplete = false;
  };
  using ByNumber = absl::flat_hash_map<uint64_t, Holders>;

  Holders* Find(Id cq, const QpAuditor& qp);
  void DropInherited(Id cq, const ByNumber& numbers);

  const QpTable& qps_;
  absl::flat_hash_map<Id, ByNumber> by_cq_;
};

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_AUDITOR_REUSED_NUMBERS_H_
