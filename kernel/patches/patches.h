// Applies patches, as git am would, to private copies of the files that they
// touch. The tree is only read, and need not be a repository.

#ifndef CQCHECK_KERNEL_PATCHES_PATCHES_H_
#define CQCHECK_KERNEL_PATCHES_PATCHES_H_

#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernel/patches/git.h"
#include "kernel/patches/revisions.h"
#include "kernel/patches/series.h"

namespace cq::kernel {

// Applies every patch of `inputs`, in order, to revision 0. The copies last as
// long as `git`, and the revisions point into `inputs`.
absl::Status ApplyPatches(Git& git, const std::vector<Series>& inputs,
                          Revisions& revisions);

// Returns the changed files that are not among the `compiled` ones. It is an
// error if the patches change no compiled file, since the verdict would seem to
// be about them.
absl::StatusOr<std::vector<std::string>> UncompiledChanges(
    const std::vector<Series>& inputs, const Revisions& revisions,
    const std::set<std::string>& compiled);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_PATCHES_PATCHES_H_
