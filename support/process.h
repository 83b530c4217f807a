// Runs another program with no shell in between, so every word stays one word.

#ifndef CQCHECK_SUPPORT_PROCESS_H_
#define CQCHECK_SUPPORT_PROCESS_H_

#include <sys/types.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace cq {

// Looks along $PATH, unless `name` has a folder.
std::optional<std::filesystem::path> FindProgram(
    const std::filesystem::path& name);

struct SpawnOptions {
  std::filesystem::path folder;  // The current one if empty.
  // Files in place of standard streams. Two streams may share one.
  std::map<int, std::filesystem::path> streams;
  std::map<std::string, std::string> environment;  // On top of our own.
  // With a process group of its own, one signal ends all that it starts.
  bool new_group = false;
  const sigset_t* signal_mask = nullptr;
};

// `words` begins with the program. The caller must wait for the process.
absl::StatusOr<pid_t> Spawn(std::vector<std::string> words,
                            const SpawnOptions& options);

// Turns waitpid()'s status into the exit code, or 128 plus the signal.
int ShellExitCode(int status);

// Whether a thread of any process waits for an event. One that waits for a core
// or for the disk, or that has been stopped, does not.
bool IsAsleep(pid_t thread);

// A tool, such as a compiler, whose output is collected.
class Process {
 public:
  struct Outcome {
    bool succeeded = false;
    std::string output;  // Both streams.
  };

  // `words` begins with the program's path. Its output goes to the file `log`,
  // and its temporary files beside that.
  static absl::StatusOr<std::unique_ptr<Process>> Start(
      std::vector<std::string> words, const std::filesystem::path& log);

  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  // Kills it if it still runs, and whatever it has started.
  ~Process();

  bool Ended();

  // FailedPrecondition if `interrupted`, which may be null, is set first.
  absl::StatusOr<Outcome> Wait(const std::atomic<bool>* interrupted);

 private:
  Process(pid_t child, std::filesystem::path log);

  const pid_t parent_;
  const pid_t child_;
  const std::filesystem::path log_;
  std::optional<int> status_;
};

}  // namespace cq

#endif  // CQCHECK_SUPPORT_PROCESS_H_
