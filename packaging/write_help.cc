// write_help MAN_PAGE COMPLETION: fills in the two templates beside this file
// from the table of commands, so that neither can fall behind the program.

#include <cstdio>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "cli/command.h"
#include "loader/loader.h"
#include "support/files.h"

namespace cq {
namespace {

// Use only the arguments' names and help, since their command is destroyed.
std::vector<Argument> ArgumentsOf(const CommandEntry& entry) {
  Arguments arguments;
  const std::unique_ptr<Command> command = entry.create();
  command->Declare(arguments);
  return arguments.list();
}

std::vector<Argument> CommonArguments() {
  Arguments arguments;
  OutputOptions options;
  options.Declare(arguments);
  return arguments.list();
}

std::string Roff(const std::string& text) {
  return "\\&" + absl::StrReplaceAll(text, {{"\\", "\\e"}, {"-", "\\-"}});
}

std::string ManEntries(const std::vector<Argument>& arguments) {
  std::string text;
  for (const Argument& argument : arguments) {
    absl::StrAppend(&text, ".TP\n", argument.is_operand() ? "\\fI" : "\\fB",
                    Roff(absl::StrReplaceAll(argument.names, {{",", ", "}})),
                    "\\fR \\fI", Roff(argument.value_name), "\\fR\n",
                    Roff(argument.help), "\n");
  }
  return text;
}

std::string ManCommands() {
  std::string text;
  for (const CommandEntry& entry : Commands()) {
    const std::vector<Argument> arguments = ArgumentsOf(entry);
    absl::StrAppend(&text, ".SS cqcheck ", entry.name);
    for (const Argument& argument : arguments) {
      if (argument.is_operand()) {
        absl::StrAppend(&text, " ", argument.names,
                        argument.repeatable ? "..." : "");
      }
    }
    absl::StrAppend(&text, "\n", Roff(entry.help), ".\n",
                    ManEntries(arguments));
  }
  return text;
}

// A branch of a `case` for each command.
std::string CompletionCases() {
  std::string text;
  for (const CommandEntry& entry : Commands()) {
    std::vector<Argument> arguments = ArgumentsOf(entry);
    for (const Argument& common : CommonArguments()) {
      arguments.push_back(common);
    }
    std::string operand;
    std::string options;
    for (const Argument& argument : arguments) {
      if (argument.is_operand()) {
        operand = argument.names;
        continue;
      }
      for (const absl::string_view name : absl::StrSplit(argument.names, ',')) {
        absl::StrAppend(&options, " [", name, "]='", argument.value_name, "'");
      }
    }
    absl::StrAppend(&text, "    ", entry.name, ") operand='", operand,
                    "' options+=(", options, " ) ;;\n");
  }
  return text;
}

absl::Status Fill(const std::string& name, const std::string& output) {
  std::vector<std::string> commands;
  for (const CommandEntry& entry : Commands()) {
    commands.emplace_back(entry.name);
  }
  CQ_ASSIGN_OR_RETURN(const std::string text,
                      ReadFile(CQCHECK_TEMPLATES "/" + name));
  return WriteFileAtomically(
      output,
      absl::StrReplaceAll(
          text, {{"@VERSION@", CQCHECK_VERSION},
                 {"@COMMANDS@", absl::StrJoin(commands, " ")},
                 {"@MODELS@", absl::StrJoin(Loader().Names(), " ")},
                 {"@MODEL_LIST@", absl::StrJoin(Loader().Names(), ", ")},
                 {"@COMMAND_SECTIONS@\n", ManCommands()},
                 {"@COMMON_OPTIONS@\n", ManEntries(CommonArguments())},
                 {"    # @CASES@\n", CompletionCases()}}));
}

}  // namespace
}  // namespace cq

int main(int argc, char** argv) {
  absl::Status status =
      argc == 3
          ? cq::Fill("cqcheck.1.in", argv[1])
          : absl::InvalidArgumentError("usage: write_help MAN_PAGE COMPLETION");
  if (status.ok()) {
    status = cq::Fill("completion.bash.in", argv[2]);
  }
  if (!status.ok()) {
    std::fprintf(stderr, "%s\n", std::string(status.message()).c_str());
  }
  return status.ok() ? 0 : 1;
}
