// A libFuzzer target for what cqcheck reads from its users: trace files,
// command lines and campaign files.
//
//   ninja -C build readers_fuzzer
//   build/cli/readers_fuzzer -max_total_time=60 "$(mktemp -d)" corpus

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "cli/command_line.h"
#include "cli/options.h"
#include "core/trace_file.h"
#include "fuzz/store/campaign_folder.h"
#include "support/digest.h"

namespace cq {
namespace {

// The real table would link the campaign's own libFuzzer mutator.
class EveryOption final : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Operands("MODEL", "", models_);
    settings_.Declare(arguments);
    search_.Declare(arguments);
  }

  absl::StatusOr<Report> Run(Session& /*session*/) override {
    return absl::UnimplementedError("this command is only ever parsed");
  }

 private:
  std::vector<std::string> models_;
  SettingsOptions settings_;
  CheckFlags search_;
};

void Insist(bool condition) {
  if (!condition) {
    std::abort();
  }
}

// Any trace that parses must survive being written and parsed again.
void ReadAsTrace(const std::string& text) {
  const absl::StatusOr<Trace> trace = ParseTrace(text);
  if (trace.ok()) {
    const absl::StatusOr<Trace> again = ParseTrace(FormatTrace(*trace));
    Insist(again.ok() && *again == *trace);
  } else {
    Insist(absl::IsInvalidArgument(trace.status()));
  }
}

void ReadAsCommandLine(const std::string& text) {
  const Invocation invocation = ParseCommandLine(absl::StrSplit(text, '\n'));
  Insist(invocation.status.ok()
             ? invocation.command != nullptr || !invocation.help.empty()
             : !invocation.status.message().empty());
}

// Adds a valid checksum, or the parser would reject every input at once.
void ReadAsCampaignFile(const std::string& lines) {
  const std::string body = "cqcheck-campaign: 1\n" + lines + "\n";
  ParseCampaignFile(body + "checksum: " + ShortDigestOf(body) + "\n")
      .IgnoreError();
}

}  // namespace

std::span<const CommandEntry> Commands() {
  static constexpr CommandEntry kCommands[] = {
      {"check", "", []() -> std::unique_ptr<Command> {
         return std::make_unique<EveryOption>();
       }}};
  return kCommands;
}

}  // namespace cq

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const std::string text(data, data + size);
  cq::ReadAsTrace(text);
  cq::ReadAsCampaignFile(text);
  // The command line's parser is the slowest, so skip it for a trace.
  if (!text.starts_with("cqcheck-trace")) {
    cq::ReadAsCommandLine(text);
  }
  return 0;
}
