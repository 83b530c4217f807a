#include "support/files.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

std::atomic<int> original_stdout = STDOUT_FILENO;

bool NamesStdout(const std::string& name) {
  return name == "/dev/stdout" || name == "/dev/fd/1" ||
         name == "/proc/self/fd/1";
}

absl::Status WriteAndClose(int descriptor, std::string_view contents, bool sync,
                           const std::string& name) {
  if (descriptor < 0) {
    return FileError("write", name);
  }
  absl::Status status = WriteAll(descriptor, contents, name);
  if (sync && status.ok() && fsync(descriptor) != 0) {
    status = FileError("write", name);
  }
  if (close(descriptor) != 0 && status.ok()) {
    status = FileError("write", name);
  }
  return status;
}

// Creates a new hidden file in `folder`, and returns its descriptor or -1.
int OpenTemporary(const fs::path& folder, fs::path& temporary) {
  static std::atomic<uint64_t> serial = 0;
  int descriptor = -1;
  do {
    temporary =
        folder / absl::StrCat(kTemporaryPrefix, getpid(), "-", serial++);
    descriptor =
        open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  } while (descriptor < 0 && errno == EEXIST);
  return descriptor;
}

}  // namespace

absl::Status FileError(const char* verb, const std::string& name, int code) {
  return absl::InvalidArgumentError(absl::StrCat(
      "cannot ", verb, " ", name, ": ", std::generic_category().message(code)));
}

absl::StatusOr<std::string> ReadFile(const fs::path& path, size_t max_bytes) {
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    return FileError("read", path.native());
  }
  const absl::Cleanup closer = [descriptor] { close(descriptor); };
  std::string contents;
  std::array<char, 1 << 16> buffer;
  while (contents.size() <= max_bytes) {
    const ssize_t count = read(descriptor, buffer.data(), buffer.size());
    if (count == 0) {
      return contents;
    }
    if (count > 0) {
      contents.append(buffer.data(), count);
    } else if (errno != EINTR) {
      return FileError("read", path.native());
    }
  }
  return FileError("read", path.native(), EFBIG);
}

absl::Status WriteFileAtomically(const fs::path& path,
                                 std::string_view contents, Sync sync) {
  const std::string& name = path.native();
  if (NamesStdout(name)) {
    return WriteAll(OriginalStdout(), contents, name);
  }
  std::error_code error;
  if (fs::is_other(fs::status(path, error))) {
    return WriteAndClose(open(path.c_str(), O_WRONLY | O_CLOEXEC), contents,
                         /*sync=*/false, name);
  }
  const fs::path target = fs::weakly_canonical(path, error);
  const fs::path folder = target.has_parent_path() ? target.parent_path() : ".";
  if (!error) {
    fs::create_directories(folder, error);
  }
  if (error) {
    return FileError("write", name, error.value());
  }

  fs::path temporary;
  absl::Status status = WriteAndClose(OpenTemporary(folder, temporary),
                                      contents, sync == Sync::kNow, name);
  if (status.ok() && rename(temporary.c_str(), target.c_str()) != 0) {
    status = FileError("write", name);
  }
  if (!status.ok()) {
    unlink(temporary.c_str());
  } else if (sync == Sync::kNow) {
    SyncFolder(folder);
  }
  return status;
}

void SyncFolder(const fs::path& folder) {
  const int descriptor = open(folder.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0) {
    fsync(descriptor);
    close(descriptor);
  }
}

void DivertStdout() {
  if (original_stdout != STDOUT_FILENO) {
    return;
  }
  // If stdout is closed this is -1, and a write to it fails as it should.
  original_stdout = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (dup2(STDERR_FILENO, STDOUT_FILENO) < 0) {
    dup2(open("/dev/null", O_WRONLY), STDOUT_FILENO);
  }
  // What was printed just before a fault must not be lost in a buffer.
  std::setvbuf(stdout, nullptr, _IONBF, 0);
}

int OriginalStdout() { return original_stdout; }

absl::Status WriteAll(int descriptor, std::string_view contents,
                      const std::string& name) {
  while (!contents.empty()) {
    const ssize_t count = write(descriptor, contents.data(), contents.size());
    if (count >= 0) {
      contents.remove_prefix(count);
    } else if (errno != EINTR) {
      return FileError("write", name);
    }
  }
  return absl::OkStatus();
}

}  // namespace cq
