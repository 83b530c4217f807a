// Finds the lines of code that patches change, and how to tell that each has
// run. Comments, spacing, #include, include guards and static_assert are not
// code.
//
//   A changed              has run when
//   line of a function     control gets to its start.
//   case or default        the switch picks it.
//   deleted line           its block gets to that place or, at the block's
//                          end, to its last statement. A deleted else or case
//                          never has. An added line stands only for deleted
//                          lines of its own block.
//   macro, constant,       a line of the tree that uses it has. If a macro has
//   member or variable     branches, all of that line must have.
//   entry in an ops table  the table is used, and the function is called.
//
// A deleted function, member, or label after a return is not counted, unless
// the patches do nothing else.
//
// Where nothing shows that a line ran, it counts as not run. That is so for a
// constant on a line of its own after ?, && or ||, a declaration under an #if
// whose users are outside it, a member of a named union, and whatever only the
// harness uses.

#ifndef CQCHECK_KERNEL_CHANGES_CHANGED_LINES_H_
#define CQCHECK_KERNEL_CHANGES_CHANGED_LINES_H_

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "kernel/changes/probes.h"
#include "kernel/image.h"
#include "kernel/patches/git.h"
#include "kernel/patches/revisions.h"

namespace cq::kernel {

struct ChangedLine {
  std::string file;
  int line = 0;  // In the patched file. A deleted one has its successor's.
  // The line has run if each inner vector has a ProbeList that was reached.
  std::vector<std::vector<ProbeList>> needs;
};

// `sources` are the tree's files that the harness compiles. `others` are the
// files that differ from those at `root`, but are not among the `edits`.
absl::StatusOr<std::vector<ChangedLine>> FindChangedLines(
    Git& git, const std::filesystem::path& root,
    const std::vector<std::string>& sources, const PatchedFiles& edits,
    const PatchedFiles& others = {});

// For each path within the tree, what the compiler has to mark.
using Probes = std::map<std::string, std::set<std::string>>;
Probes ProbesOf(const std::vector<ChangedLine>& changed);

// `symbols` are those of the image that was compiled with these probes, and
// `compiled` the tree's files that went into it.
std::vector<MarkedLine> MarksOf(const std::vector<ChangedLine>& changed,
                                const std::set<std::string>& compiled,
                                const std::map<std::string, uint64_t>& symbols);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_CHANGES_CHANGED_LINES_H_
