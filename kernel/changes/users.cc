#include "kernel/changes/users.h"

#include <algorithm>
#include <span>

#include "absl/strings/str_cat.h"

namespace cq::kernel {
namespace {

// A name whose uses are wanted, with the file and the #if that declare it.
struct ScopedName {
  Declaration declaration;
  std::string file;
  int condition = 0;
  std::string owner;  // The struct, if the name stands for a member.

  bool operator==(const ScopedName&) const = default;

  // An #if is known to hold only if code under it runs, so only such uses
  // count.
  bool IsVisibleAt(const std::string& other, const SourceLine& line) const {
    if (condition != 0) {
      return other == file && line.condition == condition;
    }
    return other == file || !file.ends_with(".c") || declaration.is_exported;
  }
};

// The index of the token, or the number of tokens.
size_t UseIn(const SourceLine& line, const Declaration& declaration) {
  const std::vector<std::string>& tokens = line.tokens;
  size_t at = 0;
  for (; at < tokens.size(); ++at) {
    if (tokens[at] != declaration.name) {
      continue;
    }
    const std::string& before = tokens[at - (at > 0)];
    if (before != "struct" &&
        (declaration.kind == Declaration::Kind::kMacro ||
         (declaration.kind == Declaration::Kind::kMember) ==
             (before == "." || before == "->"))) {
      break;
    }
  }
  return at;
}

std::vector<std::string> ProbesOfUse(const SourceLines& lines, int number,
                                     size_t token, const ScopedName& wanted) {
  if (!wanted.owner.empty()) {
    std::vector<std::string> probes = {
        absl::StrCat(number, ",struct,", wanted.owner)};
    // All the code of a macro's arguments bears the line of its name.
    if (const int first = FirstLineOfStatement(lines, number);
        first != number && !IsDebugMessage(lines[first - 1].tokens[0])) {
      probes.push_back(absl::StrCat(first, ",struct,", wanted.owner));
    }
    return probes;
  }
  const std::span before = std::span(lines[number - 1].tokens).first(token);
  // A leading `if` always evaluates the start of its condition.
  const auto open = std::ranges::find(before, "(");
  const bool is_in_head =
      std::ranges::count(before, "(") > std::ranges::count(before, ")");
  if (wanted.declaration.has_branches ||
      std::any_of(is_in_head ? open : before.begin(), before.end(),
                  IsBranching)) {
    return {absl::StrCat(number, ",whole")};
  }
  return ProbesOfLine(lines, number);
}

// Adds what `line` declares, if a use of that is a use of `used`.
void AddIndirectUse(const ScopedName& used, const std::string& file,
                    const SourceLine& line, std::vector<ScopedName>& all) {
  const bool is_value =
      used.owner.empty() && used.declaration.kind != Declaration::Kind::kSymbol;
  if (line.declares.size() != 1 ||
      line.declares[0].name == used.declaration.name ||
      !(is_value || line.directive == "define")) {
    return;
  }
  ScopedName next{line.declares[0], file, line.condition,
                  used.owner + line.declares[0].owner};
  next.declaration.has_branches |= used.declaration.has_branches;
  if (std::ranges::count(all, next) == 0) {
    all.push_back(next);
  }
}

}  // namespace

std::string NameOfFunction(const SourceLines& lines, int first) {
  for (int number = first; number <= lines[first - 1].function_last; ++number) {
    const std::vector<std::string>& tokens = lines[number - 1].tokens;
    const auto open = std::ranges::find(tokens, "(");
    if (open != tokens.begin() && open != tokens.end()) {
      return open[-1];
    }
  }
  return "";
}

std::vector<ProbeList> UsersOf(const SourceFiles& files,
                               const std::string& file, int condition,
                               const std::vector<Declaration>& declared) {
  std::vector<ScopedName> all;
  all.reserve(declared.size());
  for (const Declaration& declaration : declared) {
    all.push_back({declaration, file, condition, declaration.owner});
  }
  std::vector<ProbeList> users;
  for (size_t next = 0; next < all.size(); ++next) {
    const ScopedName wanted = all[next];
    for (const auto& [name, lines] : files) {
      for (int number = 1; number <= std::ssize(lines); ++number) {
        const SourceLine& line = lines[number - 1];
        const size_t token = UseIn(line, wanted.declaration);
        if (token == line.tokens.size() || !wanted.IsVisibleAt(name, line)) {
          continue;
        }
        if (line.is_in_function() && line.directive.empty()) {
          users.push_back({name, ProbesOfUse(lines, number, token, wanted)});
        } else {
          AddIndirectUse(wanted, name, line, all);
        }
      }
    }
  }
  return users;
}

std::vector<ProbeList> FunctionsNamedBy(const SourceFiles& files,
                                        const std::string& file,
                                        const SourceLine& line) {
  std::vector<ProbeList> entries;
  for (const auto& [name, lines] : files) {
    for (int number = 1; number <= std::ssize(lines); ++number) {
      const SourceLine& head = lines[number - 1];
      if (head.function_first == number &&
          (name == file || !name.ends_with(".c") ||
           !head.code.starts_with("static")) &&
          UseIn(line, {.name = NameOfFunction(lines, number)}) <
              line.tokens.size()) {
        entries.push_back({name, ProbesOfLine(lines, number)});
      }
    }
  }
  return entries;
}

}  // namespace cq::kernel
