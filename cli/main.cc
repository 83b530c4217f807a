// The cqcheck program. docs/commands.md is its manual.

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

absl::StatusOr<Report> Run(const Invocation& invocation, Session& session) {
  CQ_RETURN_IF_ERROR(invocation.status);
  if (invocation.command == nullptr) {
    return Report{.text = invocation.help, .json = invocation.help};
  }
  if (session.cluster() != nullptr && !invocation.command->spans_ranks()) {
    return absl::InvalidArgumentError(
        invocation.name +
        " runs in one process; only check and fuzz can use several ranks");
  }
  try {
    return invocation.command->Run(session);
  } catch (const std::exception& error) {
    return absl::InternalError(std::string("cannot go on: ") + error.what());
  }
}

ExitCode RunOnThisRank(const Invocation& invocation) {
  const absl::StatusOr<std::unique_ptr<Cluster>> joined =
      JoinCluster(ProgramFolder());
  Cluster* const cluster = joined.ok() ? joined->get() : nullptr;
  Session session(invocation.name, invocation.output, cluster);
  const absl::StatusOr<Report> outcome =
      joined.ok() ? Run(invocation, session) : joined.status();
  // The job's exit code is rank 0's, which hears of any other's failure.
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
  return static_cast<int>(
      cq::RunOnThisRank(cq::ParseCommandLine({argv + 1, argv + argc})));
}
