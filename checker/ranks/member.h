// A rank of a check, as it carries out rank 0's orders on its own states.

#ifndef CQCHECK_CHECKER_RANKS_MEMBER_H_
#define CQCHECK_CHECKER_RANKS_MEMBER_H_

#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "checker/checkpoint/journal.h"
#include "checker/ranks/orders.h"
#include "checker/ranks/sieve.h"
#include "checker/search/search.h"
#include "cluster/cluster.h"

namespace cq {

class Member {
 public:
  // The arguments must outlive it.
  Member(Cluster& cluster, Search& search)
      : cluster_(cluster), search_(search) {}

  // An error means that a rank has left. Any other trouble is in the answer.
  absl::StatusOr<Answer> Obey(const Order& order);

  // For the other ranks: obeys until the order to end, and returns that.
  absl::StatusOr<Order> Serve();

 private:
  absl::Status Perform(const Order& order, Answer& answer);
  absl::Status Resume(const Order& order);
  absl::Status Locate(const Order& order, Answer& answer);
  absl::Status FindParent(const Order& order, Answer& answer);
  absl::Status ExpandSlice(Answer& answer);
  absl::Status Sift(Answer& answer);
  void Gather(const Order& order, absl::FunctionRef<bool(StateId)> wanted,
              Answer& answer) const;

  Cluster& cluster_;
  Search& search_;
  std::unique_ptr<Journal> journal_;
  std::optional<Sieve> sieve_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_RANKS_MEMBER_H_
