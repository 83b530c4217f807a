// Builds a harness against a kernel tree, which it only reads.

#ifndef CQCHECK_KERNEL_COMPILE_BUILD_H_
#define CQCHECK_KERNEL_COMPILE_BUILD_H_

#include <filesystem>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernel/compile/recipe.h"
#include "kernel/image.h"
#include "kernel/patches/patched_tree.h"
#include "loader/model_file.h"

namespace cq::kernel {

struct BuildRequest {
  std::filesystem::path harness;
  int revision = 0;
  // The lines that differ from this earlier revision get coverage marks. If it
  // is a later revision, the branches that it deletes get them instead.
  std::optional<int> marked_against;
  std::filesystem::path headers;  // The folder that holds kernel/guest/.
  CompileOptions options;
};

struct BuiltImage {
  std::shared_ptr<const Image> image;
  // The tree's files that went into it, and the sources that patches deleted.
  std::set<std::string> files;
};

// All that is compiled for a harness, as IncludeScanner takes it.
std::vector<std::string> UnitsOf(const std::filesystem::path& harness,
                                 const Recipe& recipe,
                                 const std::filesystem::path& headers);

absl::StatusOr<BuiltImage> BuildImage(PatchedTree& tree,
                                      const BuildRequest& request);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_COMPILE_BUILD_H_
