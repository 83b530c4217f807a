// Runs another program with no shell in between, so every word stays one word.

#ifndef CQCHECK_LOADER_PROCESS_H_
#define CQCHECK_LOADER_PROCESS_H_

#include <sys/types.h>

#include <atomic>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace cq {

// Looks along $PATH, unless `name` has a folder.
std::optional<std::filesystem::path> FindProgram(
    const std::filesystem::path& name);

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

#endif  // CQCHECK_LOADER_PROCESS_H_
