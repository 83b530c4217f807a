// What the passes that add hooks have in common.

#ifndef CQCHECK_KERNEL_LLVM_HOOK_CALLS_H_
#define CQCHECK_KERNEL_LLVM_HOOK_CALLS_H_

#include <string>
#include <vector>

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"
#include "llvm/Support/Regex.h"

namespace cq::kernel {

// Whether a word of the assembly begins with a match of `pattern`.
inline bool HasInstruction(llvm::StringRef assembly, const char* pattern) {
  return llvm::Regex(std::string("(^|[[:space:];])") + pattern).match(assembly);
}

// Every argument is passed as a word, and so is the result.
inline llvm::Value* CallHook(llvm::IRBuilder<>& builder, const char* name,
                             std::vector<llvm::Value*> arguments) {
  llvm::Type* word = builder.getInt64Ty();
  for (llvm::Value*& argument : arguments) {
    argument = argument->getType()->isPointerTy()
                   ? builder.CreatePtrToInt(argument, word)
                   : builder.CreateZExt(argument, word);
  }
  const std::vector<llvm::Type*> types(arguments.size(), word);
  llvm::CallInst* call = builder.CreateCall(
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          name, llvm::FunctionType::get(word, types, /*isVarArg=*/false)),
      arguments);
  for (unsigned i = 0; i < arguments.size(); ++i) {
    call->addParamAttr(i, llvm::Attribute::NoUndef);
  }
  return call;
}

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_LLVM_HOOK_CALLS_H_
