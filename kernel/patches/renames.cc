#include "kernel/patches/renames.h"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "kernel/changes/source_text.h"
#include "kernel/changes/users.h"
#include "kernel/compile/includes.h"
#include "kernel/patches/line_diff.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

using NewNames = std::map<std::string, std::string>;  // By the old one.

std::set<std::string> NamesDeclaredIn(const SourceLines& lines) {
  std::set<std::string> names;
  for (int number = 1; number <= std::ssize(lines); ++number) {
    for (const Declaration& declaration : lines[number - 1].declares) {
      names.insert(declaration.name);
    }
    if (lines[number - 1].function_first == number) {
      names.insert(NameOfFunction(lines, number));
    }
  }
  return names;
}

std::vector<std::string> TokensIn(const SourceLines& lines, LineRange range) {
  std::vector<std::string> tokens;
  for (const SourceLine& line :
       std::span(lines).subspan(std::max(range.first - 1, 0), range.count)) {
    tokens.insert(tokens.end(), line.tokens.begin(), line.tokens.end());
  }
  return tokens;
}

// A rename is a declared name that disappears, and a new one that takes its
// place in a hunk whose number of tokens stays the same.
absl::Status AddRenames(Git& git, const PatchedFile& file, NewNames& renames) {
  const std::string before =
      WithoutComments(ReadFile(file.original).value_or(""));
  const std::string after = WithoutComments(ReadFile(file.copy).value_or(""));
  const SourceLines old_lines = ReadSourceLines(before);
  const SourceLines new_lines = ReadSourceLines(after);
  const std::set<std::string> old_names = NamesDeclaredIn(old_lines);
  const std::set<std::string> new_names = NamesDeclaredIn(new_lines);
  if (std::ranges::includes(new_names, old_names)) {
    return absl::OkStatus();
  }
  CQ_ASSIGN_OR_RETURN(const std::vector<LineEdit> edits,
                      DiffLines(git, before, after));
  for (const LineEdit& edit : edits) {
    const std::vector<std::string> from = TokensIn(old_lines, edit.before);
    const std::vector<std::string> to = TokensIn(new_lines, edit.after);
    for (size_t i = 0; from.size() == to.size() && i < from.size(); ++i) {
      if (IsIdentifier(from[i]) && old_names.contains(from[i]) &&
          !new_names.contains(from[i]) && new_names.contains(to[i]) &&
          !old_names.contains(to[i])) {
        renames.emplace(from[i], to[i]);
      }
    }
  }
  return absl::OkStatus();
}

// Finds `name` as a whole word that is not part of a path.
size_t FindName(const std::string& text, const std::string& name, size_t at) {
  const auto joins = [&](size_t index) {
    return index < text.size() && (absl::ascii_isalnum(text[index]) ||
                                   text[index] == '_' || text[index] == '/');
  };
  while ((at = text.find(name, at)) != text.npos &&
         (joins(at - 1) || joins(at + name.size()))) {
    ++at;
  }
  return at;
}

bool HasName(const std::string& text, const std::string& name) {
  return absl::StrContains(text, name) &&
         FindName(WithoutComments(text), name, 0) != text.npos;
}

std::string Renamed(std::string text, const NewNames& renames) {
  for (const auto& [from, to] : renames) {
    for (size_t at = 0; (at = FindName(text, from, at)) != text.npos;
         at += to.size()) {
      text.replace(at, from.size(), to);
    }
  }
  return text;
}

}  // namespace

absl::StatusOr<PatchedFiles> FollowRenames(
    Git& git, const Revisions& revisions, int revision, const fs::path& headers,
    const std::vector<std::string>& units) {
  NewNames renames;
  for (const auto& [name, file] : revisions.Edits(0, revision)) {
    if (IsC(name)) {
      CQ_RETURN_IF_ERROR(AddRenames(git, file, renames));
    }
  }
  for (const std::string& name : revisions.Changed(0, revision)) {
    if (const std::string later = revisions.NameAfter(name, 0, revision);
        name.ends_with(".h") && later != name &&
        !revisions.Has(name, revision)) {
      renames[name] = later;
    }
  }
  PatchedFiles copies;
  if (renames.empty()) {
    return copies;
  }
  FilesRead read = IncludeScanner(revisions, revision, headers).Scan(units);
  read.surely.merge(read.perhaps);
  std::map<std::string, std::string> ours;
  for (const std::string& file : read.surely) {
    if (file.starts_with('/')) {
      ours[file] = revisions.Text(file, revision);
    }
  }
  std::erase_if(renames, [&](const NewNames::value_type& rename) {
    const std::string& name = rename.first;
    return std::ranges::none_of(ours,
                                [&](const auto& file) {
                                  return absl::StrContains(file.second, name);
                                }) ||
           std::ranges::any_of(read.surely, [&](const std::string& file) {
             return !ours.contains(file) &&
                    HasName(revisions.Text(file, revision), name);
           });
  });
  CQ_ASSIGN_OR_RETURN(const fs::path folder, git.NewFolder());
  for (const auto& [file, text] : ours) {
    if (const std::string renamed = Renamed(text, renames); renamed != text) {
      const fs::path copy = folder / absl::StrCat(copies.size());
      CQ_RETURN_IF_ERROR(WriteFileAtomically(copy, renamed, Sync::kLater));
      copies[file] = {fs::canonical(file), copy};
    }
  }
  return copies;
}

}  // namespace cq::kernel
