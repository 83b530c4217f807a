// For tests: runs a program as a user would, in a folder of the test's own.

#ifndef CQCHECK_SUPPORT_RUN_PROGRAM_H_
#define CQCHECK_SUPPORT_RUN_PROGRAM_H_

#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "support/files.h"
#include "support/process.h"
#include "support/scratch_folder.h"

namespace cq {

struct Finished {
  int exit_code = -1;  // Or 128 plus the signal that killed it.
  std::string out;
  std::string err;
};

// `words` begins with the program's path. `meanwhile` is given its process id.
inline Finished RunProgram(std::vector<std::string> words,
                           const std::filesystem::path& folder,
                           const std::function<void(pid_t)>& meanwhile = {}) {
  const ScratchFolder streams;
  const absl::StatusOr<pid_t> child =
      Spawn(std::move(words), {.folder = folder,
                               .streams = {{STDOUT_FILENO, streams / "1"},
                                           {STDERR_FILENO, streams / "2"}}});
  if (!child.ok()) {
    return {.err = child.status().ToString()};
  }
  if (meanwhile) {
    meanwhile(*child);
  }
  int status = 0;
  waitpid(*child, &status, 0);
  return {ShellExitCode(status), ReadFile(streams / "1").value(),
          ReadFile(streams / "2").value()};
}

}  // namespace cq

#endif  // CQCHECK_SUPPORT_RUN_PROGRAM_H_
