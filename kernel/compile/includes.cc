#include "kernel/compile/includes.h"

#include <algorithm>
#include <deque>
#include <system_error>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kernel/compile/recipe.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

constexpr const char* kIncludePath[] = {"", "arch/x86/include/", "include/",
                                        "arch/x86/include/uapi/",
                                        "include/uapi/"};
// The command line includes these.
constexpr const char* kAlwaysRead[] = {"include/linux/compiler-version.h",
                                       "include/linux/kconfig.h",
                                       "include/linux/compiler_types.h"};

std::string FolderOf(const std::string& file) {
  return file.substr(0, file.rfind('/') + 1);
}

}  // namespace

IncludeScanner::IncludeScanner(const Revisions& revisions, int revision,
                               const fs::path& headers)
    : revisions_(revisions),
      revision_(revision),
      headers_(fs::absolute(headers) / "") {}

const std::vector<IncludeScanner::Include>& IncludeScanner::IncludesOf(
    const std::string& file) {
  const auto [entry, added] = includes_.try_emplace(file);
  if (!added) {
    return entry->second;
  }
  const std::string text = revisions_.Text(file, revision_);
  int depth = 0;
  bool is_first = file.ends_with(".h");
  for (absl::string_view line : absl::StrSplit(text, '\n')) {
    line = absl::StripLeadingAsciiWhitespace(line);
    if (!absl::ConsumePrefix(&line, "#")) {
      continue;
    }
    line = absl::StripLeadingAsciiWhitespace(line);
    const bool is_guard =
        std::exchange(is_first, false) && absl::StartsWith(line, "ifndef");
    depth += (absl::StartsWith(line, "if") && !is_guard) -
             absl::StartsWith(line, "endif");
    // A macro may hold the name for a later #include.
    const bool is_named =
        absl::StartsWith(line, "define") &&
        (absl::StrContains(line, ".h\"") || absl::StrContains(line, ".h>"));
    const size_t open = line.find_first_of("<\"");
    if ((absl::StartsWith(line, "include") || is_named) && open != line.npos) {
      line.remove_prefix(open + 1);
      entry->second.push_back(
          {std::string(line.substr(0, line.find_first_of(">\""))),
           depth != 0 || is_named});
    }
  }
  // A patch names a symbolic link's target, so that counts as read too.
  std::error_code error;
  const fs::path target = fs::read_symlink(revisions_.root / file, error);
  if (!error && target.is_relative()) {
    entry->second.push_back({target});
  }
  return entry->second;
}

// Returns the normalised path, or an empty string if there is no such file.
const std::string& IncludeScanner::Find(const std::string& path) {
  const auto [entry, added] = found_.try_emplace(path);
  if (added) {
    const std::string plain = absl::StrContains(path, "./")
                                  ? fs::path(path).lexically_normal().native()
                                  : path;
    entry->second = revisions_.Has(plain, revision_) ? plain : "";
  }
  return entry->second;
}

FilesRead IncludeScanner::Scan(const std::vector<std::string>& units) {
  std::set<std::string> folders(std::begin(kIncludePath),
                                std::end(kIncludePath));
  folders.insert({headers_, headers_ + "kernel/guest/include/"});
  // Each file is paired with whether it is surely read. Such files go first.
  std::deque<std::pair<std::string, bool>> open;
  for (const std::string& unit : units) {
    open.emplace_back(unit, true);
    if (folders.insert(FolderOf(unit)).second) {
      for (const std::string& folder : IncludeFolders(
               revisions_.Text(FolderOf(unit) + "Makefile", revision_))) {
        folders.insert(fs::path(folder) / "");
      }
    }
  }
  for (const char* header : kAlwaysRead) {
    open.emplace_back(header, true);
  }
  FilesRead read;
  while (!open.empty()) {
    const auto [file, is_sure] = std::move(open.front());
    open.pop_front();
    if (read.surely.contains(file) ||
        !(is_sure ? read.surely : read.perhaps).insert(file).second) {
      continue;
    }
    for (const Include& include : IncludesOf(file)) {
      std::set<std::string> meant = {Find(FolderOf(file) + include.name)};
      for (const std::string& folder : folders) {
        meant.insert(Find(folder + include.name));
      }
      // The build makes a header in asm/ for each that x86 lacks.
      const std::string generic =
          "asm-generic/" + fs::path(include.name).filename().native();
      if (absl::StrContains(include.name, "asm/")) {
        meant.insert(
            {Find("include/" + generic), Find("include/uapi/" + generic)});
      }
      meant.erase("");
      for (const std::string& other : meant) {
        if (is_sure && !include.is_conditional && meant.size() == 1) {
          open.emplace_front(other, true);
        } else {
          open.emplace_back(other, false);
        }
      }
    }
  }
  return read;
}

}  // namespace cq::kernel
