// Records which code has run. A mark is a byte outside the state, and its
// symbol's name says what it stands for: see kernel/image.h.

#ifndef CQCHECK_KERNEL_LLVM_COVERAGE_MARKS_H_
#define CQCHECK_KERNEL_LLVM_COVERAGE_MARKS_H_

#include <string>

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"

namespace cq::kernel {

// Units that share a header share its marks, by name.
void MarkBefore(llvm::Instruction& instruction, const std::string& name);

// False if the instruction is not code, or if a mark cannot go before it.
bool IsMarkable(const llvm::Instruction& instruction);

// Absolute, and with no "." or "..".
std::string PathOf(const llvm::DISubprogram& function);

// Marks each function of the tree. Runs after the optimiser, so that the marks
// do not change how the code is optimised.
void MarkFunctions(llvm::Module& module);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_LLVM_COVERAGE_MARKS_H_
