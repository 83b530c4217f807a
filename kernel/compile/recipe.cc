#include "kernel/compile/recipe.h"

#include <algorithm>
#include <regex>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

bool IsWholeWord(absl::string_view name) {
  return !name.empty() && std::ranges::all_of(name, [](char letter) {
    return absl::ascii_isalnum(letter) || letter == '_';
  });
}

// Empty unless it is a file of this kind within the tree.
std::string PathInTree(absl::string_view text, const char* extension) {
  const std::filesystem::path path = std::string(text);
  return path.is_relative() && path.extension() == extension &&
                 std::ranges::count(path, "..") == 0
             ? path.lexically_normal()
             : "";
}

bool AddToRecipe(absl::string_view kind, absl::string_view value,
                 Recipe& recipe) {
  if (kind == "source") {
    const bool is_optional = absl::ConsumeSuffix(&value, " if present");
    const std::string& path =
        recipe.sources.emplace_back(PathInTree(value, ".c"));
    if (is_optional) {
      recipe.optional.insert(path);
    }
    return !path.empty();
  }
  if (kind == "config") {
    return IsWholeWord(recipe.options.emplace_back(
        absl::StripSuffix(absl::StripPrefix(value, "CONFIG_"), "=y")));
  }
  const std::pair<std::string, std::string> parts =
      absl::StrSplit(value, absl::MaxSplits(" in ", 1));
  const std::vector<std::string> names =
      absl::StrSplit(parts.first, absl::ByAnyChar(" ,\t"), absl::SkipEmpty());
  const std::string path =
      PathInTree(parts.second, kind == "shrink" ? ".h" : ".c");
  for (const std::string& name : names) {
    if (kind == "shrink") {
      recipe.shrunk[path].insert(name);
    } else {
      recipe.externs[path].push_back(name);
    }
  }
  return (kind == "shrink" || kind == "extern") && !path.empty() &&
         !names.empty() && std::ranges::all_of(names, IsWholeWord);
}

std::pair<int, int> OldestKernel(const std::string& harness) {
  const std::regex refusal(
      R"(#if LINUX_VERSION_CODE < KERNEL_VERSION\((\d\d?), (\d\d?), 0\)\n#error)");
  std::smatch parts;
  return std::regex_search(harness, parts, refusal)
             ? std::pair(std::stoi(parts[1]), std::stoi(parts[2]))
             : std::pair(0, 0);
}

}  // namespace

absl::StatusOr<Recipe> ReadRecipe(const std::string& harness_file) {
  CQ_ASSIGN_OR_RETURN(const std::string harness, ReadFile(harness_file));
  Recipe recipe{.oldest_kernel = OldestKernel(harness)};
  int number = 0;
  for (absl::string_view line : absl::StrSplit(harness, '\n')) {
    ++number;
    absl::ConsumePrefix(&line, "\xef\xbb\xbf");
    // Kernel programmers write block comments too.
    const size_t start = line.find_first_not_of(" \t/*");
    line =
        absl::StripAsciiWhitespace(line.substr(std::min(start, line.size())));
    line = absl::StripAsciiWhitespace(absl::StripSuffix(line, "*/"));
    if (!absl::ConsumePrefix(&line, "cqcheck-")) {
      continue;
    }
    const std::pair<absl::string_view, absl::string_view> entry =
        absl::StrSplit(line, absl::MaxSplits(':', 1));
    if (!AddToRecipe(entry.first, absl::StripAsciiWhitespace(entry.second),
                     recipe)) {
      return absl::InvalidArgumentError(absl::StrCat(
          harness_file, ":", number,
          ": expected 'cqcheck-source: PATH', of a C file within the tree, "
          "'cqcheck-config: OPTION', 'cqcheck-extern: NAME in PATH' or "
          "'cqcheck-shrink: CONSTANT in HEADER'"));
    }
  }
  for (const auto& [path, names] : recipe.externs) {
    if (std::ranges::count(recipe.sources, path) == 0) {
      return absl::InvalidArgumentError(
          absl::StrCat(harness_file, ": 'cqcheck-extern:' names ", path,
                       ", which has no 'cqcheck-source:' line"));
    }
  }
  return recipe;
}

std::vector<std::string> IncludeFolders(const std::string& makefile) {
  std::vector<std::string> folders;
  const std::string joined =
      absl::StrReplaceAll(makefile, {{"\\\n", " "}, {"-I ", "-I"}});
  for (const absl::string_view line : absl::StrSplit(joined, '\n')) {
    if (!absl::StartsWith(absl::StripPrefix(line, "subdir-"), "ccflags-y")) {
      continue;
    }
    for (absl::string_view word :
         absl::StrSplit(line, absl::ByAnyChar(" \t="))) {
      if (absl::ConsumePrefix(&word, "-I$(srctree)/") &&
          !absl::StrContains(word, '$')) {
        folders.emplace_back(word);
      }
    }
  }
  return folders;
}

}  // namespace cq::kernel
