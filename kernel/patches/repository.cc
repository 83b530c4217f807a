#include "kernel/patches/repository.h"

#include <algorithm>
#include <system_error>
#include <utility>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "kernel/compile/build_tools.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

namespace fs = std::filesystem;

auto Records(const std::string& output) {
  return absl::StrSplit(output, '\0', absl::SkipEmpty());
}

// Takes one answer of git cat-file --batch from `rest`.
absl::StatusOr<std::string> ConsumeBlob(absl::string_view& rest) {
  const absl::string_view head = rest.substr(0, rest.find('\n'));
  size_t size = 0;
  if (!absl::SimpleAtoi(head.substr(head.rfind(' ') + 1), &size) ||
      head.size() + size + 2 > rest.size()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the repository lacks a file of the base: ", head,
        "\nIn a partial clone, check that commit out once, to fetch it."));
  }
  std::string text(rest.substr(head.size() + 1, size));
  rest.remove_prefix(head.size() + size + 2);
  return text;
}

}  // namespace

Repository::Repository(Git& git, const fs::path& root)
    : git_(git), root_(fs::absolute(root)) {}

bool Repository::Exists() { return Run({"rev-parse", "--git-dir"}).ok(); }

// --git-dir skips git's check of the repository's owner. That adds no risk,
// since the tree's Makefiles are run anyway. A partial clone must not fetch.
absl::StatusOr<std::string> Repository::Run(Words arguments,
                                            const std::string& input) {
  arguments.insert(
      arguments.begin(),
      {"--git-dir=.git", "--work-tree=.", "--no-optional-locks", "-c",
       "core.fsmonitor=false", "-c", "protocol.allow=never"});
  return git_.Run(root_, arguments, input,
                  "cannot read the repository of " + root_.native());
}

absl::StatusOr<std::string> Repository::Line(const Words& arguments) {
  CQ_ASSIGN_OR_RETURN(const std::string output, Run(arguments));
  return std::string(absl::StripSuffix(output, "\n"));
}

absl::StatusOr<std::set<std::string>> Repository::FilesThatMayDiffer(
    const std::string& commit, const std::string& later) {
  std::set<std::string> names;
  for (Words command :
       {Words{"diff-index", commit}, Words{"diff-tree", "-r", commit, later}}) {
    command.insert(command.begin() + 1, {"--name-only", "-z", "--no-renames",
                                         "--ignore-submodules"});
    command.emplace_back("--");
    CQ_ASSIGN_OR_RETURN(const std::string output, Run(command));
    for (const absl::string_view name : Records(output)) {
      names.emplace(name);
    }
  }
  // diff-index misses files that are marked assume-unchanged or skip-worktree.
  CQ_ASSIGN_OR_RETURN(const std::string index, Run({"ls-files", "-v", "-z"}));
  for (const absl::string_view entry : Records(index)) {
    if (entry[0] != 'H') {
      names.emplace(entry.substr(2));
    }
  }
  return names;
}

// In a tree that has been copied, git lists every file as possibly changed.
absl::Status Repository::DropUnchanged(Blobs& blobs) {
  Words names;
  std::string list;
  for (const auto& [name, blob] : blobs) {
    if (!blob.is_link && name.find_first_of("\r\n\"") == name.npos &&
        fs::is_regular_file(root_ / name)) {
      absl::StrAppend(&list, names.emplace_back(name), "\n");
    }
  }
  CQ_ASSIGN_OR_RETURN(
      const std::string output,
      Run({"hash-object", "--no-filters", "--stdin-paths"}, list));
  const Words ids = absl::StrSplit(output, '\n');
  for (size_t i = 0; i < std::min(names.size(), ids.size()); ++i) {
    if (blobs[names[i]].id == ids[i]) {
      blobs.erase(names[i]);
    }
  }
  return absl::OkStatus();
}

absl::Status Repository::Extract(const Blobs& blobs,
                                 const PatchedFiles& files) {
  // Some of a kernel's headers have many megabytes.
  constexpr int kBatch = 50;
  for (auto first = blobs.begin(), end = first; first != blobs.end();) {
    std::string ids;
    for (int count = 0; count < kBatch && end != blobs.end(); ++count, ++end) {
      absl::StrAppend(&ids, end->second.id, "\n");
    }
    CQ_ASSIGN_OR_RETURN(const std::string output,
                        Run({"cat-file", "--batch"}, ids));
    for (absl::string_view rest = output; first != end; ++first) {
      CQ_ASSIGN_OR_RETURN(const std::string text, ConsumeBlob(rest));
      const fs::path& copy = files.at(first->first).copy;
      if (first->second.is_link) {
        fs::create_symlink((root_ / first->first).parent_path() / text, copy);
      } else {
        CQ_RETURN_IF_ERROR(WriteFileAtomically(copy, text, Sync::kLater));
      }
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<PatchedFiles> Repository::FilesOf(const std::string& commit,
                                                 const std::string& later) {
  CQ_ASSIGN_OR_RETURN(std::set<std::string> absent,
                      FilesThatMayDiffer(commit, later));
  CQ_ASSIGN_OR_RETURN(const std::string listing,
                      Run({"ls-tree", "-r", "-z", commit}));
  Blobs blobs;
  for (const absl::string_view entry : Records(listing)) {
    const size_t tab = entry.find('\t');
    const std::string name(entry.substr(tab + 1));
    if (absent.erase(name) > 0) {
      const Words columns = absl::StrSplit(entry.substr(0, tab), ' ');
      if (columns.at(1) == "blob") {
        blobs[name] = {columns.at(2), columns[0] == "120000"};
      }
    }
  }
  CQ_RETURN_IF_ERROR(DropUnchanged(blobs));

  CQ_ASSIGN_OR_RETURN(const fs::path folder, git_.NewFolder());
  PatchedFiles files;
  const auto add = [&](const std::string& name) {
    // A link in the work tree is not the file that it leads to.
    const fs::path path = root_ / name;
    files.emplace(name, PatchedFile{fs::weakly_canonical(path.parent_path()) /
                                        path.filename(),
                                    folder / absl::StrCat(files.size())});
  };
  for (const auto& [name, blob] : blobs) {
    add(name);
  }
  for (const std::string& name : absent) {
    if (fs::is_regular_file(root_ / name)) {
      add(name);
    }
  }
  CQ_RETURN_IF_ERROR(Extract(blobs, files));
  // Only its target tells whether a link has changed.
  std::erase_if(files, [&](const PatchedFiles::value_type& entry) {
    std::error_code ignored;
    return fs::is_symlink(entry.second.copy) &&
           fs::equivalent(entry.second.copy, entry.second.original, ignored);
  });
  return files;
}

}  // namespace cq::kernel
