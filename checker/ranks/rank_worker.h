// A rank of a check, as it carries out rank 0's orders on its own states.

#ifndef CQCHECK_CHECKER_RANKS_RANK_WORKER_H_
#define CQCHECK_CHECKER_RANKS_RANK_WORKER_H_

#include <memory>
#include <optional>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "checker/checkpoint/journal.h"
#include "checker/ranks/cycle_filter.h"
#include "checker/ranks/rank_requests.h"
#include "checker/search/search.h"
#include "cluster/cluster.h"

namespace cq {

class RankWorker {
 public:
  // The arguments must outlive it.
  RankWorker(Cluster& cluster, Search& search)
      : cluster_(cluster), search_(search) {}

  // An error means that a rank has left. Any other trouble is in the answer.
  absl::StatusOr<RankReply> Obey(const RankRequest& order);

  // For the other ranks: obeys until the order to end, and returns that.
  absl::StatusOr<RankRequest> Serve();

 private:
  absl::Status Perform(const RankRequest& order, RankReply& answer);
  absl::Status Resume(const RankRequest& order);
  absl::Status Locate(const RankRequest& order, RankReply& answer);
  absl::Status FindParent(const RankRequest& order, RankReply& answer);
  absl::Status ExpandSlice(RankReply& answer);
  absl::Status Sift(RankReply& answer);
  void Gather(const RankRequest& order, absl::FunctionRef<bool(StateId)> wanted,
              RankReply& answer) const;

  Cluster& cluster_;
  Search& search_;
  std::unique_ptr<Journal> journal_;
  std::optional<CycleFilter> sieve_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_RANKS_RANK_WORKER_H_
