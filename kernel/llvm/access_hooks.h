// Makes every access to memory known to the checker.
//
// In the tree's code, a load or a store of up to 8 bytes becomes a trap, and
// the checker carries it out. That lets it delay a store, or give a load an old
// value. Every other access stays, with a trap before it: wide ones, copies,
// inline assembly with its atomics and MMIO, and all those of the harness and
// the primitives.

#ifndef CQCHECK_KERNEL_LLVM_ACCESS_HOOKS_H_
#define CQCHECK_KERNEL_LLVM_ACCESS_HOOKS_H_

#include "kernel/llvm/dependencies.h"
#include "llvm/IR/Module.h"

namespace cq::kernel {

// Runs after the optimiser, so that the accesses are those of the real kernel.
void HookAccesses(llvm::Module& module, const FlowNodes& nodes);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_LLVM_ACCESS_HOOKS_H_
