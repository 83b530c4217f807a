// Lets a harness lower a driver's constants, with no change to the tree.
//
// Each source file in a header's folder reads that header first. After it, the
// constant's name stands for the lesser of its value and a variable, which
// cq_shrink() defines. So one compilation serves every value.

#ifndef CQCHECK_KERNEL_COMPILE_SHRINK_H_
#define CQCHECK_KERNEL_COMPILE_SHRINK_H_

#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "absl/status/statusor.h"
#include "kernel/compile/build_tools.h"
#include "kernel/compile/tree.h"

namespace cq::kernel {

// The names of the constants, by the path of their header within the tree.
using Shrunk = std::map<std::filesystem::path, std::set<std::string>>;

// The flags with which to compile `source`, a path within the tree.
absl::StatusOr<Words> ShrinkFlags(const Tree& tree, const Shrunk& shrunk,
                                  const std::filesystem::path& source);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_COMPILE_SHRINK_H_
