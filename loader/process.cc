#include "loader/process.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <string_view>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "core/files.h"
#include "core/status_macros.h"

namespace cq {
namespace {

std::vector<std::string> Environment(const std::filesystem::path& scratch) {
  std::vector<std::string> entries = {"TMPDIR=" + scratch.native(), "LC_ALL=C"};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    if (!text.starts_with("TMPDIR=") && !text.starts_with("LC_ALL=")) {
      entries.emplace_back(text);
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

absl::StatusOr<std::unique_ptr<Process>> Process::Start(
    std::vector<std::string> words, const std::filesystem::path& log) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY,
                                   0);
  posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&files, STDOUT_FILENO, STDERR_FILENO);
  // A group of its own, so that one signal ends a compiler's every stage.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);

  std::vector<std::string> environment = Environment(log.parent_path());
  pid_t child = 0;
  const int error =
      posix_spawn(&child, words[0].c_str(), &files, &attributes,
                  Pointers(words).data(), Pointers(environment).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&files);
  if (error != 0) {
    return absl::InvalidArgumentError(absl::StrCat(
        "cannot run ", words[0], ": ", std::generic_category().message(error)));
  }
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
