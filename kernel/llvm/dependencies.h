// Finds which values flow into which addresses, since a load cannot be made
// before one that gives it its address. A branch or a select orders no load.
//
// The result is a graph over all the tree's files, in the section .cq_flows:
// pairs of 32-bit nodes, from and to. kernel/dependencies.h reads it.

#ifndef CQCHECK_KERNEL_LLVM_DEPENDENCIES_H_
#define CQCHECK_KERNEL_LLVM_DEPENDENCIES_H_

#include <cstdint>

#include "llvm/ADT/DenseMap.h"
#include "llvm/IR/Module.h"

namespace cq::kernel {

// The node of each load, store and call in the tree's code.
using FlowNodes = llvm::DenseMap<const llvm::Value*, uint32_t>;

// Runs before the passes that add hooks.
FlowNodes EmitFlows(llvm::Module& module);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_LLVM_DEPENDENCIES_H_
