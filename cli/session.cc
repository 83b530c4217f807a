#include "cli/session.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_replace.h"
#include "cli/resources.h"
#include "cli/signals.h"
#include "cli/trace_paths.h"
#include "core/model_path.h"
#include "core/trace_file.h"
#include "fuzz/store/campaign_folder.h"
#include "reports/json.h"
#include "support/files.h"

namespace cq {

void OutputOptions::Declare(Arguments& arguments) {
  arguments.Value("--out", "DIR", "Where results go (default: cqcheck-out)",
                  out, ParseText);
  arguments.Flag("--json", "Print one JSON object in place of text", json);
  arguments.Flag("--quiet", "Show no progress", quiet);
}

Session::Session(std::string command, OutputOptions options, Cluster* cluster,
                 HardLimits limits)
    : command_(std::move(command)),
      options_(std::move(options)),
      cluster_(cluster),
      limits_(limits),
      console_(options_.quiet || !leads()),
      loader_(ForCompiling()),
      harnesses_(loader_.headers(), ForCompiling()) {}

CompileOptions Session::ForCompiling() {
  return {.interrupted = &Interrupted(),
          .jobs = limits_.threads.value_or(UsableCores()),
          .on_progress = [this](auto& text) { console_.ShowStage(text); },
          .on_warnings = [this](auto& text) { console_.Say(text); }};
}

std::filesystem::path Session::out() const {
  return options_.out.empty() ? "cqcheck-out" : options_.out;
}

Page Session::NewPage() const {
  // mpirun gives its ranks a terminal even if its own output goes to a file.
  return Page(cluster_ == nullptr && TakesColour(OriginalStdout()));
}

absl::StatusOr<std::unique_ptr<Model>> Session::Load(
    const std::string& name, const kernel::Source& source,
    const Settings& settings) {
  CQ_RETURN_IF_ERROR(folder_in_use_);
  if (!watchdog_) {
    DivertStdout();
    StartWatchdog();
  }
  // Building does not count towards --max-time, here or in the engines.
  const absl::Time start = absl::Now();
  auto model = harnesses_.Claims(name, source, loader_.Names(), settings)
                   ? harnesses_.Load(name, source)
                   : loader_.Load(name);
  watchdog_->PostponeDeadline(absl::Now() - start);
  return model;
}

absl::StatusOr<std::unique_ptr<kernel::Change>> Session::ReadChange(
    const kernel::ChangeRequest& request) {
  CQ_RETURN_IF_ERROR(folder_in_use_);
  DivertStdout();
  return kernel::Change::Read(request, loader_.headers(), ForCompiling());
}

void Session::StartWatchdog() {
  const int sharers = cluster_ != nullptr ? cluster_->ranks_here() : 1;
  watchdog_.emplace(WatchdogOptions{
      .deadline = start_ + limits_.max_time,
      .max_memory_bytes =
          limits_.max_memory_bytes.value_or(DefaultMemoryBytes(sharers)),
      .give_up = [this](const absl::Status& fault) {
        if (!leads()) {
          Fail(fault);
        }
        _exit(static_cast<int>(leads() ? Conclude(fault) : ExitCode::kError));
      }});
}

void Session::LockOutputFolder() {
  if (out_lock_ != nullptr) {
    return;
  }
  const auto lock = CampaignFolder::Lock(out(), FileLock::Mode::kShared);
  out_lock_ = lock.value_or(nullptr);
  // A folder that is not writable is reported when something is written.
  if (absl::IsUnavailable(lock.status())) {
    folder_in_use_ = lock.status();
  }
}

void Session::KeepResult() {
  if (!leads() ||
      std::ranges::count(folders_, out(), &ResultFolder::path) > 0) {
    return;
  }
  LockOutputFolder();
  if (folder_in_use_.ok()) {
    folders_.emplace_back(out(), out_lock_).Begin(command_);
  }
}

absl::StatusOr<std::shared_ptr<const FileLock>> Session::KeepCampaignResult(
    const std::filesystem::path& folder) {
  const auto kept = std::ranges::find(folders_, folder, &ResultFolder::path);
  if (kept != folders_.end()) {
    return kept->lock();
  }
  CQ_ASSIGN_OR_RETURN(std::shared_ptr<const FileLock> lock,
                      CampaignFolder::Lock(folder, FileLock::Mode::kExclusive));
  folders_.emplace_back(folder, lock).Begin(command_);
  if (folder == out()) {
    out_lock_ = lock;
  }
  return lock;
}

void Session::SaveInterim(Report so_far) {
  so_far.document.command = command_;
  const std::lock_guard lock(saving_);
  for (const ResultFolder& folder : folders_) {
    folder.SaveReport(so_far.document).IgnoreError();
  }
}

void Session::Save(Finding& finding, const std::vector<Step>& from,
                   const std::filesystem::path& subfolder) {
  finding.trace.expect = finding.cause.property;
  finding.trace.expect_holds = false;
  finding.trace.cause = CauseText(finding.cause);
  // However its path is spelt, one model has one folder.
  Trace named = finding.trace;
  named.model = ModelAsStored(named.model, out());
  named.settings = finding.first_search.value_or(named.settings);
  const std::filesystem::path path =
      out() / subfolder /
      TracePath(named, from, finding.first_search.has_value());
  const std::string text = FormatTraceAt(finding.trace, path);
  LockOutputFolder();
  const absl::Status status =
      folder_in_use_.ok() ? WriteFileAtomically(path, text) : folder_in_use_;
  finding.path = status.ok() ? path.native() : "";
  if (!status.ok()) {
    Fail(status);
    console_.Say("here is the trace that was not saved:\n" + text);
  }
}

void Session::Fail(const absl::Status& status) {
  if (!status.ok()) {
    const absl::Status explained = harnesses_.Explained(status);
    console_.Say(std::string(explained.message()));
    failure_.Update(explained);
  }
}

std::string Session::JsonOf(const Report& report) const {
  return failure_.ok() ? report.json
                       : ErrorJson(command_, std::string(failure_.message()),
                                   report.json);
}

Document Session::DocumentOf(const Report& report) const {
  Document document = report.document;
  document.command = command_;
  document.finished = true;
  document.exit_code =
      static_cast<int>(failure_.ok() ? report.exit_code : ExitCode::kError);
  document.error = absl::StrReplaceAll(failure_.message(), {{"\n", " "}});
  return document;
}

ExitCode Session::Finish(const absl::StatusOr<Report>& outcome) {
  absl::Status status = outcome.status();
  if (watchdog_) {
    status = watchdog_->FinalStatus(status);
    watchdog_.reset();
  }
  status.Update(folder_in_use_);
  // A command that has called Fail() has already said what is wrong.
  const bool stands = outcome.ok() && (status.ok() || !failure_.ok());
  return stands ? Conclude(outcome) : Conclude(status);
}

ExitCode Session::Conclude(const absl::StatusOr<Report>& outcome) {
  const std::lock_guard lock(saving_);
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

  // The files come first, since stdout may block or be gone.
  const bool saved_as_sound = failure_.ok();
  for (const ResultFolder& folder : folders_) {
    Fail(folder.SaveReport(DocumentOf(report)));
    Fail(folder.SaveResult(JsonOf(report)));
  }
  Fail(WriteAll(OriginalStdout(), options_.json ? JsonOf(report) : report.text,
                "to stdout"));
  if (saved_as_sound && !failure_.ok()) {
    for (const ResultFolder& folder : folders_) {
      folder.ReplaceOrDelete(DocumentOf(report), JsonOf(report));
    }
  }
  return failure_.ok() ? report.exit_code : ExitCode::kError;
}

}  // namespace cq
