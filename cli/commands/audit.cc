// cqcheck audit LOG...: judges recordings by the contract.

#include "recordings/audit.h"

#include "cli/command.h"
#include "cli/signals.h"

namespace cq {
namespace {

class AuditCommand final : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Operands("LOG", "A recording, or - for stdin", logs_);
  }

  absl::StatusOr<Report> Run(Session& session) override {
    session.KeepResult();
    const recordings::AuditOptions options = {
        .interrupted = &Interrupted(), .on_progress = [&](uint64_t events) {
          session.console().ShowProgress(Counted(events, "event"));
        }};
    std::vector<Audit> audits;
    for (const std::string& log : logs_) {
      audits.push_back(recordings::AuditFile(log, options));
      if (!audits.back().error.empty()) {
        session.Fail(absl::InvalidArgumentError(audits.back().error));
      }
    }
    return ReportOf(session.NewPage(), audits);
  }

 private:
  std::vector<std::string> logs_;
};

}  // namespace

std::unique_ptr<Command> NewAuditCommand() {
  return std::make_unique<AuditCommand>();
}

}  // namespace cq
