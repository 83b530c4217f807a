// Tells the checker what the kernel's barriers and atomics are guaranteed to
// order. That is less than their x86 instructions order.

#ifndef CQCHECK_KERNEL_LLVM_BARRIERS_H_
#define CQCHECK_KERNEL_LLVM_BARRIERS_H_

#include "kernel/llvm/dependencies.h"
#include "llvm/IR/Module.h"

namespace cq::kernel {

// Moves each mark of guest/include/linux/atomic.h to its instruction, and turns
// each test_bit() into a load. Runs before the optimiser.
void MarkAtomics(llvm::Module& module);

// Adds the calls of cq_barrier() and cq_wrote(). Runs before HookAccesses(), so
// that a release barrier comes before the hook of its own store.
void HookBarriers(llvm::Module& module, const FlowNodes& nodes);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_LLVM_BARRIERS_H_
