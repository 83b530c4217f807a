// GoogleTest matchers that make a model's check one line of a test:
//
//   EXPECT_THAT(cqcheck::Check("mydrv.cc"), cqcheck::Passes());
//   EXPECT_THAT(cqcheck::Check("mydrv.cc", {"--variant", "v1"}),
//               cqcheck::Violates("no-lost-wakeup"));
//   EXPECT_THAT(cqcheck::Run({"replay", "--regress", "traces"}),
//               cqcheck::Passes());
//
// They run the cqcheck program, so a model that crashes fails only its own
// test, and a failure shows all that the program printed, trace included. The
// CMake target cqcheck::matchers says where the program is; without it, PATH
// does. This header needs C++14, and no library but GoogleMock.

#ifndef CQCHECK_MATCHERS_H_
#define CQCHECK_MATCHERS_H_

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <ostream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"

#ifndef CQCHECK_PROGRAM
#define CQCHECK_PROGRAM "cqcheck"
#endif

namespace cqcheck {

struct Outcome {
  int exit_code = -1;  // -1 if the program did not start, or was killed.
  std::string output;  // Both streams.
};

inline void PrintTo(const Outcome& outcome, std::ostream* stream) {
  *stream << "exit code " << outcome.exit_code << "\n" << outcome.output;
}

// Runs cqcheck with these arguments, in the current folder.
inline Outcome Run(const std::vector<std::string>& arguments) {
  std::vector<const char*> words = {CQCHECK_PROGRAM};
  for (const std::string& argument : arguments) {
    words.push_back(argument.c_str());
  }
  words.push_back(nullptr);

  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) {
    return {-1, std::string("cannot make a pipe: ") + std::strerror(errno)};
  }
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&streams, ends[1], STDERR_FILENO);
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &streams, nullptr,
                                 const_cast<char**>(words.data()), environ);
  posix_spawn_file_actions_destroy(&streams);
  close(ends[1]);

  Outcome outcome;
  char buffer[4096];
  for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(
                               read(ends[0], buffer, sizeof buffer))) > 0;) {
    outcome.output.append(buffer, static_cast<size_t>(count));
  }
  close(ends[0]);
  int status = 0;
  if (error != 0) {
    outcome.output =
        std::string("cannot run " CQCHECK_PROGRAM ": ") + std::strerror(error);
  } else if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) == child &&
             WIFEXITED(status)) {
    outcome.exit_code = WEXITSTATUS(status);
  }
  return outcome;
}

// `cqcheck check MODEL OPTIONS...`
inline Outcome Check(const std::string& model,
                     std::vector<std::string> options = {}) {
  options.insert(options.begin(), {"check", model});
  return Run(options);
}

// Exit code 0. A broken model or an inconclusive search matches neither this
// nor Violates(), so do not write Not(Passes()) for a bug that must be found.
MATCHER(Passes, negation ? "does not pass" : "passes") {
  return arg.exit_code == 0;
}

// Exit code 1, with this property violated. Others may be too.
MATCHER_P(Violates, property,
          std::string(negation ? "does not violate " : "violates ") +
              property) {
  std::istringstream lines(arg.output);
  for (std::string line; std::getline(lines, line);) {
    std::string name;
    std::string verdict;
    std::istringstream(line) >> name >> verdict;
    if (name == property && verdict == "VIOLATED") {
      return arg.exit_code == 1;
    }
  }
  return false;
}

}  // namespace cqcheck

#endif  // CQCHECK_MATCHERS_H_
