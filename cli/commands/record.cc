// cqcheck record -o LOG -- PROGRAM...: logs a program's verbs calls.

#include "recordings/recorder/record.h"

#include "cli/command.h"
#include "loader/loader.h"

namespace cq {
namespace {

class RecordCommand final : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Value("-o,--output", "LOG", "Where the recording goes", log_,
                    ParseText);
    arguments.CommandLine("PROGRAM", "After --, a program and its arguments",
                          program_);
  }

  absl::StatusOr<Report> Run(Session& session) override {
    if (log_.empty() || program_.empty()) {
      return absl::InvalidArgumentError(
          "usage: cqcheck record -o LOG -- PROGRAM [ARGUMENT...]");
    }
    if (session.options().json || log_ == "-") {
      return absl::InvalidArgumentError(
          "stdout is the program's, so it cannot take JSON or the log");
    }
    CQ_ASSIGN_OR_RETURN(
        const recorder::Recording recording,
        recorder::Record(program_, log_,
                         ProgramFolder() / recorder::kLibraryName));
    if (recording.requests == 0 && !session.options().quiet) {
      session.console().Say(
          "no request was recorded: the program posted none, or does not link "
          "libibverbs dynamically");
    }
    return Report{.exit_code = static_cast<ExitCode>(recording.exit_code)};
  }

 private:
  std::string log_;
  std::vector<std::string> program_;
};

}  // namespace

std::unique_ptr<Command> NewRecordCommand() {
  return std::make_unique<RecordCommand>();
}

}  // namespace cq
