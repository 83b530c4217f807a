// A command's arguments as plain data. Declaring one takes a line, and only
// command_line.cc needs the parsing library.
//
//   arguments.Operand("TRACE", "The trace to run", path_);
//   arguments.Flag("--first", "Stop at the first violation", first_);
//   arguments.Value("--time", "TIME", "How long to run", time_, ParseTime);

#ifndef CQCHECK_CLI_ARGUMENTS_H_
#define CQCHECK_CLI_ARGUMENTS_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "core/description.h"
#include "support/status_macros.h"

namespace cq {

// These parse an option's value. An error says what was expected.
absl::StatusOr<std::string> ParseText(const std::string& text);  // Not empty.
absl::StatusOr<int> ParseThreads(const std::string& text);       // 1 to 1024.
absl::StatusOr<uint64_t> ParseUnsigned(const std::string& text);
absl::StatusOr<uint64_t> ParseSize(const std::string& text);        // 64M, 1.5G
absl::StatusOr<absl::Duration> ParseTime(const std::string& text);  // 90, 1h30m
absl::StatusOr<NamedValue> ParseSetting(const std::string& text);   // wrs=3

struct Argument {
  // "--json", "-o,--output" or, for an operand, "MODEL".
  std::string names;
  std::string value_name;  // Empty for a flag or an operand.
  std::string help;
  bool repeatable = false;
  // Called for each occurrence, in order.
  std::function<absl::Status(const std::string&)> read;
  // An operand that is every word after "--", as it stands.
  bool after_dashes = false;

  bool is_operand() const { return !names.starts_with("-"); }
};

// The targets must outlive the parsing.
class Arguments {
 public:
  void Flag(const char* names, const char* help, bool& target);

  // Operands are required.
  void Operand(const char* name, const char* help, std::string& target) {
    Value(name, "", help, target, ParseText);
  }
  void Operands(const char* name, const char* help,
                std::vector<std::string>& target) {
    Values(name, "", help, target, ParseText);
  }

  // The words of another program's command line.
  void CommandLine(const char* name, const char* help,
                   std::vector<std::string>& target) {
    Values(name, "", help, target, [](const std::string& word) {
      return absl::StatusOr<std::string>(word);
    });
    list_.back().after_dashes = true;
  }

  // An option that may be given once.
  template <typename T, typename Parse>
  void Value(const char* names, const char* value_name, const char* help,
             T& target, Parse parse) {
    list_.push_back({names, value_name, help, /*repeatable=*/false,
                     [&target, parse](const std::string& text) {
                       CQ_ASSIGN_OR_RETURN(target, parse(text));
                       return absl::OkStatus();
                     }});
  }

  // An option that may be repeated.
  template <typename T, typename Parse>
  void Values(const char* names, const char* value_name, const char* help,
              std::vector<T>& target, Parse parse) {
    list_.push_back({names, value_name, help, /*repeatable=*/true,
                     [&target, parse](const std::string& text) {
                       CQ_ASSIGN_OR_RETURN(T value, parse(text));
                       target.push_back(std::move(value));
                       return absl::OkStatus();
                     }});
  }

  const std::vector<Argument>& list() const { return list_; }

 private:
  std::vector<Argument> list_;
};

}  // namespace cq

#endif  // CQCHECK_CLI_ARGUMENTS_H_
