// The table of commands. Each has a file in commands/; `list` is in
// describe.cc.

#include "cli/command.h"

namespace cq {

std::unique_ptr<Command> NewAssumptionsCommand();
std::unique_ptr<Command> NewAuditCommand();
std::unique_ptr<Command> NewCheckCommand();
std::unique_ptr<Command> NewCompareCommand();
std::unique_ptr<Command> NewDescribeCommand();
std::unique_ptr<Command> NewFuzzCommand();
std::unique_ptr<Command> NewListCommand();
std::unique_ptr<Command> NewMinimizeCommand();
std::unique_ptr<Command> NewNewCommand();
std::unique_ptr<Command> NewProveCommand();
std::unique_ptr<Command> NewRecordCommand();
std::unique_ptr<Command> NewReplayCommand();
std::unique_ptr<Command> NewReportCommand();
std::unique_ptr<Command> NewReviewCommand();

std::span<const CommandEntry> Commands() {
  static constexpr CommandEntry kCommands[] = {
      {"review", "Check a series of kernel patches, and write a reply",
       NewReviewCommand},
      {"list", "List the built-in models", NewListCommand},
      {"describe", "Show a model's settings, actions and properties",
       NewDescribeCommand},
      {"check", "Search every run within the bounds", NewCheckCommand},
      {"prove", "Search for every sequence number and length at once",
       NewProveCommand},
      {"compare", "Show what each revision fixed and broke", NewCompareCommand},
      {"assumptions", "Find what each property asks of the device",
       NewAssumptionsCommand},
      {"fuzz", "Run a campaign at large bounds", NewFuzzCommand},
      {"minimize", "Shorten a trace, and keep its cause", NewMinimizeCommand},
      {"replay", "Run a trace and print it", NewReplayCommand},
      {"report", "Render a job as text, HTML, JUnit or SARIF",
       NewReportCommand},
      {"record", "Log the verbs calls of any program", NewRecordCommand},
      {"audit", "Judge recordings of a real driver", NewAuditCommand},
      {"new", "Write a model or a harness to edit", NewNewCommand},
  };
  return kCommands;
}

}  // namespace cq
