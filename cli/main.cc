// The cqcheck program. docs/commands.md is its manual.

#include <exception>
#include <string>
#include <vector>

#include "cli/command_line.h"
#include "cli/session.h"
#include "cli/signals.h"

namespace cq {
namespace {

absl::StatusOr<Report> Run(const Invocation& invocation, Session& session) {
  CQ_RETURN_IF_ERROR(invocation.status);
  if (invocation.command == nullptr) {
    return Report{.text = invocation.help, .json = invocation.help};
  }
  try {
    return invocation.command->Run(session);
  } catch (const std::exception& error) {
    return absl::InternalError(std::string("cannot go on: ") + error.what());
  }
}

}  // namespace
}  // namespace cq

int main(int argc, char** argv) {
  cq::CatchSignals();
  const cq::Invocation invocation =
      cq::ParseCommandLine({argv + 1, argv + argc});
  cq::Session session(invocation.name, invocation.output);
  return static_cast<int>(session.Finish(cq::Run(invocation, session)));
}
