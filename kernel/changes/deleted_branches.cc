#include "kernel/changes/deleted_branches.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "kernel/changes/probes.h"
#include "kernel/patches/line_diff.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

using LineSpan = std::span<const SourceLine>;

LineSpan LinesIn(const SourceLines& lines, LineRange range) {
  return LineSpan(lines).subspan(std::max(range.first - 1, 0), range.count);
}

int CountConditions(LineSpan lines) {
  int count = 0;
  for (const SourceLine& line : lines) {
    for (const std::string& token :
         line.directive.empty() ? line.tokens : std::vector<std::string>()) {
      count += token == "if" || token == "while" || token == "for";
    }
  }
  return count;
}

bool IsStatement(const SourceLine& line) {
  return line.is_in_function() && line.directive.empty() &&
         line.code.ends_with(';');
}

// The tokens of each line that is not empty.
using TokenLines = std::vector<std::vector<std::string>>;

TokenLines TokensOf(LineSpan lines) {
  TokenLines tokens;
  for (const SourceLine& line : lines) {
    if (!line.tokens.empty()) {
      tokens.push_back(line.tokens);
    }
  }
  return tokens;
}

// A hunk that has fewer conditions than before.
struct BranchDeletion {
  ChangedLine place;
  TokenLines lines;
};

}  // namespace

absl::StatusOr<std::vector<ChangedLine>> FindDeletedBranches(
    Git& git, const Revisions& revisions, int from, int to) {
  std::vector<BranchDeletion> deletions;
  std::vector<TokenLines> added;
  for (const std::string& name : revisions.Changed(from, to)) {
    const std::string later = revisions.NameAfter(name, from, to);
    if (!IsC(name)) {
      continue;
    }
    const std::string before = revisions.Text(name, from);
    const std::string after = revisions.Text(later, to);
    CQ_ASSIGN_OR_RETURN(
        const std::vector<LineEdit> hunks,
        DiffLines(git, WithoutComments(before), WithoutComments(after)));
    const SourceLines old = ReadSourceLines(before);
    const SourceLines now = ReadSourceLines(after);
    for (const auto& [deleted, inserted] : hunks) {
      added.push_back(TokensOf(LinesIn(now, inserted)));
      if (CountConditions(LinesIn(old, deleted)) <=
          CountConditions(LinesIn(now, inserted))) {
        continue;
      }
      BranchDeletion deletion{
          {later, inserted.first + std::max(inserted.count, 1)},
          TokensOf(LinesIn(old, deleted))};
      const int end = deleted.first + deleted.count;
      for (int number = deleted.first; number < end; ++number) {
        const SourceLine& line = old[number - 1];
        if (IsStatement(line) && (line.function_first < deleted.first ||
                                  line.function_last >= end)) {
          deletion.place.needs.push_back({{name, ProbesOfLine(old, number)}});
        }
      }
      deletions.push_back(std::move(deletion));
    }
  }
  std::vector<ChangedLine> branches;
  for (BranchDeletion& deletion : deletions) {
    // Lines that have moved together are changed lines, and have to run there.
    const auto has_them = [&](const TokenLines& lines) {
      return !std::ranges::search(lines, deletion.lines).empty();
    };
    if (!deletion.place.needs.empty() &&
        std::ranges::none_of(added, has_them)) {
      branches.push_back(std::move(deletion.place));
    }
  }
  return branches;
}

}  // namespace cq::kernel
