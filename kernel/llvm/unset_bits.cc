#include "kernel/llvm/unset_bits.h"

#include <vector>

#include "kernel/guest/traps.h"
#include "kernel/llvm/unset_masks.h"
#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/BinaryFormat/Dwarf.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Dominators.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

namespace cq::kernel {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;
using llvm::Value;

// A struct may be returned in a register, holes and all.
constexpr char kReturnsScalar[] = "cq-returns-scalar";

bool IsTreeCode(const llvm::Function& function) {
  return !function.isDeclaration() &&
         function.hasFnAttribute(llvm::Attribute::SanitizeThread);
}

bool ReturnsScalar(const llvm::Function& function) {
  const llvm::DISubprogram* info = function.getSubprogram();
  if (info == nullptr || info->getType()->getTypeArray().size() == 0) {
    return false;
  }
  const llvm::DIType* type = info->getType()->getTypeArray()[0];
  while (llvm::isa_and_nonnull<llvm::DIDerivedType>(type) &&
         type->getTag() != llvm::dwarf::DW_TAG_pointer_type) {
    type = llvm::cast<llvm::DIDerivedType>(type)->getBaseType();
  }
  return type != nullptr &&
         type->getTag() != llvm::dwarf::DW_TAG_structure_type &&
         type->getTag() != llvm::dwarf::DW_TAG_union_type;
}

// Whether it is one of the stores of -ftrivial-auto-var-init.
bool FillsVariable(const Instruction& instruction) {
  const llvm::MDNode* notes =
      instruction.getMetadata(llvm::LLVMContext::MD_annotation);
  return notes != nullptr &&
         llvm::any_of(notes->operands(), [](const llvm::MDOperand& note) {
           return note.equalsStr("auto-init");
         });
}

Value* NewUnsetValue(Instruction& before, llvm::Type* type) {
  llvm::IRBuilder<> builder(&before);
  llvm::FunctionCallee source = before.getModule()->getOrInsertFunction(
      kUnsetFunction, builder.getInt64Ty());
  auto* function = llvm::cast<llvm::Function>(source.getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  function->setSpeculatable();
  llvm::CallInst* call = builder.CreateCall(source);
  call->addFnAttr(
      llvm::Attribute::get(before.getContext(), "call-inline-cost", "0"));
  return type->isPointerTy() ? builder.CreateIntToPtr(call, type)
                             : builder.CreateSExtOrTrunc(call, type);
}

class UseChecker {
 public:
  explicit UseChecker(llvm::Function& function)
      : function_(function),
        dominators_(function),
        unset_(function),
        decided_(function, unset_),
        builder_(function.getContext()) {}

  void Run() {
    std::vector<Instruction*> instructions;
    for (llvm::BasicBlock* block :
         llvm::ReversePostOrderTraversal<llvm::Function*>(&function_)) {
      llvm::append_range(instructions, llvm::make_pointer_range(*block));
    }
    for (Instruction* instruction : instructions) {
      builder_.SetInsertPoint(instruction);
      Visit(*instruction);
    }
  }

 private:
  void Visit(Instruction& instruction) {
    if (auto* fill = dyn_cast<llvm::MemSetInst>(&instruction)) {
      VisitFill(*fill);
    } else if (IsCallOf(&instruction, "cq_store")) {
      VisitStore(llvm::cast<llvm::CallBase>(instruction));
    } else if (auto* call = dyn_cast<llvm::CallBase>(&instruction)) {
      VisitCall(*call);
    } else if (auto* branch = dyn_cast<llvm::BranchInst>(&instruction)) {
      if (branch->isConditional()) {
        Use(branch->getCondition());
      }
    } else if (isa<llvm::SwitchInst>(instruction) ||
               (isa<llvm::ReturnInst>(instruction) &&
                instruction.getNumOperands() != 0 &&
                function_.hasFnAttribute(kReturnsScalar))) {
      Use(instruction.getOperand(0));
    } else if (instruction.isIntDivRem()) {
      Use(instruction.getOperand(1));
    }
  }

  // A struct that is passed in registers lacks noundef. The hooks have it.
  void VisitCall(llvm::CallBase& call) {
    if (isa<llvm::IntrinsicInst>(call)) {
      return;
    }
    const auto* code = dyn_cast<llvm::InlineAsm>(call.getCalledOperand());
    const bool uses_all =
        code != nullptr && !code->getAsmString().empty() &&
        !llvm::StringRef(code->getAsmString()).contains("prefetch");
    Use(call.getCalledOperand());
    for (unsigned i = 0; i < call.arg_size(); ++i) {
      if (uses_all || call.paramHasAttr(i, llvm::Attribute::NoUndef)) {
        Use(call.getArgOperand(i));
      }
    }
  }

  // Its arguments are those of CQ_TRAP_STORE, and the value's mask.
  void VisitStore(llvm::CallBase& store) {
    Use(store.getArgOperand(1));
    Value* value = store.getArgOperand(3);
    Check(decided_.Find(value));
    if (Value* mask = unset_.Find(value); IsOpen(mask)) {
      store.setArgOperand(5, mask);
    }
  }

  void VisitFill(llvm::MemSetInst& fill) {
    if (Value* mask = unset_.Find(fill.getValue()); IsOpen(mask)) {
      builder_.SetInsertPoint(fill.getNextNode());
      builder_.SetCurrentDebugLocation(fill.getDebugLoc());
      llvm::Type* word = builder_.getInt64Ty();
      builder_.CreateCall(
          function_.getParent()->getOrInsertFunction("cq_trap", word, word,
                                                     word, word, word, word),
          {builder_.getInt64(CQ_TRAP_FILLS_UNSET),
           builder_.CreatePtrToInt(fill.getRawDest(), word),
           builder_.CreateZExt(fill.getLength(), word),
           builder_.CreateZExt(mask, word), builder_.getInt64(0)});
    }
  }

  // Whether the mask may have an unset bit that no earlier check has reported.
  bool IsOpen(const Value* mask) const {
    const auto checks = checks_.find(mask);
    return mask != nullptr &&
           (checks == checks_.end() ||
            llvm::none_of(checks->second, [&](const Instruction* check) {
              return dominators_.dominates(check, &*builder_.GetInsertPoint());
            }));
  }

  void Use(Value* value) { Check(unset_.Find(value)); }

  // This uses inline assembly, because an ordinary call would move values into
  // saved registers, and so into the state.
  void Check(Value* mask) {
    if (!IsOpen(mask)) {
      return;
    }
    llvm::Type* word = builder_.getInt64Ty();
    llvm::InlineAsm* code = llvm::InlineAsm::get(
        llvm::FunctionType::get(builder_.getVoidTy(), {word}, false),
        "test $0, $0; jz 1f; call cq_uses_unset; 1:", "r,~{flags}",
        /*hasSideEffects=*/true);
    checks_[mask].push_back(
        builder_.CreateCall(code, {builder_.CreateZExtOrTrunc(mask, word)}));
  }

  llvm::Function& function_;
  const llvm::DominatorTree dominators_;
  UnsetMasks unset_;
  UnsetMasks decided_;
  llvm::IRBuilder<> builder_;
  llvm::DenseMap<const Value*, std::vector<Instruction*>> checks_;
};

}  // namespace

void MarkUnsetVariables(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (!IsTreeCode(function)) {
      continue;
    }
    // This stops the optimiser from branching on a value that the source may
    // not use.
    function.addFnAttr(llvm::Attribute::SanitizeMemory);
    if (ReturnsScalar(function)) {
      function.addFnAttr(kReturnsScalar);
    }
    for (Instruction& fill : llvm::instructions(function)) {
      if (!isa<llvm::StoreInst, llvm::MemSetInst>(fill) ||
          !FillsVariable(fill)) {
        continue;
      }
      llvm::Use& value = fill.getOperandUse(isa<llvm::StoreInst>(fill) ? 0 : 1);
      if (value->getType()->isIntOrPtrTy()) {
        value = NewUnsetValue(fill, value->getType());
      }
    }
  }
}

void FollowUnsetBits(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (IsTreeCode(function)) {
      UseChecker(function).Run();
    }
  }
  if (llvm::Function* source = module.getFunction(kUnsetFunction)) {
    for (llvm::User* call : llvm::make_early_inc_range(source->users())) {
      call->replaceAllUsesWith(llvm::Constant::getNullValue(call->getType()));
      llvm::cast<Instruction>(call)->eraseFromParent();
    }
  }
}

}  // namespace cq::kernel
