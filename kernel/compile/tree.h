// A kernel tree, configured by kbuild in a folder of the cache.
//
// kbuild refuses a separate output folder for a tree that has been built in
// place. So it runs on a "view": a folder of links to everything in the tree
// except the products of a build.

#ifndef CQCHECK_KERNEL_COMPILE_TREE_H_
#define CQCHECK_KERNEL_COMPILE_TREE_H_

#include <filesystem>
#include <memory>
#include <string>
#include <utility>

#include "absl/status/statusor.h"
#include "kernel/compile/build_tools.h"
#include "support/file_lock.h"

namespace cq::kernel {

struct KernelVersion {
  std::pair<int, int> series;  // {6, 12}, or zeros if there is none.
  std::string text;            // "6.12.122", or "7.3.0-rc1".
};

// `makefile` is the text of a tree's top Makefile.
KernelVersion VersionIn(const std::string& makefile);

// Returns an error, with advice, unless `root` is a supported kernel tree.
absl::Status RequireTree(const std::filesystem::path& root);

class Tree {
 public:
  // `options` are turned on beside the usual ones, and lack "CONFIG_". Other
  // runs that want the same tree wait until this object is gone.
  static absl::StatusOr<std::unique_ptr<Tree>> Prepare(
      BuildTools& tools, const std::filesystem::path& root,
      const Words& options);

  std::filesystem::path view() const { return folder_ / "view"; }
  // Where the generated headers are, and the compiler runs.
  std::filesystem::path out() const { return folder_ / "out"; }
  // kbuild's compiler flags, less those for warnings and sanitizers.
  const Words& flags() const { return flags_; }

 private:
  explicit Tree(std::filesystem::path folder);

  std::string DigestOfInputs() const;
  absl::Status Configure(BuildTools& tools, const std::filesystem::path& root,
                         const Words& options);
  absl::Status ReadFlags();

  const std::filesystem::path folder_;
  // On a file system that has no locks, the tree is used without one.
  absl::StatusOr<std::unique_ptr<FileLock>> lock_;
  Words flags_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_COMPILE_TREE_H_
