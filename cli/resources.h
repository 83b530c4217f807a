// The cores and the memory that this process may use.

#ifndef CQCHECK_CLI_RESOURCES_H_
#define CQCHECK_CLI_RESOURCES_H_

#include <cstdint>
#include <filesystem>

namespace cq {

int UsableCores();

// The lower of RAM and the limits of the process's cgroup and its ancestors.
// /proc and /sys are looked for under `root`.
uint64_t UsableMemoryBytes(const std::filesystem::path& root = "/");

// The default of --max-memory, if `sharers` processes share the machine.
uint64_t DefaultMemoryBytes(int sharers);

// The process's resident set size.
uint64_t ResidentBytes();

}  // namespace cq

#endif  // CQCHECK_CLI_RESOURCES_H_
