#include "cli/session.h"

#include <unistd.h>

#include <system_error>
#include <utility>

#include "absl/strings/str_replace.h"
#include "cli/signals.h"
#include "cli/trace_paths.h"
#include "core/files.h"
#include "core/model_path.h"
#include "core/trace_file.h"
#include "reports/document_file.h"
#include "reports/json.h"

namespace cq {

ExitCode ExitCodeOf(const Result& result) {
  switch (OverallVerdict(result)) {
    case Verdict::kHolds:
    case Verdict::kNotFound:
      return ExitCode::kSuccess;
    case Verdict::kViolated:
      return ExitCode::kViolated;
    default:
      return ExitCode::kInconclusive;
  }
}

void OutputOptions::Declare(Arguments& arguments) {
  arguments.Value("--out", "DIR", "Where results go (default: cqcheck-out)",
                  out, ParseText);
  arguments.Flag("--json", "Print one JSON object in place of text", json);
  arguments.Flag("--quiet", "Show no progress", quiet);
}

Session::Session(std::string command, OutputOptions options, Cluster* cluster)
    : command_(std::move(command)),
      options_(std::move(options)),
      cluster_(cluster),
      console_(options_.quiet || !leads()),
      loader_(ForCompiling()),
      harnesses_(loader_.headers(), ForCompiling()) {}

CompileOptions Session::ForCompiling() {
  return {.interrupted = &Interrupted(),
          .on_progress = [this](auto& text) { console_.ShowStage(text); },
          .on_warnings = [this](auto& text) { console_.Say(text); }};
}

std::filesystem::path Session::out() const {
  return options_.out.empty() ? "cqcheck-out" : options_.out;
}

Page Session::NewPage() const {
  // mpirun gives its ranks a terminal even if its own output goes to a file.
  return Page(cluster_ == nullptr && TakesColour(STDOUT_FILENO));
}

absl::StatusOr<std::unique_ptr<Model>> Session::Load(
    const std::string& name, const kernel::Source& source,
    const Settings& settings) {
  return harnesses_.Claims(name, source, loader_.Names(), settings)
             ? harnesses_.Load(name, source)
             : loader_.Load(name);
}

void Session::KeepResult() {
  if (!leads()) {
    return;
  }
  keep_result_ = true;
  // In case this run is killed. Finish() reports a folder that is not writable.
  std::error_code ignored;
  if (std::filesystem::is_regular_file(out() / kResultFile, ignored)) {
    WriteFileAtomically(out() / kResultFile,
                        InconclusiveJson(command_, "the run has not finished"))
        .IgnoreError();
  }
  SaveInterim({}, Page());
}

void Session::SaveInterim(Document document, const Page& page) {
  if (keep_result_) {
    SaveDocument(std::move(document), page.text()).IgnoreError();
  }
}

absl::Status Session::SaveDocument(Document document,
                                   const std::string& text) const {
  document.command = command_;
  document.text = PlainLines(text);
  return WriteFileAtomically(out() / kReportFile, FormatDocument(document));
}

void Session::Save(Finding& finding, const std::vector<Step>& from) {
  finding.trace.expect = finding.cause.property;
  finding.trace.expect_holds = false;
  finding.trace.cause = CauseText(finding.cause);
  // However its path is spelt, one model has one folder.
  Trace named = finding.trace;
  named.model = ModelAsStored(named.model, out());
  const std::filesystem::path path = out() / TracePath(named, from);
  const std::string text = FormatTraceAt(finding.trace, path);
  const absl::Status status = WriteFileAtomically(path, text);
  finding.path = status.ok() ? path.native() : "";
  if (!status.ok()) {
    Fail(status);
    console_.Say("here is the trace that was not saved:\n" + text);
  }
}

void Session::Fail(const absl::Status& status) {
  if (!status.ok()) {
    console_.Say(std::string(status.message()));
    failure_.Update(status);
  }
}

ExitCode Session::Finish(const absl::StatusOr<Report>& outcome) {
  console_.ClearProgress();
  Report report = outcome.value_or(Report{});
  if (absl::IsFailedPrecondition(outcome.status())) {
    const std::string reason(outcome.status().message());
    console_.Say(reason);
    report.json = InconclusiveJson(command_, reason);
    report.exit_code = ExitCode::kInconclusive;
    report.document.conclusion = {"inconclusive: " + reason, Tone::kDoubtful};
  } else {
    Fail(outcome.status());
  }
  if (Interrupted() && report.exit_code == ExitCode::kSuccess) {
    console_.Say("interrupted");
    report.exit_code = ExitCode::kInconclusive;
  }

  const auto json = [&] {
    return failure_.ok() ? report.json
                         : ErrorJson(command_, std::string(failure_.message()),
                                     report.json);
  };
  // The file comes first, since stdout may block or be gone.
  if (keep_result_) {
    Document& document = report.document;
    document.finished = true;
    document.exit_code =
        static_cast<int>(failure_.ok() ? report.exit_code : ExitCode::kError);
    document.error = absl::StrReplaceAll(failure_.message(), {{"\n", " "}});
    Fail(SaveDocument(std::move(document), report.text));
    Fail(WriteFileAtomically(out() / kResultFile, json()));
  }
  Fail(WriteAll(STDOUT_FILENO, options_.json ? json() : report.text,
                "to stdout"));
  return failure_.ok() ? report.exit_code : ExitCode::kError;
}

}  // namespace cq
