// An open file or folder with an advisory lock on it. The kernel releases the
// lock however the process ends.

#ifndef CQCHECK_SUPPORT_FILE_LOCK_H_
#define CQCHECK_SUPPORT_FILE_LOCK_H_

#include <cstdint>
#include <filesystem>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"

namespace cq {

// Taking a lock never waits: one that another process holds is Unavailable. Any
// other error is InvalidArgument. What is missing is created.
class FileLock {
 public:
  enum class Mode : uint8_t { kShared, kExclusive };

  static absl::StatusOr<std::unique_ptr<FileLock>> OnFolder(
      const std::filesystem::path& folder, Mode mode);
  // Exclusive, and open for reading and writing. A new file is on disk when
  // this returns.
  static absl::StatusOr<std::unique_ptr<FileLock>> OnFile(
      const std::filesystem::path& file);

  FileLock(const FileLock&) = delete;
  FileLock& operator=(const FileLock&) = delete;
  ~FileLock();

  int descriptor() const { return descriptor_; }
  const std::filesystem::path& path() const { return path_; }

 private:
  FileLock(std::filesystem::path path, int descriptor)
      : path_(std::move(path)), descriptor_(descriptor) {}
  static absl::StatusOr<std::unique_ptr<FileLock>> Take(
      const std::filesystem::path& path, int descriptor, Mode mode);

  const std::filesystem::path path_;
  const int descriptor_;
};

}  // namespace cq

#endif  // CQCHECK_SUPPORT_FILE_LOCK_H_
