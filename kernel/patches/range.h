// Reads a range of commits as a series.
//
//   A..B, A...B   The commits that B has and A lacks, on their merge base.
//                 A side that is left out is HEAD.
//   A^{tree}      Commit A with no patch, for a replay on a range's base.
//
// The base must be of the kernel version that is checked out, such as 6.12. A
// merge is left out if the other commits, applied in a row, give B's files. Any
// other merge is an error, and so is an empty range.

#ifndef CQCHECK_KERNEL_PATCHES_RANGE_H_
#define CQCHECK_KERNEL_PATCHES_RANGE_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "kernel/patches/git.h"
#include "kernel/patches/series.h"

namespace cq::kernel {

inline constexpr char kOnlyBase[] = "^{tree}";

// False if a file has that name.
bool IsRange(const std::string& input);

absl::StatusOr<Series> ReadRange(Git& git, const std::filesystem::path& root,
                                 const std::string& input);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_PATCHES_RANGE_H_
