// Notices that mpirun or srun has started this process as one of several.

#ifndef CQCHECK_CLUSTER_LAUNCHER_H_
#define CQCHECK_CLUSTER_LAUNCHER_H_

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"
#include "cluster/cluster.h"

namespace cq {

// Null for a process on its own. Otherwise it loads the MPI plugin, which is in
// `program_folder`, and waits for the other ranks.
absl::StatusOr<std::unique_ptr<Cluster>> JoinCluster(
    const std::filesystem::path& program_folder);

}  // namespace cq

#endif  // CQCHECK_CLUSTER_LAUNCHER_H_
