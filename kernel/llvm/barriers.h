// Tells the checker what the kernel's barriers and atomics order, which on x86
// is less than their instructions do.

#ifndef CQCHECK_KERNEL_LLVM_BARRIERS_H_
#define CQCHECK_KERNEL_LLVM_BARRIERS_H_

#include "kernel/llvm/dependencies.h"
#include "llvm/IR/Module.h"

namespace cq::kernel {

// Moves each mark of guest/include/linux/atomic.h to its instruction, and makes
// a load of each test_bit(). This belongs before optimising.
void MarkAtomics(llvm::Module& module);

// Adds the calls of cq_barrier() and cq_wrote(). This belongs before the hooks
// of accesses, so that a release comes before the hook of its own.
void HookBarriers(llvm::Module& module, const FlowNodes& nodes);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_LLVM_BARRIERS_H_
