// Links objects into an image, at the addresses that guest/traps.h gives.

#ifndef CQCHECK_KERNEL_COMPILE_LINK_H_
#define CQCHECK_KERNEL_COMPILE_LINK_H_

#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "kernel/compile/build_tools.h"
#include "kernel/image.h"

namespace cq::kernel {

// Prefixes of paths, each with the text that replaces it in messages.
using PathNames = std::vector<std::pair<std::string, std::string>>;

// If several objects define a symbol, the first definition is used.
absl::StatusOr<Image> Link(BuildTools& tools,
                           const std::vector<std::string>& objects,
                           const PathNames& names);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_COMPILE_LINK_H_
