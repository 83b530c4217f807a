#include "loader/starter.h"

#include <set>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

// The guard of model/mana/driver.h is CQCHECK_MODEL_MANA_DRIVER_H_.
std::string GuardOf(const std::string& path) {
  return absl::StrCat("CQCHECK_",
                      absl::AsciiStrToUpper(
                          absl::StrReplaceAll(path, {{"/", "_"}, {".", "_"}})),
                      "_");
}

// Concatenates files so that each follows those that it includes.
class SourceMerger {
 public:
  SourceMerger(fs::path headers, std::string folder)
      : headers_(std::move(headers)), folder_(std::move(folder)) {}

  absl::Status Add(const std::string& path) {
    if (!seen_.insert(path).second) {
      return absl::OkStatus();
    }
    CQ_ASSIGN_OR_RETURN(const std::string text, ReadFile(headers_ / path));
    const std::string guard = GuardOf(path);
    std::string section = absl::StrCat(
        "\n// ======== ", fs::path(path).filename().native(), " ========\n\n");
    for (const absl::string_view line : absl::StrSplit(text, '\n')) {
      if (absl::StartsWith(line, "#include ")) {
        CQ_RETURN_IF_ERROR(Include(line));
      } else if (!absl::EndsWith(line, guard) &&
                 !(line.empty() && section.ends_with("\n\n"))) {
        absl::StrAppend(&section, line, "\n");
      }
    }
    absl::StrAppend(&body_, absl::StripTrailingAsciiWhitespace(section), "\n");
    return absl::OkStatus();
  }

  std::string Text() const {
    return absl::StrCat(absl::StrJoin(standard_, ""),
                        standard_.empty() ? "" : "\n",
                        absl::StrJoin(shared_, ""), body_);
  }

 private:
  absl::Status Include(absl::string_view line) {
    const std::vector<std::string> parts = absl::StrSplit(line, '"');
    if (parts.size() < 3) {
      standard_.insert(absl::StrCat(line, "\n"));
    } else if (parts[1].starts_with(folder_)) {
      return Add(parts[1]);
    } else {
      shared_.insert(absl::StrCat("#include \"", parts[1], "\"\n"));
    }
    return absl::OkStatus();
  }

  const fs::path headers_;
  const std::string folder_;
  std::set<std::string> seen_;
  std::set<std::string> standard_;
  std::set<std::string> shared_;
  std::string body_;
};

}  // namespace

absl::StatusOr<std::string> TemplateText(const fs::path& headers) {
  return ReadFile(headers / "model/template/driver.cc");
}

absl::StatusOr<std::string> BuiltInText(const fs::path& headers,
                                        const std::string& name) {
  const std::string stem = absl::StrReplaceAll(name, {{"-", "_"}});
  const std::string folder = absl::StrCat("model/", stem, "/");
  SourceMerger merger(headers, folder);
  CQ_RETURN_IF_ERROR(merger.Add(absl::StrCat(folder, stem, ".cc")));
  return absl::StrCat("// A copy of cqcheck's built-in model ", name,
                      ", to edit. Each of its files is\n// a section here, and "
                      "the last joins them together.\n\n",
                      merger.Text());
}

}  // namespace cq
