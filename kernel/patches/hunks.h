// Parses the hunks of a series as they were mailed, and gives each line the
// number that it has after the whole series.

#ifndef CQCHECK_KERNEL_PATCHES_HUNKS_H_
#define CQCHECK_KERNEL_PATCHES_HUNKS_H_

#include <vector>

#include "absl/status/statusor.h"
#include "core/diff.h"
#include "kernel/patches/git.h"
#include "kernel/patches/revisions.h"

namespace cq::kernel {

// The diffs of the patches that follow revision `base`.
absl::StatusOr<std::vector<PatchDiff>> DiffsAfter(Git& git,
                                                  const Revisions& revisions,
                                                  int base);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_PATCHES_HUNKS_H_
