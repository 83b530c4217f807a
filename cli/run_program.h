// For tests: runs a program as a user would, in a folder of the test's own.

#ifndef CQCHECK_CLI_RUN_PROGRAM_H_
#define CQCHECK_CLI_RUN_PROGRAM_H_

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "core/files.h"
#include "core/scratch_folder.h"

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
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&actions, stream,
                                     (streams / std::to_string(stream)).c_str(),
                                     O_WRONLY | O_CREAT, 0600);
  }
  std::vector<char*> argv(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) {
    argv[i] = words[i].data();
  }
  pid_t child = 0;
  const int error =
      posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) {
    return {.err = "cannot start " + words[0]};
  }
  if (meanwhile) {
    meanwhile(child);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
          ReadFile(streams / "1").value(), ReadFile(streams / "2").value()};
}

}  // namespace cq

#endif  // CQCHECK_CLI_RUN_PROGRAM_H_
