// The cqcheck program. docs/commands.md is its manual.

#include <cstdlib>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "cli/session.h"
#include "cli/signals.h"
#include "cluster/launcher.h"

namespace cq {
namespace {

using Words = std::vector<std::string>;

// The value of a common option, even if the other words make no sense.
std::string ValueOf(const Words& words, const std::string& option) {
  for (size_t i = 0; i < words.size() && words[i] != "--"; ++i) {
    if (words[i] == option && i + 1 < words.size()) {
      return words[i + 1];
    }
    if (words[i].starts_with(option + "=")) {
      return words[i].substr(option.size() + 1);
    }
  }
  return "";
}

HardLimits LimitsIn(const Words& words) {
  HardLimits limits;
  limits.max_time =
      ParseTime(ValueOf(words, "--max-time")).value_or(limits.max_time);
  if (const auto bytes = ParseSize(ValueOf(words, "--max-memory"));
      bytes.ok()) {
    limits.max_memory_bytes = *bytes;
  }
  if (const auto threads = ParseThreads(ValueOf(words, "--threads"));
      threads.ok()) {
    limits.threads = *threads;
  }
  return limits;
}

// Whether the command would have called KeepResult(), had it begun.
bool WouldKeepResult(const std::string& name, const OutputOptions& options) {
  if (name == "report" || name == "new" || name == "record") {
    return false;
  }
  if (name == "replay" || name == "minimize") {
    return options.asks_for_result();
  }
  return !options.out.empty() ||
         !(name.empty() || name == "list" || name == "describe");
}

absl::Status CanBegin(const Invocation& invocation, const Session& session) {
  CQ_RETURN_IF_ERROR(invocation.status);
  if (invocation.command != nullptr && session.cluster() != nullptr &&
      !invocation.command->spans_ranks()) {
    return absl::InvalidArgumentError(
        invocation.name +
        " runs in one process; only check and fuzz can use several ranks");
  }
  return absl::OkStatus();
}

absl::StatusOr<Report> Run(const Invocation& invocation, Session& session) {
  if (invocation.command == nullptr) {
    return Report{.text = invocation.help, .json = invocation.help};
  }
  try {
    return invocation.command->Run(session);
  } catch (const std::exception& error) {
    return absl::InternalError(std::string("cannot go on: ") + error.what());
  }
}

ExitCode RunOnThisRank(const Words& words) {
  Invocation invocation = ParseCommandLine(words);
  if (!invocation.status.ok()) {
    invocation.output.out = ValueOf(words, "--out");
  }
  const absl::StatusOr<std::unique_ptr<Cluster>> joined =
      JoinCluster(ProgramFolder());
  Cluster* const cluster = joined.ok() ? joined->get() : nullptr;
  Session session(invocation.name, invocation.output, cluster, LimitsIn(words));
  const absl::Status ready =
      joined.ok() ? CanBegin(invocation, session) : joined.status();
  // An earlier pass must not outlive even a usage error.
  if (!ready.ok() && WouldKeepResult(invocation.name, invocation.output) &&
      ResultFolder::HoldsResult(session.out())) {
    session.KeepResult();
  }
  const absl::StatusOr<Report> outcome =
      ready.ok() ? Run(invocation, session) : ready;
  // Only rank 0 sets the job's exit code. The other ranks send it their errors.
  const ExitCode code =
      session.leads() ? session.Finish(outcome) : ExitCode::kSuccess;
  if (cluster != nullptr) {
    cluster->Leave(outcome.status());
  }
  return code;
}

}  // namespace
}  // namespace cq

int main(int argc, char** argv) {
  cq::CatchSignals();
  const int code = static_cast<int>(cq::RunOnThisRank({argv + 1, argv + argc}));
#ifdef CQCHECK_SANITIZED  // Leaks are looked for on the way out.
  return code;
#else
  // A model's static destructors could still block, or change the exit code.
  std::_Exit(code);
#endif
}
