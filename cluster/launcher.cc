#include "cluster/launcher.h"

#include <dlfcn.h>

#include <cstdlib>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"

namespace cq {
namespace {

int LaunchedRanks() {
  const char* const alone = std::getenv("CQCHECK_ALONE");
  if (alone != nullptr && *alone != '\0') {
    return 1;
  }
  // Inside a Slurm job, mpirun's own count is the one that matters.
  for (const char* name : {"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    int ranks = 0;
    if (const char* value = std::getenv(name);
        value != nullptr && absl::SimpleAtoi(value, &ranks)) {
      return ranks;
    }
  }
  return 1;
}

}  // namespace

absl::StatusOr<std::unique_ptr<Cluster>> JoinCluster(
    const std::filesystem::path& program_folder) {
  const int ranks = LaunchedRanks();
  if (ranks <= 1) {
    return std::unique_ptr<Cluster>();
  }
  // Open MPI's own plugins look for its symbols among the global ones.
  void* const plugin = dlopen((program_folder / "cqcheck-mpi.so").c_str(),
                              RTLD_NOW | RTLD_GLOBAL);
  void* const entry =
      plugin == nullptr ? nullptr : dlsym(plugin, "CqcheckTransportV1");
  if (entry == nullptr) {
    return absl::InvalidArgumentError(
        absl::StrCat("this is one of ", ranks,
                     " ranks, but MPI cannot be loaded: ", dlerror(),
                     "\nInstall Open MPI and build cqcheck again, or set "
                     "CQCHECK_ALONE=1 for separate jobs."));
  }
  std::unique_ptr<RankTransport> transport(
      reinterpret_cast<decltype(&CqcheckTransportV1)>(entry)());
  if (transport->size() != ranks) {
    return absl::InvalidArgumentError(
        absl::StrCat(ranks, " ranks were started, but MPI joins ",
                     transport->size(), "; try srun --mpi=pmix, or mpirun"));
  }
  return std::make_unique<Cluster>(std::move(transport));
}

}  // namespace cq
