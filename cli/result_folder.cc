#include "cli/result_folder.h"

#include <system_error>

#include "fuzz/store/campaign_folder.h"
#include "reports/document/document_file.h"
#include "reports/json.h"
#include "support/files.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

// If no new file can be written, deleting or truncating one may still work.
void Discard(const fs::path& file) {
  std::error_code error;
  if (fs::is_regular_file(file, error) && !fs::remove(file, error)) {
    fs::resize_file(file, 0, error);
  }
}

}  // namespace

bool ResultFolder::HoldsResult(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path / kResultFile, ignored) ||
         fs::is_regular_file(path / kReportFile, ignored);
}

void ResultFolder::Begin(const std::string& command) const {
  const Document unfinished = {.command = command};
  if (!HoldsResult(path_)) {
    SaveReport(unfinished).IgnoreError();
    return;
  }
  if (CampaignFolder::HoldsCampaign(path_)) {
    SetCampaignSummaryAside();
  }
  ReplaceOrDelete(unfinished,
                  InconclusiveJson(command, "the run has not finished"));
}

void ResultFolder::SetCampaignSummaryAside() const {
  const absl::StatusOr<Document> document =
      ParseDocument(ReadFile(path_ / kReportFile).value_or(""));
  if (!document.ok() || document->command != "fuzz" || document->runs.empty()) {
    return;
  }
  const fs::path previous = path_ / "previous";
  std::error_code ignored;
  fs::create_directory(previous, ignored);
  for (const char* name : {kResultFile, kReportFile}) {
    fs::rename(path_ / name, previous / name, ignored);
  }
}

absl::Status ResultFolder::SaveReport(const Document& document) const {
  return WriteFileAtomically(path_ / kReportFile, FormatDocument(document));
}

absl::Status ResultFolder::SaveResult(const std::string& json) const {
  return WriteFileAtomically(path_ / kResultFile, json);
}

void ResultFolder::ReplaceOrDelete(const Document& document,
                                   const std::string& json) const {
  if (!SaveResult(json).ok()) {
    Discard(path_ / kResultFile);
  }
  if (!SaveReport(document).ok()) {
    Discard(path_ / kReportFile);
  }
}

}  // namespace cq
