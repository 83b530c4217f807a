// Applies patches to private copies of the files that they touch.

#ifndef CQCHECK_KERNEL_COMPILE_PATCHES_H_
#define CQCHECK_KERNEL_COMPILE_PATCHES_H_

#include <filesystem>
#include <map>
#include <string>

#include "absl/status/statusor.h"
#include "kernel/compile/workshop.h"

namespace cq::kernel {

// From a path within the tree to its patched copy, which a deleted file lacks.
using PatchedFiles = std::map<std::string, std::filesystem::path>;

// The paths within the tree that a patch's headers name.
absl::StatusOr<Words> FilesOfPatch(const std::string& patch);

// `patches` are files, applied in order. The copies last as long as `shop`.
absl::StatusOr<PatchedFiles> ApplyPatches(Workshop& shop,
                                          const std::filesystem::path& root,
                                          const Words& patches);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_COMPILE_PATCHES_H_
