// The start of every job on several ranks: they make sure that it is one job.

#ifndef CQCHECK_CHECKER_RANKS_AGREEMENT_H_
#define CQCHECK_CHECKER_RANKS_AGREEMENT_H_

#include "absl/status/status.h"
#include "checker/checkpoint/provenance.h"
#include "cluster/cluster.h"

namespace cq {

// Every rank calls this. It fails on rank 0 if another has something else.
absl::Status Agree(Cluster& cluster, const Provenance& provenance);

}  // namespace cq

#endif  // CQCHECK_CHECKER_RANKS_AGREEMENT_H_
