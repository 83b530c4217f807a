// The branches that patches delete. In the patched code, control passes the
// place of a deleted `if` whether or not its condition would have held. Only
// the code before the patches can show that a run took the branch.

#ifndef CQCHECK_KERNEL_CHANGES_DELETED_BRANCHES_H_
#define CQCHECK_KERNEL_CHANGES_DELETED_BRANCHES_H_

#include <vector>

#include "absl/status/statusor.h"
#include "kernel/changes/changed_lines.h"
#include "kernel/patches/git.h"
#include "kernel/patches/revisions.h"

namespace cq::kernel {

// Each result names the line that follows the branch in revision `to`, but its
// `needs` are probes of revision `from`. Code that only moves is left out, and
// so is a function that is deleted whole.
absl::StatusOr<std::vector<ChangedLine>> FindDeletedBranches(
    Git& git, const Revisions& revisions, int from, int to);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_CHANGES_DELETED_BRANCHES_H_
