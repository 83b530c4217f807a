#include "cli/resources.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"
#include "support/files.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

// The lowest limit in `file`, from the mount point down to `group`. A container
// may see its own group at the mount point, and nothing below it.
uint64_t LowestLimit(fs::path folder, const fs::path& group, const char* file) {
  uint64_t lowest = UINT64_MAX;
  for (const fs::path& part : group) {
    folder /= part.relative_path();
    uint64_t limit = 0;
    if (absl::SimpleAtoi(ReadFile(folder / file).value_or(""), &limit)) {
      lowest = std::min(lowest, limit);
    }
  }
  return lowest;
}

}  // namespace

int UsableCores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof(cores), &cores) == 0
             ? CPU_COUNT(&cores)
             : static_cast<int>(std::max(sysconf(_SC_NPROCESSORS_ONLN), 1L));
}

uint64_t UsableMemoryBytes(const fs::path& root) {
  uint64_t bytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const fs::path mount = root / "sys/fs/cgroup";
  const std::string groups = ReadFile(root / "proc/self/cgroup").value_or("");
  for (const absl::string_view line : absl::StrSplit(groups, '\n')) {
    // ID:CONTROLLERS:PATH, where version 2 names no controllers.
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() == 3 && fields[1].empty()) {
      bytes = std::min(bytes, LowestLimit(mount, fields[2], "memory.max"));
    } else if (fields.size() == 3 && fields[1] == "memory") {
      bytes = std::min(bytes, LowestLimit(mount / "memory", fields[2],
                                          "memory.limit_in_bytes"));
    }
  }
  return bytes;
}

uint64_t DefaultMemoryBytes(int sharers) {
  return UsableMemoryBytes() / 4 * 3 / sharers;
}

uint64_t ResidentBytes() {
  const std::vector<std::string> fields =
      absl::StrSplit(ReadFile("/proc/self/statm").value_or(""), ' ');
  uint64_t pages = 0;
  return fields.size() > 1 && absl::SimpleAtoi(fields[1], &pages)
             ? pages * sysconf(_SC_PAGESIZE)
             : 0;
}

}  // namespace cq
