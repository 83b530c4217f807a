// Checks that all ranks were given the same job, before it starts.

#ifndef CQCHECK_CHECKER_RANKS_AGREEMENT_H_
#define CQCHECK_CHECKER_RANKS_AGREEMENT_H_

#include <string>
#include <vector>

#include "absl/status/status.h"
#include "checker/checkpoint/provenance.h"
#include "cluster/cluster.h"

namespace cq {

// Every rank calls this. It fails on rank 0 if any provenance differs.
absl::Status Agree(Cluster& cluster, const Provenance& provenance);

// Replaces the other ranks' `texts` with those of rank 0.
absl::Status ShareWithAll(Cluster& cluster, std::vector<std::string>& texts);

}  // namespace cq

#endif  // CQCHECK_CHECKER_RANKS_AGREEMENT_H_
