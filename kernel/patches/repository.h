// Reads commits from the tree's git repository. It uses only git's plumbing,
// which writes nothing, runs no hooks, and ignores the settings of diff and
// format-patch.

#ifndef CQCHECK_KERNEL_PATCHES_REPOSITORY_H_
#define CQCHECK_KERNEL_PATCHES_REPOSITORY_H_

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernel/patches/git.h"
#include "kernel/patches/revisions.h"

namespace cq::kernel {

class Repository {
 public:
  // `root` is the top of the work tree.
  Repository(Git& git, const std::filesystem::path& root);

  bool Exists();

  // Gives the output without its last newline.
  absl::StatusOr<std::string> Line(const std::vector<std::string>& arguments);
  absl::StatusOr<std::string> Run(std::vector<std::string> arguments,
                                  const std::string& input = "");

  // The files in which `commit` differs from the work tree. An untracked file
  // counts only if `commit` or `later` has one of its name.
  absl::StatusOr<PatchedFiles> FilesOf(const std::string& commit,
                                       const std::string& later);

 private:
  struct Blob {
    std::string id;
    bool is_link = false;
  };
  using Blobs = std::map<std::string, Blob>;  // By path.

  absl::StatusOr<std::set<std::string>> FilesThatMayDiffer(
      const std::string& commit, const std::string& later);
  absl::Status DropUnchanged(Blobs& blobs);
  absl::Status Extract(const Blobs& blobs, const PatchedFiles& files);

  Git& git_;
  const std::filesystem::path root_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_PATCHES_REPOSITORY_H_
