#include "kernel/changes/definitions.h"

#include <algorithm>
#include <map>
#include <set>
#include <system_error>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "support/files.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

// The rest of a tree is five times as much to read.
constexpr char kUsualFolders[] =
    "arch/x86 crypto drivers/base drivers/char drivers/dma-buf "
    "drivers/infiniband drivers/iommu drivers/net/ethernet drivers/pci "
    "fs/debugfs fs/sysfs init kernel lib mm net security";

// The names that a line in the first column defines for other files.
std::vector<absl::string_view> NamesDefinedBy(absl::string_view line) {
  const bool is_macro =
      absl::StartsWith(line, "EXPORT_") || absl::StartsWith(line, "DEFINE_");
  const absl::string_view head =
      line.substr(0, line.find_first_of(is_macro ? ")" : "(=[;"));
  const bool is_prototype = !is_macro && head.size() < line.size() &&
                            line[head.size()] == '(' &&
                            absl::EndsWith(line, ";");
  std::vector<absl::string_view> words =
      absl::StrSplit(head, absl::ByAnyChar(" \t*,("), absl::SkipEmpty());
  if (is_prototype || head.size() == line.size()) {
    return {};
  }
  // A type may have the name of a function.
  const auto tag = std::ranges::find(words, "struct");
  words.erase(tag, tag + std::min<ptrdiff_t>(2, words.end() - tag));
  return words;
}

std::set<std::string> CFilesIn(const fs::path& tree,
                               const std::set<fs::path>& folders) {
  std::set<std::string> files;
  for (const fs::path& folder : folders) {
    std::error_code error;
    for (fs::recursive_directory_iterator entry(tree / folder, error), end;
         !error && entry != end; entry.increment(error)) {
      if (entry->path().extension() == ".c") {
        files.insert(entry->path().lexically_relative(tree));
      }
    }
  }
  return files;
}

}  // namespace

std::vector<absl::string_view> NamesDefinedIn(absl::string_view text) {
  std::vector<absl::string_view> names;
  // A function's name may be on the line after its `static`.
  bool is_private = false;
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    if (line.empty() || !(absl::ascii_isalpha(line[0]) || line[0] == '_')) {
      is_private = false;
      continue;
    }
    line = absl::StripTrailingAsciiWhitespace(line);
    is_private |=
        absl::StartsWith(line, "static ") || absl::StartsWith(line, "extern ");
    if (!is_private) {
      std::ranges::copy(NamesDefinedBy(line), std::back_inserter(names));
    }
    is_private &= line.find_first_of("(;") == absl::string_view::npos;
  }
  return names;
}

std::string ListDefinitions(const fs::path& tree,
                            const std::vector<std::string>& sources,
                            const std::vector<std::string>& names) {
  std::set<fs::path> folders;
  for (const absl::string_view folder : absl::StrSplit(kUsualFolders, ' ')) {
    folders.emplace(std::string(folder));
  }
  for (const fs::path source : sources) {
    if (source.has_parent_path()) {
      folders.insert(source.parent_path());
    }
  }
  absl::flat_hash_map<absl::string_view, std::set<std::string>> files_of;
  for (const std::string& name : names) {
    files_of[name];
  }
  for (const std::string& file : CFilesIn(tree, folders)) {
    const std::string text = ReadFile(tree / file).value_or("");
    for (const absl::string_view name : NamesDefinedIn(text)) {
      if (const auto known = files_of.find(name); known != files_of.end()) {
        known->second.insert(file);
      }
    }
  }

  std::map<std::string, std::vector<std::string>> names_in;
  for (const std::string& name : names) {
    const std::set<std::string>& files = files_of[name];
    names_in[files.empty() ? "(no C file found)" : absl::StrJoin(files, " or ")]
        .push_back(name);
  }
  std::string list;
  for (const auto& [files, defined] : names_in) {
    absl::StrAppend(&list, "\n  ", files, ": ", absl::StrJoin(defined, ", "));
  }
  return list;
}

}  // namespace cq::kernel
