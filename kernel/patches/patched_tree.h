// A kernel tree with the patches of a command line. Each is read once, since it
// may come from a pipe.

#ifndef CQCHECK_KERNEL_PATCHES_PATCHED_TREE_H_
#define CQCHECK_KERNEL_PATCHES_PATCHED_TREE_H_

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernel/patches/git.h"
#include "kernel/patches/revisions.h"
#include "kernel/patches/series.h"

namespace cq::kernel {

class PatchedTree {
 public:
  // Each of `names` is what --patch takes.
  absl::StatusOr<std::vector<Series>> Read(
      const std::vector<std::string>& names);
  // Call this once. If any input is a range, the patches apply to the base of
  // the first range, and not to the work tree.
  absl::Status Apply(std::vector<Series> inputs);

  PatchedTree(std::filesystem::path root, CompileOptions options);
  PatchedTree(const PatchedTree&) = delete;
  PatchedTree& operator=(const PatchedTree&) = delete;

  const std::filesystem::path& root() const { return revisions_.root; }
  const std::vector<Series>& inputs() const { return inputs_; }
  const Revisions& revisions() const { return revisions_; }
  // A tree with no patches needs no git, so it is looked for only now.
  absl::StatusOr<Git*> git();

  // The command-line options that reproduce a revision. For a revision in the
  // middle of an input, they give the one before that input.
  std::vector<std::string> OptionsFor(int revision) const;

 private:
  const Series* FirstRange() const;

  const CompileOptions options_;
  std::optional<Git> git_;
  std::vector<Series> inputs_;
  Revisions revisions_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_PATCHES_PATCHED_TREE_H_
