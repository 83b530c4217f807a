// Which lines differ between two texts, by git diff.

#ifndef CQCHECK_KERNEL_PATCHES_LINE_DIFF_H_
#define CQCHECK_KERNEL_PATCHES_LINE_DIFF_H_

#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/string_view.h"
#include "kernel/patches/git.h"

namespace cq::kernel {

// `count` lines from `first`, counting from 1. As in a diff, an empty range
// lies just after line `first`.
struct LineRange {
  int first = 0;
  int count = 0;
};

struct LineEdit {
  LineRange before;
  LineRange after;
};

// Parses a line such as "@@ -10,7 +10,8 @@".
std::optional<LineEdit> ReadHunkHeading(absl::string_view line);

// Ignores changes in the amount of white space.
absl::StatusOr<std::vector<LineEdit>> DiffLines(Git& git,
                                                const std::string& before,
                                                const std::string& after);

// A line that is replaced or deleted gets the number of what is in its place.
int LineAfter(const std::vector<LineEdit>& edits, int line);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_PATCHES_LINE_DIFF_H_
