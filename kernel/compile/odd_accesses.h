// clang hooks only accesses of 1, 2, 4, 8 or 16 bytes, yet a run of bit-fields
// may take any number. This hooks the rest.

#ifndef CQCHECK_KERNEL_COMPILE_ODD_ACCESSES_H_
#define CQCHECK_KERNEL_COMPILE_ODD_ACCESSES_H_

#include <string>

#include "absl/strings/string_view.h"

namespace cq::kernel {

// Raise this when the result changes, so that cached objects are not used.
inline constexpr int kOddAccessesVersion = 1;

// Takes and returns a module of LLVM's assembly language.
std::string HookOddAccesses(absl::string_view module);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_COMPILE_ODD_ACCESSES_H_
