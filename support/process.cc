#include "support/process.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <fstream>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq {
namespace {

std::vector<std::string> Environment(
    const std::map<std::string, std::string>& changes) {
  std::vector<std::string> entries;
  entries.reserve(changes.size());
  for (const auto& [name, value] : changes) {
    entries.push_back(absl::StrCat(name, "=", value));
  }
  for (char** entry = environ; *entry != nullptr; ++entry) {
    if (!changes.contains({*entry, std::strcspn(*entry, "=")})) {
      entries.emplace_back(*entry);
    }
  }
  return entries;
}

std::vector<char*> Pointers(std::vector<std::string>& words) {
  std::vector<char*> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) {
    pointers[i] = words[i].data();
  }
  return pointers;
}

bool IsProgram(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) &&
         access(path.c_str(), X_OK) == 0;
}

}  // namespace

std::optional<std::filesystem::path> FindProgram(
    const std::filesystem::path& name) {
  if (name.has_parent_path()) {
    return IsProgram(name) ? std::optional(name) : std::nullopt;
  }
  for (const absl::string_view folder :
       absl::StrSplit(absl::NullSafeStringView(std::getenv("PATH")), ':',
                      absl::SkipEmpty())) {
    if (auto path = std::string(folder) / name; IsProgram(path)) {
      return path;
    }
  }
  return std::nullopt;
}

absl::StatusOr<pid_t> Spawn(std::vector<std::string> words,
                            const SpawnOptions& options) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  if (!options.folder.empty()) {
    posix_spawn_file_actions_addchdir_np(&files, options.folder.c_str());
  }
  for (const auto& [stream, path] : options.streams) {
    posix_spawn_file_actions_addopen(
        &files, stream, path.c_str(),
        stream == STDIN_FILENO ? O_RDONLY
                               : O_WRONLY | O_CREAT | O_TRUNC | O_APPEND,
        0600);
  }
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  if (options.signal_mask != nullptr) {
    posix_spawnattr_setsigmask(&attributes, options.signal_mask);
  }
  posix_spawnattr_setflags(
      &attributes,
      static_cast<int16_t>(
          (options.new_group ? POSIX_SPAWN_SETPGROUP : 0) |
          (options.signal_mask != nullptr ? POSIX_SPAWN_SETSIGMASK : 0)));

  std::vector<std::string> environment = Environment(options.environment);
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, words[0].c_str(), &files, &attributes,
                   Pointers(words).data(), Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    return FileError("run", words[0], error);
  }
  return child;
}

int ShellExitCode(int status) {
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

bool IsAsleep(pid_t thread) {
  // ID (NAME) STATE ..., where the name may hold anything.
  std::string fields;
  std::getline(
      std::ifstream(absl::StrCat("/proc/", thread, "/task/", thread, "/stat")),
      fields, '\0');
  const size_t name_end = fields.rfind(')');
  return name_end != std::string::npos && fields.substr(name_end, 3) == ") S";
}

absl::StatusOr<std::unique_ptr<Process>> Process::Start(
    std::vector<std::string> words, const std::filesystem::path& log) {
  CQ_ASSIGN_OR_RETURN(
      const pid_t child,
      Spawn(std::move(words),
            {.streams = {{STDIN_FILENO, "/dev/null"},
                         {STDOUT_FILENO, log},
                         {STDERR_FILENO, log}},
             .environment = {{"TMPDIR", log.parent_path()}, {"LC_ALL", "C"}},
             .new_group = true}));
  return std::unique_ptr<Process>(new Process(child, log));
}

Process::Process(pid_t child, std::filesystem::path log)
    : parent_(getpid()), child_(child), log_(std::move(log)) {}

Process::~Process() {
  if (getpid() == parent_ && !Ended()) {
    kill(-child_, SIGKILL);
    waitpid(child_, nullptr, 0);
  }
}

bool Process::Ended() {
  int status = W_EXITCODE(1, 0);  // Stands if it is not ours to wait for.
  if (!status_ && waitpid(child_, &status, WNOHANG) != 0) {
    status_ = status;
  }
  return status_.has_value();
}

absl::StatusOr<Process::Outcome> Process::Wait(
    const std::atomic<bool>* interrupted) {
  while (!Ended()) {
    if (interrupted != nullptr && *interrupted) {
      return absl::FailedPreconditionError("interrupted");
    }
    absl::SleepFor(absl::Milliseconds(4));
  }
  CQ_ASSIGN_OR_RETURN(std::string output, ReadFile(log_));
  if (WIFSIGNALED(*status_)) {
    absl::StrAppend(&output,
                    "ended by a signal: ", strsignal(WTERMSIG(*status_)), "\n");
  }
  return Outcome{*status_ == 0, std::move(output)};
}

}  // namespace cq
