// An open file that no other run can have. The kernel lets go of it however the
// process ends.

#ifndef CQCHECK_CHECKER_CHECKPOINT_LOCKED_FILE_H_
#define CQCHECK_CHECKER_CHECKPOINT_LOCKED_FILE_H_

#include <filesystem>
#include <memory>

#include "absl/status/statusor.h"

namespace cq {

class LockedFile {
 public:
  // Makes the file and its folder if need be, and waits until that is on disk.
  static absl::StatusOr<std::unique_ptr<LockedFile>> Open(
      const std::filesystem::path& path);

  LockedFile(const LockedFile&) = delete;
  LockedFile& operator=(const LockedFile&) = delete;
  ~LockedFile();

  int descriptor() const { return descriptor_; }
  const std::filesystem::path& path() const { return path_; }

  // "cannot VERB PATH: " and the reason in errno.
  absl::Status Failure(const char* verb) const;

 private:
  explicit LockedFile(std::filesystem::path path);

  const std::filesystem::path path_;
  const int descriptor_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_CHECKPOINT_LOCKED_FILE_H_
