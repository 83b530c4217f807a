#include "kernel/patches/hunks.h"

#include <algorithm>
#include <cstdlib>
#include <string>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "kernel/patches/line_diff.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

using TextLines = std::vector<absl::string_view>;

// Reads the hunk whose heading is line `at`, and moves `at` to its last line.
Hunk ReadHunk(const TextLines& lines, size_t& at, LineEdit left) {
  Hunk hunk{.heading = std::string(lines[at])};
  int number = left.after.first + (left.after.count == 0);
  while ((left.before.count > 0 || left.after.count > 0) &&
         at + 1 < lines.size()) {
    // A mail program may have dropped the blank of an empty line.
    const absl::string_view line = lines[++at].empty() ? " " : lines[at];
    if (line[0] != '\\') {
      hunk.lines.push_back({line[0], std::string(line.substr(1)), number});
      left.before.count -= line[0] != '+';
      left.after.count -= line[0] != '-';
      number += line[0] != '-';
    }
  }
  return hunk;
}

// The hunks of each file, with the numbers that their headings claim.
std::vector<std::vector<Hunk>> ReadHunks(const std::string& diff) {
  const TextLines lines = absl::StrSplit(diff, '\n');
  std::vector<std::vector<Hunk>> files;
  bool is_in_git_header = false;
  for (size_t at = 0; at < lines.size(); ++at) {
    if (absl::StartsWith(lines[at], "diff --git ")) {
      files.emplace_back();
      is_in_git_header = true;
    } else if (const std::optional<LineEdit> edit =
                   ReadHunkHeading(lines[at])) {
      if (files.empty() || (!is_in_git_header && at > 1 &&
                            absl::StartsWith(lines[at - 1], "+++ ") &&
                            absl::StartsWith(lines[at - 2], "--- "))) {
        files.emplace_back();
      }
      is_in_git_header = false;
      files.back().push_back(ReadHunk(lines, at, *edit));
    }
  }
  return files;
}

// git applies a hunk at the nearest place where it fits.
int OffsetOf(const Hunk& hunk, const TextLines& text) {
  const auto fits = [&](int offset) {
    return std::ranges::all_of(hunk.lines, [&](const DiffLine& line) {
      const int index = line.line + offset - 1;
      return line.sign == '-' || (index >= 0 && index < std::ssize(text) &&
                                  text[index] == line.text);
    });
  };
  const int claimed = hunk.lines.empty() ? 0 : hunk.lines[0].line;
  std::optional<int> nearest;
  for (int first = 1; first <= std::ssize(text); ++first) {
    const int offset = first - claimed;
    if ((!nearest || std::abs(offset) <= std::abs(*nearest)) && fits(offset)) {
      nearest = offset;
    }
  }
  return nearest.value_or(0);
}

}  // namespace

absl::StatusOr<std::vector<PatchDiff>> DiffsAfter(Git& git,
                                                  const Revisions& revisions,
                                                  int base) {
  const int last = revisions.last();
  std::vector<PatchDiff> diffs;
  for (int revision = base + 1; revision <= last; ++revision) {
    const AppliedPatch& applied = revisions.applied[revision - 1];
    const Mail& mail = applied.patch->mail;
    diffs.push_back({mail.subject, mail.author, mail.date});
    std::vector<std::vector<Hunk>> files = ReadHunks(applied.patch->diff);
    for (size_t i = 0; i < std::min(files.size(), applied.names.size()); ++i) {
      const std::string name =
          revisions.NameAfter(applied.names[i], revision, last);
      const std::string text = revisions.Text(applied.names[i], revision);
      const TextLines lines = absl::StrSplit(text, '\n');
      CQ_ASSIGN_OR_RETURN(const std::vector<LineEdit> later,
                          DiffLines(git, text, revisions.Text(name, last)));
      for (Hunk& hunk : files[i]) {
        hunk.file = name;
        const int offset = OffsetOf(hunk, lines);
        for (DiffLine& line : hunk.lines) {
          line.line = LineAfter(later, line.line + offset);
        }
        diffs.back().hunks.push_back(std::move(hunk));
      }
    }
  }
  return diffs;
}

}  // namespace cq::kernel
