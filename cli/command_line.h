// From the words after the program's name to a command that is ready to run.
// This prints nothing and touches no file.

#ifndef CQCHECK_CLI_COMMAND_LINE_H_
#define CQCHECK_CLI_COMMAND_LINE_H_

#include <memory>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "cli/command.h"
#include "cli/session.h"

namespace cq {

struct Invocation {
  absl::Status status;
  // These two are set as far as they could be read, even after a usage error.
  std::string name;
  OutputOptions output;
  // Null after an error, --help or --version.
  std::unique_ptr<Command> command;
  std::string help;  // What --help or --version prints.
};

Invocation ParseCommandLine(const std::vector<std::string>& words);

}  // namespace cq

#endif  // CQCHECK_CLI_COMMAND_LINE_H_
