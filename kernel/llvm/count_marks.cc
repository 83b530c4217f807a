#include "kernel/llvm/count_marks.h"

#include "kernel/guest/traps.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"

namespace cq::kernel {
namespace {

// The callers of these functions learn only whether the count was, or became,
// 0. The forms that begin with underscores also give the old value.
int EffectOfRefcountCall(const llvm::Instruction& access) {
  for (const llvm::DILocation* place = access.getDebugLoc().get();
       place != nullptr; place = place->getInlinedAt()) {
    const llvm::DISubprogram* function = place->getScope()->getSubprogram();
    if (!function->getFilename().ends_with("include/linux/refcount.h")) {
      continue;
    }
    const llvm::StringRef name = function->getName();
    if (name == "refcount_inc" || name == "refcount_inc_not_zero") {
      return CQ_GETS;
    }
    if (name == "refcount_dec" || name == "refcount_dec_and_test") {
      return CQ_PUTS;
    }
  }
  return 0;
}

// Whether each use of the value has one result for all positive counts.
bool IsOnlyTestedForSign(const llvm::LoadInst& load) {
  const llvm::ConstantRange counts(llvm::APInt(32, 1),
                                   llvm::APInt(32, CQ_MOST_REFERENCES));
  return llvm::all_of(load.users(), [&](const llvm::User* user) {
    const auto* test = llvm::dyn_cast<llvm::ICmpInst>(user);
    const auto* bound =
        test != nullptr ? llvm::dyn_cast<llvm::ConstantInt>(test->getOperand(1))
                        : nullptr;
    return bound != nullptr &&
           (counts.icmp(test->getPredicate(), bound->getValue()) ||
            counts.icmp(test->getInversePredicate(), bound->getValue()));
  });
}

}  // namespace

int CountEffectOf(const llvm::Instruction& access) {
  const auto* load = llvm::dyn_cast<llvm::LoadInst>(&access);
  if (load == nullptr) {
    return EffectOfRefcountCall(access);
  }
  if (!load->isVolatile() || !load->getType()->isIntegerTy(32)) {
    return 0;
  }
  return IsOnlyTestedForSign(*load) ? CQ_TESTS_SIGN
                                    : EffectOfRefcountCall(access);
}

}  // namespace cq::kernel
