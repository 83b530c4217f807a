// A harness names some of its driver's functions, members and headers. When
// patches rename one, the harness is compiled from copies with the new name.

#ifndef CQCHECK_KERNEL_PATCHES_RENAMES_H_
#define CQCHECK_KERNEL_PATCHES_RENAMES_H_

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernel/patches/git.h"
#include "kernel/patches/revisions.h"

namespace cq::kernel {

// `units` are as for IncludeScanner. Returns edited copies of the harness's
// files, by their absolute paths. A name counts as renamed only if no file of
// the tree that the units read still has it.
absl::StatusOr<PatchedFiles> FollowRenames(
    Git& git, const Revisions& revisions, int revision,
    const std::filesystem::path& headers,
    const std::vector<std::string>& units);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_PATCHES_RENAMES_H_
