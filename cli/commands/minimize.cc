// cqcheck minimize TRACE: the shortest, plainest trace with the same cause.

#include "checker/minimize/minimize.h"

#include "absl/strings/str_cat.h"
#include "checker/minimize/needed_drops.h"
#include "cli/command.h"
#include "cli/options.h"
#include "core/trace_file.h"
#include "reports/document/compose.h"
#include "reports/document/long_traces.h"
#include "reports/json.h"
#include "reports/text/cause_text.h"
#include "reports/text/result_text.h"
#include "reports/text/trace_text.h"
#include "support/files.h"

namespace cq {
namespace {

// Without --max-time, the answer should come while the user waits.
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
    if (session.options().json || !session.options().out.empty()) {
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

    Page page = session.NewPage();
    for (PropertyResult& property : result->properties) {
      for (Finding& finding : property.findings) {
        Save(session, finding);
        page.Paragraph(absl::StrCat(
            Subject(*result), ": from ", Counted(trace.steps.size(), "step"),
            " to ", finding.trace.steps.size(), ". ", Claim(finding)));
        WriteCauses(page, *result);
        page.Gap();
        WriteBounds(page, *result);
        WriteFinding(page, *result, finding);
      }
    }
    Document document = Compose(*result);
    AddMissingStates(**model, *result, document.runs[0]);
    return Report{page.text(), ResultJson(*result),
                  result->incomplete.empty() ? ExitCode::kSuccess
                                             : ExitCode::kInconclusive,
                  std::move(document)};
  }

 private:
  static const char* Claim(const Finding& finding) {
    if (finding.minimality == Minimality::kShortest) {
      return finding.trace.loop_start
                 ? "It is proved that no shorter run within the bounds below "
                   "ends stuck with this cause."
                 : "It is proved shortest within the bounds below.";
    }
    return finding.minimality == Minimality::kIrreducible
               ? "No single step can be removed, but it is not proved shortest."
               : "Minimising was cut short.";
  }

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
