#include "cli/command_line.h"

#include <algorithm>
#include <utility>

#include "CLI/App.hpp"
#include "CLI/Config.hpp"
#include "CLI/Formatter.hpp"
#include "absl/strings/str_cat.h"
#include "core/configuration.h"
#include "reports/text/page.h"

namespace cq {
namespace {

constexpr char kVersion[] = "cqcheck " CQCHECK_VERSION "\n";

std::string Overview() {
  Page page;
  page.Line("cqcheck: a model checker and fuzzer for RDMA completion handling");
  page.Line("Usage: cqcheck COMMAND [OPTIONS]");
  page.Gap();
  std::vector<Row> rows;
  for (const CommandEntry& entry : Commands()) {
    rows.push_back({{entry.name}, {entry.help}});
  }
  page.Table(rows, 2);
  page.Gap();
  page.Line("'cqcheck COMMAND --help' lists a command's options.");
  page.Line("Exit codes: 0 holds, 1 violated, 2 bad input, 3 inconclusive.");
  return page.text();
}

CLI::Option* AddOption(CLI::App& app, const Argument& argument) {
  if (argument.is_operand()) {
    CLI::Option* operand =
        app.add_option(argument.names, CLI::callback_t(), argument.help);
    if (argument.repeatable) {
      operand->expected(1, -1)->allow_extra_args();
    }
    return operand->required(!argument.after_dashes);
  }
  if (argument.value_name.empty()) {
    return app.add_flag(argument.names)
        ->description(argument.help)
        ->disable_flag_override();
  }
  return app.add_option(argument.names, CLI::callback_t(), argument.help)
      ->type_name(argument.value_name)
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

absl::Status ReadValues(const Argument& argument, const CLI::Option& option) {
  if (option.count() > 1 && !argument.repeatable) {
    return absl::InvalidArgumentError(option.get_name() + " is given twice");
  }
  for (const std::string& text : option.results()) {
    if (const absl::Status status = argument.read(text); !status.ok()) {
      return absl::InvalidArgumentError(absl::StrCat(
          option.get_name(), " cannot be '", text, "'; ", status.message()));
    }
  }
  return absl::OkStatus();
}

absl::Status ParseArguments(const CommandEntry& entry,
                            const std::vector<std::string>& words,
                            Invocation& invocation) {
  std::unique_ptr<Command> command = entry.create();
  Arguments arguments;
  command->Declare(arguments);
  invocation.output.Declare(arguments);

  CLI::App app(entry.help, absl::StrCat("cqcheck ", entry.name));
  app.set_version_flag("--version", kVersion, "Print the version and exit");
  std::vector<const CLI::Option*> options;
  for (const Argument& argument : arguments.list()) {
    options.push_back(AddOption(app, argument));
  }
  // CLI11 would split or drop some of the words after "--", so it never sees
  // them.
  const auto rest =
      std::ranges::find_if(arguments.list(), &Argument::after_dashes);
  const auto dashes = rest == arguments.list().end()
                          ? words.end()
                          : std::ranges::find(words, "--");
  try {
    app.parse(std::vector<std::string>(std::make_reverse_iterator(dashes),
                                       words.rend() - 1));
  } catch (const CLI::CallForVersion&) {
    invocation.help = kVersion;
    return absl::OkStatus();
  } catch (const CLI::CallForHelp&) {
    invocation.help = app.help();
    return absl::OkStatus();
  } catch (const CLI::Error& error) {
    return absl::InvalidArgumentError(
        absl::StrCat(error.what(), "; see 'cqcheck ", entry.name, " --help'"));
  }
  for (size_t i = 0; i < options.size(); ++i) {
    CQ_RETURN_IF_ERROR(ReadValues(arguments.list()[i], *options[i]));
  }
  if (dashes != words.end()) {
    for (auto word = dashes + 1; word != words.end(); ++word) {
      CQ_RETURN_IF_ERROR(rest->read(*word));
    }
  }
  invocation.command = std::move(command);
  return absl::OkStatus();
}

absl::Status Parse(const std::vector<std::string>& words,
                   Invocation& invocation) {
  if (words.empty()) {
    return absl::InvalidArgumentError("no command was given\n\n" + Overview());
  }
  if (words[0] == "--help" || words[0] == "-h" || words[0] == "--version") {
    invocation.help = words[0] == "--version" ? kVersion : Overview();
    return absl::OkStatus();
  }
  std::vector<std::string> names;
  for (const CommandEntry& entry : Commands()) {
    if (words[0] == entry.name) {
      invocation.name = entry.name;
      return ParseArguments(entry, words, invocation);
    }
    names.emplace_back(entry.name);
  }
  return UnknownName("command", words[0], names);
}

}  // namespace

Invocation ParseCommandLine(const std::vector<std::string>& words) {
  Invocation invocation;
  invocation.status = Parse(words, invocation);
  if (!invocation.status.ok()) {
    const auto end = std::ranges::find(words, "--");
    invocation.output.json = std::find(words.begin(), end, "--json") != end;
  }
  return invocation;
}

}  // namespace cq
