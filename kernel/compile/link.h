// From objects to an image, at the addresses of guest/traps.h.

#ifndef CQCHECK_KERNEL_COMPILE_LINK_H_
#define CQCHECK_KERNEL_COMPILE_LINK_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "kernel/compile/build_tools.h"
#include "kernel/image.h"

namespace cq::kernel {

// The starts of paths, and what a reader is shown in their place.
using PathNames = std::vector<std::pair<std::string, std::string>>;

// Of several definitions of a symbol, the earliest object's counts.
absl::StatusOr<Image> Link(BuildTools& tools,
                           const std::vector<std::string>& objects,
                           const PathNames& names);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_COMPILE_LINK_H_
