// Follows uninitialised ("unset") bits through the tree's code.
//
// Each value gets a mask of its bits that are unset. The checker keeps the
// masks of memory, so loads and stores carry them. Copying or masking such a
// value is allowed. It is reported when it decides a branch, an address, an
// argument, a result, or a comparison whose outcome is stored.

#ifndef CQCHECK_KERNEL_LLVM_UNSET_BITS_H_
#define CQCHECK_KERNEL_LLVM_UNSET_BITS_H_

#include "llvm/IR/Module.h"

namespace cq::kernel {

// Runs before the optimiser, which would otherwise fold away the zeros with
// which clang fills variables. It needs the types of the debug information.
void MarkUnsetVariables(llvm::Module& module);

// Runs after HookAccesses().
void FollowUnsetBits(llvm::Module& module);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_LLVM_UNSET_BITS_H_
