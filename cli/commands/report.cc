// cqcheck report DIR: renders what a job saved, without loading its model.

#include <algorithm>
#include <filesystem>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "cli/command.h"
#include "reports/document/document_file.h"
#include "reports/formats/formats.h"
#include "support/files.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

absl::StatusOr<const ReportFormat*> ParseFormat(const std::string& text) {
  const int index = IndexOf(kReportFormats, text);
  if (index < 0) {
    return absl::InvalidArgumentError("valid: text, html, junit, sarif");
  }
  return &kReportFormats[index];
}

const ReportFormat& FormatFor(const fs::path& output) {
  const auto* format = std::ranges::find(
      kReportFormats, output.extension().native(), &ReportFormat::extension);
  return format == kReportFormats.end() ? kReportFormats[0] : *format;
}

absl::StatusOr<Document> ReadDocument(const fs::path& folder) {
  const fs::path path = folder / kReportFile;
  std::error_code ignored;
  if (!fs::exists(fs::symlink_status(path, ignored))) {
    return absl::InvalidArgumentError(absl::StrCat(
        folder.native(),
        fs::is_directory(folder, ignored)
            ? absl::StrCat(" holds no ", kReportFile)
            : " is not a folder",
        "; name the folder that a job's --out named (default: cqcheck-out)"));
  }
  CQ_ASSIGN_OR_RETURN(const std::string text, ReadFile(path));
  absl::StatusOr<Document> document = ParseDocument(text);
  if (!document.ok()) {
    return absl::InvalidArgumentError(
        absl::StrCat(path.native(), " ", document.status().message()));
  }
  return document;
}

class ReportCommand final : public Command {
 public:
  void Declare(Arguments& arguments) override {
    arguments.Operand("DIR", "A job's --out folder", folder_);
    arguments.Value("--format", "F",
                    "text, html, junit or sarif (default: by FILE's name)",
                    format_, ParseFormat);
    arguments.Value("-o,--output", "FILE", "Where it goes (default: stdout)",
                    output_, ParseText);
  }

  absl::StatusOr<Report> Run(Session& /*session*/) override {
    CQ_ASSIGN_OR_RETURN(const Document document, ReadDocument(folder_));
    const ReportFormat& format =
        format_ != nullptr ? *format_ : FormatFor(output_);
    const std::string text = format.render(document);
    if (output_.empty()) {
      return ReportOf(RenderedDocument{format.name, text});
    }
    for (const char* own : {kReportFile, kResultFile}) {
      std::error_code ignored;
      if (fs::equivalent(output_, fs::path(folder_) / own, ignored)) {
        return absl::InvalidArgumentError("-o would overwrite the job's own " +
                                          output_);
      }
    }
    CQ_RETURN_IF_ERROR(WriteFileAtomically(output_, text));
    return ReportOf(RenderedDocument{.format = format.name, .path = output_});
  }

 private:
  std::string folder_;
  const ReportFormat* format_ = nullptr;
  std::string output_;
};

}  // namespace

std::unique_ptr<Command> NewReportCommand() {
  return std::make_unique<ReportCommand>();
}

}  // namespace cq
