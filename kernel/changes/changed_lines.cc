#include "kernel/changes/changed_lines.h"

#include <algorithm>
#include <iterator>
#include <ranges>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "kernel/changes/users.h"
#include "kernel/patches/line_diff.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

std::string TextOfFile(const fs::path& path) {
  return ReadFile(path).value_or("");
}

// An #include does nothing by itself, and nor does `struct name;`.
bool IsCode(const SourceLine& line) {
  const std::vector<std::string>& words = line.tokens;
  if (words.empty() || line.is_guard || line.directive.starts_with("include") ||
      line.directive == "endif") {
    return false;
  }
  const std::string& name =
      line.declares.size() == 1 ? line.declares[0].name : words[0];
  return name != "static_assert" && name != "MODULE_AUTHOR" &&
         name != "MODULE_DESCRIPTION" && name != "MODULE_LICENSE" &&
         !(words.size() == 3 && words[0] == "struct" && words[2] == ";");
}

bool IsLabel(const SourceLine& line) {
  return line.tokens.size() == 2 && line.tokens[0] != "default" &&
         line.tokens[1] == ":";
}

bool EndsStatement(const SourceLine& line) {
  return line.code.ends_with(';') || line.code.ends_with('}') ||
         !line.directive.empty();
}

// Whether control can get to this line without passing the line above.
bool EndsBlock(const SourceLine& line) {
  const std::string& word = line.tokens[0];
  return word == "}" || word == "else" || word == "case" || word == "default" ||
         IsLabel(line);
}

int CountBranches(std::span<const SourceLine> lines) {
  int count = 0;
  for (const SourceLine& line : lines) {
    for (const std::string& token : line.tokens) {
      count += token == "case" || token == "default" || token == "else";
    }
  }
  return count;
}

// Users are looked for in the compiled and the patched files, and in the
// headers beside those.
SourceFiles ReadFiles(const fs::path& root,
                      const std::vector<std::string>& sources,
                      const PatchedFiles& edits, const PatchedFiles& others) {
  SourceFiles files;
  const auto add = [&](const fs::path& name, const fs::path& path) {
    if (IsC(name) && !files.contains(name)) {
      files[name] = ReadSourceLines(TextOfFile(path));
    }
  };
  for (const auto& [name, file] : edits) {
    add(name, file.copy);
  }
  for (const fs::path source : sources) {
    for (const auto& [name, file] : others) {
      if (name == source.native() ||
          (name.ends_with(".h") &&
           fs::path(name).parent_path() == source.parent_path())) {
        add(name, file.copy);
      }
    }
    add(source, root / source);
    std::error_code ignored;
    for (const fs::path& path :
         fs::directory_iterator(root / source.parent_path(), ignored)) {
      if (path.extension() == ".h") {
        add(source.parent_path() / path.filename(), path);
      }
    }
  }
  return files;
}

// Whether these lines were a branch, which passing their place does not enter.
bool WereBranch(std::span<const SourceLine> deleted) {
  const SourceLine& first = *std::ranges::find_if(deleted, IsCode);
  for (const SourceLine& line : deleted) {
    for (const std::string& token : line.tokens) {
      if (token == "case" || token == "default" ||
          (token == "else" && &line == &first)) {
        return true;
      }
      if (token == "switch") {
        return !first.directive.empty();
      }
    }
  }
  return !first.directive.empty();
}

// Works out the changed lines of one file.
class ChangeFinder {
 public:
  ChangeFinder(const SourceFiles& files, const std::string& file)
      : files_(files), file_(file), lines_(files.at(file)) {}

  // Adds the hunk's lines to `changed`. Deleted code that no longer has any
  // users goes to `unused` instead.
  void Add(const SourceLines& old, const LineEdit& hunk,
           std::vector<ChangedLine>& changed,
           std::vector<ChangedLine>& unused) const {
    const size_t earlier = changed.size();
    const int last = hunk.after.first + std::max(hunk.after.count - 1, 0);
    for (int number = last + 1 - hunk.after.count; number <= last; ++number) {
      if (IsCode(lines_[number - 1])) {
        changed.push_back({file_, number, NeedsOfLine(number)});
      }
    }
    const auto deleted = std::span(old).subspan(
        std::max(hunk.before.first - 1, 0), hunk.before.count);
    if (std::ranges::none_of(deleted, IsCode)) {
      return;
    }
    if (changed.size() > earlier) {
      AddReplaced(deleted, hunk.after, changed[earlier].line,
                  changed.back().line, changed);
      return;
    }
    const SourceLine& first = *std::ranges::find_if(deleted, IsCode);
    // Code that became a comment is still where it was.
    ChangedLine gap{file_, last + 1 - hunk.after.count, {{}}};
    if (last > 0 && last < lines_[last - 1].function_last) {
      if (!WereBranch(deleted)) {
        gap.needs = {{{file_, ProbesOfGap(lines_, last)}}};
      }
      // After a jump, only the gotos that went with a label could lead here.
      const bool is_unused = IsLabel(first) && !gap.needs[0].empty() &&
                             gap.needs[0][0].probes.empty() &&
                             FollowsJump(last);
      (is_unused ? unused : changed).push_back(std::move(gap));
      return;
    }
    Needs needs;
    for (const SourceLine& line : deleted) {
      Needs more =
          NeedsOfDeclaration(line, last > 0 ? lines_[last - 1].condition : 0);
      if (IsCode(line) && !more[0].empty() && !IsLostMember(line)) {
        needs.insert(needs.end(), more.begin(), more.end());
      }
    }
    if (needs.empty()) {
      unused.push_back(std::move(gap));
    } else {
      changed.push_back({file_, gap.line, std::move(needs)});
    }
  }

 private:
  using Needs = std::vector<std::vector<ProbeList>>;

  // An added line shows that the deleted ones ran only if they were in the same
  // block. `top` and `bottom` are the first and last added lines of code.
  void AddReplaced(std::span<const SourceLine> deleted, LineRange range,
                   int top, int bottom,
                   std::vector<ChangedLine>& changed) const {
    const auto added = std::span(lines_).subspan(range.first - 1, range.count);
    const SourceLine& first = *std::ranges::find_if(deleted, IsCode);
    const SourceLine& last =
        *std::ranges::find_if(deleted | std::views::reverse, IsCode);
    Needs needs;
    if (first.is_in_function() && !EndsBlock(first) &&
        EndsBlock(lines_[top - 1]) && lines_[top - 1].is_in_function() &&
        lines_[top - 1].function_first < top) {
      needs.push_back({{file_, ProbesOfGap(lines_, top - 1)}});
    }
    if (last.is_in_function() && EndsStatement(last) &&
        !EndsStatement(lines_[bottom - 1]) &&
        bottom < lines_[bottom - 1].function_last) {
      needs.push_back({{file_, ProbesOfGap(lines_, bottom)}});
    }
    if (first.is_in_function() && WereBranch(deleted) &&
        CountBranches(deleted) > CountBranches(added) &&
        bottom < lines_[bottom - 1].function_last) {
      needs.emplace_back();
    }
    for (const SourceLine& line : deleted) {
      // An entry of a table that no added line replaces.
      if (!line.is_in_function() && line.code.starts_with('.') &&
          line.tokens.size() > 1 && !line.declares.empty() &&
          std::ranges::none_of(added, [&](const SourceLine& other) {
            return std::ranges::count(other.tokens, line.tokens[1]) > 0;
          })) {
        std::ranges::move(NeedsOfDeclaration(line, lines_[top - 1].condition),
                          std::back_inserter(needs));
      }
    }
    if (!needs.empty()) {
      changed.push_back({file_, range.first + range.count, std::move(needs)});
    }
  }

  // Whether the line declared a member that is now gone. Any remaining use of
  // that name is then of another struct's member.
  bool IsLostMember(const SourceLine& deleted) const {
    return !deleted.declares.empty() &&
           deleted.declares[0].kind == Declaration::Kind::kMember &&
           std::ranges::none_of(lines_, [&](const SourceLine& line) {
             return std::ranges::find_first_of(
                        line.declares, deleted.declares) != line.declares.end();
           });
  }

  bool FollowsJump(int number) const {
    while (number > 1 && lines_[number - 1].tokens.empty()) {
      --number;
    }
    const auto& words = lines_[FirstLineOfStatement(lines_, number) - 1].tokens;
    return !words.empty() && (words[0] == "return" || words[0] == "goto");
  }

  Needs NeedsOfLine(int number) const {
    const SourceLine& line = lines_[number - 1];
    if (line.is_in_function() && line.directive.empty()) {
      return {{{file_, ProbesOfLine(lines_, number)}}};
    }
    if (line.condition != number) {
      return NeedsOfDeclaration(line, line.condition);
    }
    // An #if or an #else has run if what it keeps has.
    Needs needs = {{}};
    for (int later = number + 1; later <= std::ssize(lines_); ++later) {
      const SourceLine& kept = lines_[later - 1];
      if (kept.condition == number && kept.is_in_function() &&
          kept.directive.empty() && IsCode(kept)) {
        needs[0].push_back({file_, ProbesOfLine(lines_, later)});
      }
    }
    return needs;
  }

  Needs NeedsOfDeclaration(const SourceLine& line, int condition) const {
    Needs needs = {UsersOf(files_, file_, condition, line.declares)};
    if (line.declares.empty() ||
        line.declares[0].kind != Declaration::Kind::kSymbol) {
      return needs;
    }
    // Using a table of operations does not mean that each of them is called.
    std::vector<ProbeList> entries = FunctionsNamedBy(files_, file_, line);
    if (!entries.empty()) {
      needs.push_back(std::move(entries));
    } else if (line.code.starts_with('.') && line.tokens.size() > 1) {
      needs.push_back(UsersOf(files_, "", 0,
                              {{Declaration::Kind::kMember, line.tokens[1]}}));
    }
    return needs;
  }

  const SourceFiles& files_;
  const std::string& file_;
  const SourceLines& lines_;
};

// The marks of the first probe in the list that has any.
MarkedLine::Use UseOf(const ProbeList& list,
                      const std::map<std::string, uint64_t>& symbols) {
  MarkedLine::Use marks;
  for (const std::string& probe : list.probes) {
    const std::string start =
        absl::StrCat("cq_line:", list.file, ":", probe, ":");
    for (auto symbol = symbols.lower_bound(start);
         symbol != symbols.end() && symbol->first.starts_with(start);
         ++symbol) {
      marks.push_back(symbol->second);
    }
    if (!marks.empty()) {
      break;
    }
  }
  return marks;
}

}  // namespace

absl::StatusOr<std::vector<ChangedLine>> FindChangedLines(
    Git& git, const fs::path& root, const std::vector<std::string>& sources,
    const PatchedFiles& edits, const PatchedFiles& others) {
  const SourceFiles files = ReadFiles(root, sources, edits, others);
  std::vector<ChangedLine> changed;
  std::vector<ChangedLine> unused;
  for (const auto& [name, file] : edits) {
    if (!IsC(name)) {
      continue;
    }
    const std::string before = TextOfFile(file.original);
    // A line whose comment or spacing changes is the same code as before.
    CQ_ASSIGN_OR_RETURN(const std::vector<LineEdit> hunks,
                        DiffLines(git, WithoutComments(before),
                                  WithoutComments(TextOfFile(file.copy))));
    const SourceLines old = ReadSourceLines(before);
    for (const LineEdit& hunk : hunks) {
      ChangeFinder(files, name).Add(old, hunk, changed, unused);
    }
  }
  // The former users of unused code are changed lines themselves, so it is
  // listed only if nothing else has changed.
  return changed.empty() ? unused : changed;
}

Probes ProbesOf(const std::vector<ChangedLine>& changed) {
  Probes probes;
  for (const ChangedLine& line : changed) {
    for (const std::vector<ProbeList>& need : line.needs) {
      for (const ProbeList& list : need) {
        probes[list.file].insert(list.probes.begin(), list.probes.end());
      }
    }
  }
  return probes;
}

std::vector<MarkedLine> MarksOf(
    const std::vector<ChangedLine>& changed,
    const std::set<std::string>& compiled,
    const std::map<std::string, uint64_t>& symbols) {
  std::vector<MarkedLine> marked;
  for (const ChangedLine& line : changed) {
    marked.push_back({line.file, line.line});
    for (const std::vector<ProbeList>& need : line.needs) {
      MarkedLine::Need& uses = marked.back().needs.emplace_back();
      for (const ProbeList& list : need) {
        // If the file was never compiled, these are uses of something else that
        // has the same name.
        if (MarkedLine::Use use = UseOf(list, symbols);
            !use.empty() && compiled.contains(line.file)) {
          uses.push_back(std::move(use));
        }
      }
    }
  }
  return marked;
}

}  // namespace cq::kernel
