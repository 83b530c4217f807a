// The interface of a command. To add one, write a file with its class and its
// New...Command(), and give it a row in commands.cc.

#ifndef CQCHECK_CLI_COMMAND_H_
#define CQCHECK_CLI_COMMAND_H_

#include <memory>
#include <span>

#include "absl/status/statusor.h"
#include "cli/arguments.h"
#include "cli/session.h"
#include "reports/report.h"

namespace cq {

class Command {
 public:
  virtual ~Command() = default;
  // Every command also takes --out, --json and --quiet.
  virtual void Declare(Arguments& arguments) = 0;
  // FailedPrecondition is exit 3, and any other error is exit 2.
  virtual absl::StatusOr<Report> Run(Session& session) = 0;
  // Whether several ranks can run it as one job. Only rank 0's report counts.
  virtual bool spans_ranks() const { return false; }
};

struct CommandEntry {
  const char* name;
  const char* help;
  std::unique_ptr<Command> (*create)();
};

// In the order in which --help lists them.
std::span<const CommandEntry> Commands();

}  // namespace cq

#endif  // CQCHECK_CLI_COMMAND_H_
