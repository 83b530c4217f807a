#include "kernel/patches/line_diff.h"

#include <algorithm>
#include <filesystem>
#include <regex>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {

std::optional<LineEdit> ReadHunkHeading(absl::string_view line) {
  static const std::regex heading(
      R"(^@@ -(\d{1,9}),?(\d{0,9}) \+(\d{1,9}),?(\d{0,9}) @@)");
  const std::string start(line.substr(0, 64));
  std::smatch parts;
  if (!absl::StartsWith(line, "@@") ||
      !std::regex_search(start, parts, heading)) {
    return std::nullopt;
  }
  const auto range = [&](int index) {
    return LineRange{
        std::stoi(parts[index]),
        parts[index + 1].length() == 0 ? 1 : std::stoi(parts[index + 1])};
  };
  return LineEdit{range(1), range(3)};
}

absl::StatusOr<std::vector<LineEdit>> DiffLines(Git& git,
                                                const std::string& before,
                                                const std::string& after) {
  std::vector<LineEdit> edits;
  if (before == after) {
    return edits;
  }
  CQ_ASSIGN_OR_RETURN(const std::filesystem::path folder, git.NewFolder());
  CQ_RETURN_IF_ERROR(WriteFileAtomically(folder / "old", before, Sync::kLater));
  CQ_RETURN_IF_ERROR(WriteFileAtomically(folder / "new", after, Sync::kLater));
  // git diff also fails when the files differ, so only an interruption counts
  // as an error here.
  absl::Status status =
      git.Run(folder,
              {"diff", "--no-index", "--text", "--ignore-space-change",
               "--unified=0", "--output=diff", "old", "new"},
              "", "")
          .status();
  if (absl::IsFailedPrecondition(status)) {
    return status;
  }
  CQ_ASSIGN_OR_RETURN(const std::string diff, ReadFile(folder / "diff"));
  for (const absl::string_view line : absl::StrSplit(diff, '\n')) {
    if (const std::optional<LineEdit> edit = ReadHunkHeading(line)) {
      edits.push_back(*edit);
    }
  }
  return edits;
}

int LineAfter(const std::vector<LineEdit>& edits, int line) {
  int shift = 0;
  for (const auto& [before, after] : edits) {
    if (line < before.first + (before.count == 0)) {
      break;
    }
    if (line < before.first + before.count) {
      return after.first + (after.count == 0 ? 1
                                             : std::min(line - before.first,
                                                        after.count - 1));
    }
    shift += after.count - before.count;
  }
  return line + shift;
}

}  // namespace cq::kernel
