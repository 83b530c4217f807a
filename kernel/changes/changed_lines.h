// The lines of code that patches change, and how to tell that each has run.
//
// A line has run when control gets to it. A deleted line has run when the block
// that it was in gets to that place, and a declaration when a line that uses it
// has run.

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
  // It has run if, in each of these, something has.
  std::vector<std::vector<Signs>> needs;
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
