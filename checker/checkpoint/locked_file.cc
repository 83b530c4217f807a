#include "checker/checkpoint/locked_file.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/files.h"

namespace cq {

LockedFile::LockedFile(std::filesystem::path path)
    : path_(std::move(path)),
      descriptor_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {}

LockedFile::~LockedFile() {
  if (descriptor_ >= 0) {
    close(descriptor_);
  }
}

absl::StatusOr<std::unique_ptr<LockedFile>> LockedFile::Open(
    const std::filesystem::path& path) {
  const std::filesystem::path folder = path.parent_path();
  std::error_code ignored;
  std::filesystem::create_directories(folder, ignored);
  const bool is_new = !std::filesystem::exists(path, ignored);
  std::unique_ptr<LockedFile> file(new LockedFile(path));
  if (file->descriptor_ < 0) {
    return file->Failure("open");
  }
  if (flock(file->descriptor_, LOCK_EX | LOCK_NB) != 0) {
    return errno != EWOULDBLOCK ? file->Failure("lock")
                                : absl::InvalidArgumentError(
                                      "the checkpoint " + folder.native() +
                                      " is in use by another run");
  }
  if (is_new) {
    SyncFolder(folder);
    SyncFolder(folder / "..");
  }
  return file;
}

absl::Status LockedFile::Failure(const char* verb) const {
  const std::string reason = std::generic_category().message(errno);
  return absl::InvalidArgumentError(
      absl::StrCat("cannot ", verb, " ", path_.native(), ": ", reason));
}

}  // namespace cq
