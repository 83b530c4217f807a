// Computes, beside a function's own values, which of their bits are unset.

#ifndef CQCHECK_KERNEL_LLVM_UNSET_MASKS_H_
#define CQCHECK_KERNEL_LLVM_UNSET_MASKS_H_

#include "llvm/ADT/DenseMap.h"
#include "llvm/ADT/DenseSet.h"
#include "llvm/Analysis/InstSimplifyFolder.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/IntrinsicInst.h"

namespace cq::kernel {

// A placeholder whose result is 0, with every bit unset.
inline constexpr char kUnsetFunction[] = "cq_unset";

bool IsCallOf(const llvm::Value* value, llvm::StringRef function);

class UnsetMasks {
 public:
  explicit UnsetMasks(llvm::Function& function);
  // These masks have only the bits of `all` that a comparison has decided. The
  // optimiser turns many a branch into such arithmetic.
  UnsetMasks(llvm::Function& function, UnsetMasks& all);

  // Returns the value's mask, and emits the code that computes it if need be.
  // Returns null if every bit is always set.
  llvm::Value* Find(llvm::Value* value);

 private:
  using Builder = llvm::IRBuilder<llvm::InstSimplifyFolder>;

  void Spread(llvm::Instruction& source);
  llvm::Type* TypeOfMask(const llvm::Value* value) const;
  llvm::Value* Of(llvm::Value* value);
  llvm::Value* OfPhi(llvm::PHINode& phi);
  llvm::Value* Compute(llvm::Instruction& result, Builder& builder);
  llvm::Value* OfCall(llvm::CallInst& call, Builder& builder);
  llvm::Value* OfArithmetic(llvm::BinaryOperator& result, Builder& builder);
  llvm::Value* OfCarries(llvm::BinaryOperator& sum, Builder& builder);
  llvm::Value* OfComparison(llvm::ICmpInst& test, Builder& builder);
  llvm::Value* OfSelect(llvm::SelectInst& select, Builder& builder);
  // All ones, if any operand has an unset bit.
  llvm::Value* OfAny(llvm::User& operands, llvm::Type* type, Builder& builder);
  llvm::Value* AsNumber(llvm::Value* value, Builder& builder) const;

  llvm::Function& function_;
  UnsetMasks* const all_ = nullptr;
  llvm::DenseSet<const llvm::Value*> suspects_;  // May have unset bits.
  llvm::DenseMap<const llvm::Value*, llvm::Value*> masks_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_LLVM_UNSET_MASKS_H_
