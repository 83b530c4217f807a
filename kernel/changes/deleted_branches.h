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

// Each has the file and the number of the line that follows it in revision
// `to`, and needs that are marks of revision `from`. Code that only moves is
// left out, as is a function that goes whole.
absl::StatusOr<std::vector<ChangedLine>> FindDeletedBranches(
    Git& git, const Revisions& revisions, int from, int to);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_CHANGES_DELETED_BRANCHES_H_
