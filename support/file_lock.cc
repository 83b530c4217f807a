#include "support/file_lock.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "support/files.h"

namespace cq {

namespace fs = std::filesystem;

absl::StatusOr<std::unique_ptr<FileLock>> FileLock::OnFolder(
    const fs::path& folder, Mode mode) {
  std::error_code error;
  fs::create_directories(folder, error);
  const int descriptor =
      open(folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) {
    return FileError("use the folder", folder, error ? error.value() : errno);
  }
  return Take(folder, descriptor, mode);
}

absl::StatusOr<std::unique_ptr<FileLock>> FileLock::OnFile(
    const fs::path& file) {
  const fs::path folder = file.parent_path();
  std::error_code ignored;
  fs::create_directories(folder, ignored);
  const bool is_new = !fs::exists(file, ignored);
  const int descriptor = open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (descriptor < 0) {
    return FileError("open", file);
  }
  if (is_new) {
    SyncFolder(folder);
    SyncFolder(folder / "..");
  }
  return Take(file, descriptor, Mode::kExclusive);
}

absl::StatusOr<std::unique_ptr<FileLock>> FileLock::Take(const fs::path& path,
                                                         int descriptor,
                                                         Mode mode) {
  std::unique_ptr<FileLock> lock(new FileLock(path, descriptor));
  const int kind = mode == Mode::kShared ? LOCK_SH : LOCK_EX;
  if (flock(descriptor, kind | LOCK_NB) == 0) {
    return lock;
  }
  return errno == EWOULDBLOCK
             ? absl::UnavailableError(path.native() + " is in use")
             : FileError("lock", path);
}

FileLock::~FileLock() { close(descriptor_); }

}  // namespace cq
