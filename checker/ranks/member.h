// A rank of a check, as it carries out rank 0's orders on its own shard.

#ifndef CQCHECK_CHECKER_RANKS_MEMBER_H_
#define CQCHECK_CHECKER_RANKS_MEMBER_H_

#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "checker/checkpoint/journal.h"
#include "checker/ranks/orders.h"
#include "checker/ranks/shard.h"
#include "checker/ranks/sieve.h"
#include "cluster/cluster.h"

namespace cq {

class Member {
 public:
  // The arguments must outlive it.
  Member(Cluster& cluster, Shard& shard, const Limits& limits)
      : cluster_(cluster), shard_(shard), limits_(limits) {}

  // An error means that a rank has left. Any other trouble is in the answer.
  absl::StatusOr<Answer> Obey(const Order& order);

  // For the other ranks: obeys until one leaves, and returns its reason.
  absl::Status Serve();

 private:
  absl::Status Perform(const Order& order, Answer& answer);
  absl::Status Resume(const Order& order);
  absl::Status Save(bool rewound, Answer& answer);
  absl::Status PlayRound(bool new_level, Answer& answer);
  absl::Status Sift(Answer& answer);
  void Gather(const Order& order, absl::FunctionRef<bool(StateId)> wanted,
              Answer& answer) const;

  Cluster& cluster_;
  Shard& shard_;
  const Limits& limits_;
  std::unique_ptr<Journal> journal_;
  std::optional<Sieve> sieve_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_RANKS_MEMBER_H_
