#include "kernel/compile/patches.h"

#include <algorithm>
#include <set>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "core/files.h"
#include "core/status_macros.h"

namespace cq::kernel {

namespace fs = std::filesystem;

absl::StatusOr<Words> FilesOfPatch(const std::string& patch) {
  const Words lines = absl::StrSplit(patch, '\n');
  Words names;
  for (size_t i = 0; i < lines.size(); ++i) {
    const Words words =
        absl::StrSplit(lines[i], absl::ByAnyChar(" \t\r"), absl::SkipEmpty());
    const bool is_old = lines[i].starts_with("--- ") && i + 1 < lines.size() &&
                        lines[i + 1].starts_with("+++ ");
    const bool is_new = lines[i].starts_with("+++ ") && i > 0 &&
                        lines[i - 1].starts_with("--- ");
    if ((is_old || is_new) && words.size() > 1) {
      names.push_back(words[1]);
    } else if (lines[i].starts_with("diff --git ") && words.size() == 4) {
      names.insert(names.end(), {words[2], words[3]});
    }
  }
  std::set<std::string> files;
  for (const std::string& name : names) {
    if (name == "/dev/null") {
      continue;
    }
    const fs::path path = name.substr(name.find('/') + 1);
    if (path.is_absolute() || std::ranges::count(path, "..") > 0) {
      return absl::InvalidArgumentError("it names " + name +
                                        ", which is outside the tree");
    }
    files.insert(path.lexically_normal());
  }
  if (files.empty()) {
    return absl::InvalidArgumentError(
        "it holds no unified diff\nMake one with git diff or git "
        "format-patch.");
  }
  return Words(files.begin(), files.end());
}

absl::StatusOr<PatchedFiles> ApplyPatches(Workshop& shop, const fs::path& root,
                                          const Words& patches) {
  const fs::path copies = shop.scratch() / "patched";
  fs::create_directories(copies);
  PatchedFiles patched;
  for (const std::string& patch : patches) {
    CQ_ASSIGN_OR_RETURN(std::string text, ReadFile(patch));
    // An editor may have added a byte-order mark, or dropped the last newline.
    text.erase(0, text.starts_with("\xef\xbb\xbf") ? 3 : 0);
    text += text.ends_with('\n') ? "" : "\n";
    const absl::StatusOr<Words> files = FilesOfPatch(text);
    if (!files.ok()) {
      return absl::InvalidArgumentError(
          absl::StrCat(patch, ": ", files.status().message()));
    }
    for (const std::string& file : *files) {
      const absl::StatusOr<std::string> original = ReadFile(root / file);
      if (patched.emplace(file, copies / file).second && original.ok()) {
        CQ_RETURN_IF_ERROR(
            WriteFileAtomically(copies / file, *original, Sync::kLater));
      }
    }
    // A pipe can be read only once.
    const fs::path input = shop.scratch() / "input.patch";
    CQ_RETURN_IF_ERROR(WriteFileAtomically(input, text, Sync::kLater));
    CQ_ASSIGN_OR_RETURN(const std::string tool, FindTool("patch", "patch"));
    // A hunk that is placed by guesswork would give a verdict on other code.
    CQ_RETURN_IF_ERROR(
        shop.Run({tool, "-p1", "--batch", "--forward", "--fuzz=0",
                  "--reject-file=-", "-d", copies, "-i", input},
                 absl::StrCat(patch, " does not apply to ", root.native(),
                              "\nCheck out the commit that it was made for, or "
                              "rebase it; decode a mail with b4 or git "
                              "mailinfo first. patch says:"))
            .status());
  }
  return patched;
}

}  // namespace cq::kernel
