#include "recordings/recorder/record.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <new>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "recordings/recorder/log_writer.h"
#include "recordings/recorder/ring.h"
#include "support/files.h"
#include "support/process.h"
#include "support/status_macros.h"

namespace cq::recorder {
namespace {

namespace fs = std::filesystem;

absl::Status SystemError(const std::string& action, int error = errno) {
  return absl::InvalidArgumentError(
      absl::StrCat("cannot ", action, ": ", std::strerror(error)));
}

std::atomic<pid_t> running_child = 0;

void PassOn(int number, siginfo_t* origin, void* /*context*/) {
  const int saved = errno;
  // What the terminal sends has reached the whole group already.
  if (origin->si_code != SI_KERNEL && running_child > 0 &&
      origin->si_pid != running_child) {
    kill(running_child, number);
  }
  errno = saved;
}

void PassSignalsOn() {
  for (const int number :
       {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
    struct sigaction action{};
    action.sa_sigaction = PassOn;
    action.sa_flags = SA_SIGINFO | SA_RESTART;
    sigaction(number, &action, nullptr);
  }
}

// Other processes open our files by these names, even if they have closed their
// inherited descriptors.
std::string PathOfOpenFile(int file) {
  return absl::StrCat("/proc/", getpid(), "/fd/", file);
}

absl::StatusOr<Ring*> MakeRing(int file) {
  void* memory = file < 0 || ftruncate(file, sizeof(Ring)) != 0
                     ? MAP_FAILED
                     : mmap(nullptr, sizeof(Ring), PROT_READ | PROT_WRITE,
                            MAP_SHARED, file, 0);
  if (memory == MAP_FAILED) {
    return SystemError("make memory to share with the program");
  }
  Ring* ring = new (memory) Ring();
  ring->start_ms = CoarseMs();
  pthread_mutexattr_t attributes;
  pthread_mutexattr_init(&attributes);
  pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
  pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
  pthread_mutex_init(&ring->mutex, &attributes);
  pthread_mutex_init(&ring->reader_alive, &attributes);
  pthread_mutexattr_destroy(&attributes);
  pthread_mutex_lock(&ring->reader_alive);
  return ring;
}

absl::StatusOr<pid_t> Start(std::vector<std::string> program,
                            const std::string& library,
                            const std::string& ring) {
  // Ours goes last, since a sanitizer's runtime insists on being first.
  const char* preloaded = std::getenv("LD_PRELOAD");
  const std::string libraries =
      preloaded != nullptr ? absl::StrCat(preloaded, ":", library) : library;
  // Signals wait until they can be passed on, or an early one would be lost.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &before);
  absl::StatusOr<pid_t> child =
      Spawn(std::move(program),
            {.environment = {{kRingVariable, ring}, {"LD_PRELOAD", libraries}},
             .signal_mask = &before});
  if (child.ok()) {
    running_child = *child;
    PassSignalsOn();
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return child;
}

// A software device has no driver in sysfs, and its own name must do.
std::pair<std::string, std::string> DescribeDevice(const char* name) {
  std::error_code error;
  const fs::path driver = fs::read_symlink(
      fs::path("/sys/class/infiniband") / name / "device/driver", error);
  return {name, error ? name : driver.filename().native()};
}

// Returns how many messages there were.
uint64_t DrainRing(Ring& ring, LogWriter& writer) {
  // Free the ring in batches, since the program may be waiting for room.
  constexpr uint64_t kBatch = 2048;
  const uint64_t first = ring.read;
  const uint64_t count = std::min(ring.written - first, kBatch);
  for (uint64_t i = 0; i < count; ++i) {
    writer.Add(ring.messages[(first + i) % Ring::kCapacity]);
  }
  ring.read = first + count;
  return count;
}

absl::StatusOr<Recording> Follow(pid_t child, Ring& ring, int ring_file,
                                 int file, const std::string& log) {
  utsname system{};
  uname(&system);
  LogWriter writer(system.release, [&](int index) {
    return DescribeDevice(ring.devices[index]);
  });
  absl::Status written;
  const auto write_out = [&] {
    if (written.ok()) {
      written = WriteAll(file, writer.text(), log);
    }
    writer.text().clear();
  };
  const auto follow = [&] {
    // Reading right behind the writers would keep taking their cache lines.
    if (DrainRing(ring, writer) < 256) {
      usleep(1000);
    }
    write_out();
  };
  int status = 0;
  pid_t ended = 0;
  while (ended == 0) {
    follow();
    ended = waitpid(child, &status, WNOHANG);
  }
  running_child = 0;
  if (ended < 0) {
    return SystemError("wait for the program");
  }
  // A server that the program left in the background is often about to exit.
  constexpr uint64_t kGraceMs = 1000;
  const auto outlived = [&] {
    return flock(ring_file, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  };
  for (const uint64_t end = CoarseMs() + kGraceMs;
       outlived() && CoarseMs() < end;) {
    follow();
  }
  const bool cut_short = outlived();
  ring.closed = true;
  while (DrainRing(ring, writer) > 0) {
    write_out();
  }
  const int exit_code = ShellExitCode(status);
  writer.Finish(exit_code, cut_short);
  write_out();
  CQ_RETURN_IF_ERROR(written);
  return Recording{exit_code, writer.requests()};
}

}  // namespace

absl::StatusOr<Recording> Record(const std::vector<std::string>& program,
                                 const fs::path& log, const fs::path& library) {
  std::vector<int> files;
  const absl::Cleanup close_files = [&] {
    std::ranges::for_each(files, close);
  };
  const int library_file =
      files.emplace_back(open(library.c_str(), O_RDONLY | O_CLOEXEC));
  if (library_file < 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        SystemError("read " + library.native()).message(),
        "; it is built only where libibverbs' headers are installed"));
  }
  const int ring_file = files.emplace_back(memfd_create("ring", MFD_CLOEXEC));
  CQ_ASSIGN_OR_RETURN(Ring* const ring, MakeRing(ring_file));
  const absl::Cleanup close_ring = [&] {
    ring->closed = true;
    pthread_mutex_unlock(&ring->reader_alive);
    munmap(ring, sizeof(Ring));
  };

  std::error_code ignored;
  const bool existed = fs::exists(fs::symlink_status(log, ignored));
  fs::create_directories(log.parent_path(), ignored);
  const int file = files.emplace_back(
      open(log.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666));
  if (file < 0) {
    return SystemError("write " + log.native());
  }
  // The loader splits LD_PRELOAD at these, and has no quoting.
  const bool awkward =
      library.native().find_first_of(" :$") != std::string::npos;
  signal(SIGCHLD, SIG_DFL);
  const absl::StatusOr<pid_t> child =
      Start(program, awkward ? PathOfOpenFile(library_file) : library.native(),
            PathOfOpenFile(ring_file));
  if (!child.ok()) {
    if (!existed) {
      fs::remove(log, ignored);
    }
    return child.status();
  }
  // This fails for a pipe or a device, which has nothing to cut.
  fs::resize_file(PathOfOpenFile(file), 0, ignored);
  return Follow(*child, *ring, ring_file, file, log);
}

}  // namespace cq::recorder
