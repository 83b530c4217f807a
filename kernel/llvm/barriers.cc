#include "kernel/llvm/barriers.h"

#include <optional>
#include <string>
#include <vector>

#include "kernel/guest/traps.h"
#include "kernel/llvm/hook_calls.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"

namespace cq::kernel {
namespace {

constexpr char kOrdersAttribute[] = "cq-orders";

std::vector<llvm::CallInst*> AssemblyIn(llvm::Function& function) {
  std::vector<llvm::CallInst*> calls;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && call->isInlineAsm()) {
      calls.push_back(call);
    }
  }
  return calls;
}

llvm::StringRef TextOf(const llvm::CallInst& call) {
  return llvm::cast<llvm::InlineAsm>(call.getCalledOperand())->getAsmString();
}

std::optional<int> NumberAfter(const char* mark, llvm::StringRef text) {
  return text.consume_front(mark) ? std::optional(text.front() - '0')
                                  : std::nullopt;
}

bool IsAtomicUpdate(const llvm::CallInst& call) {
  return HasInstruction(TextOf(call), "(lock|xchg)");
}

// The name of the atomic or bit operation that the source called, if any.
llvm::StringRef OperationName(const llvm::CallInst& call) {
  llvm::StringRef name;
  for (const llvm::DILocation* place = call.getDebugLoc().get();
       place != nullptr; place = place->getInlinedAt()) {
    const llvm::DISubprogram* function = place->getScope()->getSubprogram();
    if (function->getFilename().contains("include/linux/atomic/") ||
        function->getFilename().contains("/bitops/instrumented-")) {
      name = function->getName();
    }
  }
  return name;
}

// The rules are those of Documentation/atomic_t.txt and atomic_bitops.txt.
int OrdersOf(const llvm::CallInst& call) {
  if (call.hasFnAttr(kOrdersAttribute)) {
    return call.getFnAttr(kOrdersAttribute).getValueAsString().front() - '0';
  }
  const llvm::StringRef name = OperationName(call);
  if (name.ends_with("_acquire") || name.ends_with("_lock")) {
    return CQ_ORDERS_LOADS;
  }
  if (name.ends_with("_release") || name.contains("_unlock")) {
    return CQ_ORDERS_STORES;
  }
  return IsAtomicUpdate(call) && !call.getType()->isVoidTy() &&
                 !name.ends_with("_relaxed")
             ? CQ_ORDERS_ALL
             : 0;
}

// A delayed store records only the bits that it changed, so only an operation
// on a single bit can be delayed.
bool ChangesOneBit(const llvm::CallInst& call) {
  return HasInstruction(TextOf(call), "(orb|andb|bt[sr])") ||
         (HasInstruction(TextOf(call), "(or|and)") &&
          llvm::any_of(call.args(), [](const llvm::Value* operand) {
            const auto* mask = llvm::dyn_cast<llvm::ConstantInt>(operand);
            return mask != nullptr && (mask->getValue().isPowerOf2() ||
                                       (~mask->getValue()).isPowerOf2());
          }));
}

int HowItWrites(const llvm::CallInst& call) {
  if (!call.getType()->isVoidTy()) {
    return CQ_WROTE_AT_ONCE;
  }
  return HasInstruction(TextOf(call), "(inc|dec|add|sub)") ? CQ_WROTE_SUM
         : ChangesOneBit(call)                             ? CQ_WROTE_BITS
                                                           : CQ_WROTE_AT_ONCE;
}

// Whether a compare-and-swap succeeded, or null for any other instruction. One
// form has a flag as its first result. The other returns the value that it
// found, in the register that held the expected one.
llvm::Value* SuccessOf(llvm::CallInst& call, llvm::IRBuilder<>& builder) {
  if (!HasInstruction(TextOf(call), "cmpxchg[bwlq][[:space:]]")) {
    return nullptr;
  }
  if (call.getType()->isStructTy()) {
    return builder.CreateIsNotNull(builder.CreateExtractValue(&call, 0));
  }
  unsigned index = 0;
  for (const llvm::InlineAsm::ConstraintInfo& info :
       llvm::cast<llvm::InlineAsm>(call.getCalledOperand())
           ->ParseConstraints()) {
    if (llvm::is_contained(info.Codes, "0") &&
        call.getArgOperand(index)->getType() == call.getType()) {
      return builder.CreateICmpEQ(&call, call.getArgOperand(index));
    }
    index += info.hasArg() ? 1 : 0;
  }
  return nullptr;
}

void HookOrderOfAssembly(llvm::CallInst& call, uint32_t node) {
  llvm::IRBuilder<> builder(&call);
  const auto barrier = [&](llvm::Value* orders) {
    CallHook(builder, "cq_barrier", {orders});
  };
  if (const std::optional<int> orders =
          NumberAfter("# cq_barrier ", TextOf(call))) {
    barrier(builder.getInt64(*orders));
    call.eraseFromParent();
    return;
  }
  // cpu_relax(). A thread that spins must not keep a store to itself.
  const int orders = HasInstruction(TextOf(call), "(pause|rep;? nop)")
                         ? CQ_ORDERS_STORES
                         : OrdersOf(call);
  if ((orders & CQ_ORDERS_STORES) != 0) {
    barrier(builder.getInt64(CQ_ORDERS_STORES));
  }
  builder.SetInsertPoint(call.getNextNode());
  builder.SetCurrentDebugLocation(call.getDebugLoc());
  if (node != 0 &&
      (IsAtomicUpdate(call) || HasInstruction(TextOf(call), "bt[sr]"))) {
    CallHook(builder, "cq_wrote",
             {builder.getInt64(HowItWrites(call)), builder.getInt64(node)});
  }
  if ((orders & CQ_ORDERS_LOADS) != 0) {
    llvm::Value* loads = builder.getInt64(CQ_ORDERS_LOADS);
    llvm::Value* success = SuccessOf(call, builder);
    barrier(success != nullptr
                ? builder.CreateSelect(success, loads, builder.getInt64(0))
                : loads);
  }
}

// x86 uses `bt` when the bit's number is not constant. Only a plain load can be
// given an old value, so the constant form is used instead.
void TestBitsByLoads(llvm::Module& module) {
  llvm::Function* assembly = module.getFunction("variable_test_bit");
  llvm::Function* load = module.getFunction("constant_test_bit");
  if (assembly != nullptr && load != nullptr) {
    assembly->replaceUsesWithIf(load, [](const llvm::Use& use) {
      const auto* call = llvm::dyn_cast<llvm::CallInst>(use.getUser());
      return call != nullptr &&
             call->getFunction()->getName() == "arch_test_bit";
    });
  }
}

// A read of a device's register never gives an old value.
void HookReadsOfRegisters(llvm::Module& module, const FlowNodes& nodes) {
  llvm::Function* read = module.getFunction("cq_read_register");
  if (read == nullptr) {
    return;
  }
  for (llvm::User* user : read->users()) {
    if (const uint32_t node = nodes.lookup(user)) {
      auto* call = llvm::cast<llvm::Instruction>(user);
      llvm::IRBuilder<> builder(call->getNextNode());
      builder.SetCurrentDebugLocation(call->getDebugLoc());
      CallHook(builder, "cq_wrote",
               {builder.getInt64(CQ_WROTE_AT_ONCE), builder.getInt64(node)});
    }
  }
}

}  // namespace

void MarkAtomics(llvm::Module& module) {
  TestBitsByLoads(module);
  for (llvm::Function& function : module) {
    llvm::CallInst* latest = nullptr;
    for (llvm::CallInst* call : AssemblyIn(function)) {
      const std::optional<int> orders =
          NumberAfter("# cq_atomic ", TextOf(*call));
      if (!orders) {
        latest = IsAtomicUpdate(*call) ? call : latest;
        continue;
      }
      if (latest != nullptr) {
        latest->addFnAttr(llvm::Attribute::get(
            module.getContext(), kOrdersAttribute, std::to_string(*orders)));
      }
      call->eraseFromParent();
    }
  }
}

void HookBarriers(llvm::Module& module, const FlowNodes& nodes) {
  HookReadsOfRegisters(module, nodes);
  for (llvm::Function& function : module) {
    for (llvm::CallInst* call : AssemblyIn(function)) {
      HookOrderOfAssembly(*call, nodes.lookup(call));
    }
  }
}

}  // namespace cq::kernel
