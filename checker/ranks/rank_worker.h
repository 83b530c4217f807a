// Carries out rank 0's requests on one rank's own states.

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

  // An error means that a rank has left. Any other failure is in the reply.
  absl::StatusOr<RankReply> Handle(const RankRequest& request);

  // For the other ranks: handles requests until kEnd, and returns that request.
  absl::StatusOr<RankRequest> Serve();

 private:
  absl::Status Perform(const RankRequest& request, RankReply& reply);
  absl::Status Resume(const RankRequest& request);
  absl::Status Locate(const RankRequest& request, RankReply& reply);
  absl::Status FindParent(const RankRequest& request, RankReply& reply);
  absl::Status ExpandSlice(RankReply& reply);
  absl::Status StepFilter(RankReply& reply);
  void Gather(const RankRequest& request,
              absl::FunctionRef<bool(StateId)> wanted, RankReply& reply) const;

  Cluster& cluster_;
  Search& search_;
  std::unique_ptr<Journal> journal_;
  std::optional<CycleFilter> filter_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_RANKS_RANK_WORKER_H_
