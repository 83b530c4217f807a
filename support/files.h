// Whole files in and out. Every error is InvalidArgument, and names the path
// and the system's reason.

#ifndef CQCHECK_SUPPORT_FILES_H_
#define CQCHECK_SUPPORT_FILES_H_

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace cq {

// "cannot VERB NAME: REASON".
absl::Status FileError(const char* verb, const std::string& name,
                       int code = errno);

// A longer file is refused, so that a wrong path cannot eat all memory.
absl::StatusOr<std::string> ReadFile(const std::filesystem::path& path,
                                     size_t max_bytes = size_t{256} << 20);

// The names of files that are still being written begin with this.
inline constexpr char kTemporaryPrefix[] = ".tmp-";

// kLater is for many files at once. The caller then syncs the file system, or
// a loss of power may leave them empty.
enum class Sync : uint8_t { kNow, kLater };

// After a crash or a full disk, `path` holds either what it held before or all
// of `contents`. Missing folders are made, and a symbolic link is followed. A
// device or a pipe is written to, not replaced.
absl::Status WriteFileAtomically(const std::filesystem::path& path,
                                 std::string_view contents,
                                 Sync sync = Sync::kNow);

// Makes the names in a folder last, on the file systems that can.
void SyncFolder(const std::filesystem::path& folder);

// From now on, whatever is printed to stdout goes to stderr. Only
// OriginalStdout() and WriteFileAtomically("/dev/stdout") still reach it.
void DivertStdout();
int OriginalStdout();

// Writes all of `contents` to an open file, which errors call `name`.
absl::Status WriteAll(int descriptor, std::string_view contents,
                      const std::string& name);

}  // namespace cq

#endif  // CQCHECK_SUPPORT_FILES_H_
