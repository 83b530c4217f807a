// Reads a range of commits as a series.
//
//   A..B, A...B   The commits that B has and A lacks, on their merge base. A
//   side
//                 that is left out is HEAD.
//   A^{tree}      No patch, on A. That names the base of a range.

#ifndef CQCHECK_KERNEL_PATCHES_RANGE_H_
#define CQCHECK_KERNEL_PATCHES_RANGE_H_

#include <filesystem>
#include <string>

#include "absl/status/statusor.h"
#include "kernel/patches/git.h"
#include "kernel/patches/series.h"

namespace cq::kernel {

inline constexpr char kOnlyBase[] = "^{tree}";

// A file of that name wins.
bool IsRange(const std::string& input);

absl::StatusOr<Series> ReadRange(Git& git, const std::filesystem::path& root,
                                 const std::string& input);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_PATCHES_RANGE_H_
