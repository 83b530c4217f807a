// cqcheck minimize TRACE: the shortest, plainest trace with the same cause.

#include "checker/minimize/minimize.h"

#include "checker/minimize/needed_drops.h"
#include "cli/command.h"
#include "cli/options.h"
#include "core/trace_file.h"
#include "support/files.h"

namespace cq {
namespace {

// The limit without --max-time. It is short, since the user is waiting.
constexpr absl::Duration kSearchTime = absl::Seconds(3);

class MinimizeCommand final : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Operand("TRACE", "The trace to minimise, or - for stdin", path_);
    arguments.Value("-o,--output", "FILE",
                    "Where the new trace goes (default: under --out)", output_,
                    ParseText);
    settings_.Declare(arguments);
    kernel_.Declare(arguments);
    limits_.Declare(arguments);
  }

  absl::StatusOr<Report> Run(Session& session) override {
    if (session.options().asks_for_result()) {
      session.KeepResult();
    }
    CQ_ASSIGN_OR_RETURN(Trace trace, ReadTrace(path_));
    const absl::StatusOr<std::unique_ptr<Model>> model =
        session.Load(trace.model, kernel_, trace.settings);
    CQ_RETURN_IF_ERROR(InTraceFile(model.status(), path_));
    CQ_ASSIGN_OR_RETURN(trace.settings,
                        settings_.Resolve(**model, trace.settings));
    absl::StatusOr<Result> result =
        Minimize(**model, trace,
                 {.limits = limits_.Resolve(session),
                  .search_time = limits_.max_time == absl::InfiniteDuration()
                                     ? kSearchTime
                                     : limits_.max_time});
    CQ_RETURN_IF_ERROR(InTraceFile(result.status(), path_));
    NoteNeededDrops(**model, *result);
    for (PropertyResult& property : result->properties) {
      for (Finding& finding : property.findings) {
        Save(session, finding);
      }
    }
    return ReportOf(session.NewPage(),
                    MinimizedTrace{*result, trace.steps.size(), **model});
  }

 private:
  void Save(Session& session, Finding& finding) const {
    if (!output_.empty()) {
      const absl::Status status =
          WriteFileAtomically(output_, FormatTraceAt(finding.trace, output_));
      session.Fail(status);
      if (status.ok()) {
        finding.path = output_;
        return;
      }
    }
    session.Save(finding);
  }

  std::string path_;
  std::string output_;
  SettingsOptions settings_;
  KernelOptions kernel_;
  LimitOptions limits_;
};

}  // namespace

std::unique_ptr<Command> NewMinimizeCommand() {
  return std::make_unique<MinimizeCommand>();
}

}  // namespace cq
