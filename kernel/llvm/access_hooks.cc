#include "kernel/llvm/access_hooks.h"

#include <set>
#include <string>
#include <vector>

#include "kernel/guest/traps.h"
#include "kernel/llvm/count_marks.h"
#include "kernel/llvm/hook_calls.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/CaptureTracking.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

namespace cq::kernel {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;
using llvm::Value;

// The store of `*pointer += delta`, if that is all that `load` is for.
llvm::StoreInst* StoreOfUpdate(llvm::LoadInst& load) {
  auto* sum = load.hasOneUse()
                  ? dyn_cast<llvm::BinaryOperator>(load.user_back())
                  : nullptr;
  auto* store =
      sum != nullptr && sum->hasOneUse() && sum->getOpcode() == Instruction::Add
          ? dyn_cast<llvm::StoreInst>(sum->user_back())
          : nullptr;
  if (store == nullptr || !load.getType()->isIntegerTy() ||
      store->getPointerOperand() != load.getPointerOperand() ||
      store->isVolatile() != load.isVolatile()) {
    return nullptr;
  }
  const Instruction* next = load.getNextNode();
  while (next != nullptr && !next->mayReadOrWriteMemory()) {
    next = next->getNextNode();
  }
  return next == store ? store : nullptr;
}

class FunctionHooker {
 public:
  FunctionHooker(llvm::Function& function, const FlowNodes& nodes)
      : function_(function),
        nodes_(nodes),
        module_(*function.getParent()),
        builder_(function.getContext()),
        in_tree_(function.hasFnAttribute(llvm::Attribute::SanitizeThread)) {}

  void Run() {
    if (function_.isDeclaration()) {
      return;
    }
    std::vector<Instruction*> instructions;
    for (Instruction& instruction : llvm::instructions(function_)) {
      instructions.push_back(&instruction);
      // This comes first, since a hook would itself count as an escape.
      if (auto* variable = dyn_cast<llvm::AllocaInst>(&instruction);
          variable != nullptr) {
        (llvm::PointerMayBeCaptured(variable, true, true) ? escaping_
                                                          : private_)
            .push_back(variable);
      }
    }
    std::erase_if(instructions, [&](Instruction* instruction) {
      const Value* pointer = llvm::getLoadStorePointerOperand(instruction);
      // The checker has to know which of a variable's bits are set.
      return pointer != nullptr && IsPrivate(pointer) &&
             !(IsPrivateVariable(pointer) &&
               (in_tree_ || isa<llvm::StoreInst>(instruction)));
    });
    for (Instruction* instruction : instructions) {
      if (!replaced_.contains(instruction)) {
        builder_.SetInsertPoint(instruction);
        node_ = nodes_.lookup(instruction);
        Hook(*instruction);
      }
    }
    if (in_tree_) {
      HookLoops();
    }
    for (Instruction* instruction : replaced_) {
      instruction->dropAllReferences();
    }
    for (Instruction* instruction : replaced_) {
      instruction->eraseFromParent();
    }
  }

 private:
  // Whether the memory is constant, or no other thread can reach it.
  bool IsPrivate(const Value* pointer) const {
    const Value* object = llvm::getUnderlyingObject(pointer);
    if (const auto* global = dyn_cast<llvm::GlobalVariable>(object)) {
      return global->getSection() == ".cq_marks" ||
             (global->isConstant() && !global->isDeclaration() && !in_tree_);
    }
    return IsPrivateVariable(pointer);
  }

  bool IsPrivateVariable(const Value* pointer) const {
    return llvm::is_contained(private_, llvm::getUnderlyingObject(pointer));
  }

  // LevelOf() for a load or a store.
  int LevelOfWord(const Value* pointer, bool is_marked) const {
    return in_tree_ && IsPrivateVariable(pointer) ? CQ_AT_NONE
                                                  : LevelOf(pointer, is_marked);
  }

  void Hook(Instruction& instruction) {
    if (auto* load = dyn_cast<llvm::LoadInst>(&instruction)) {
      HookLoad(*load);
    } else if (auto* store = dyn_cast<llvm::StoreInst>(&instruction)) {
      HookStore(*store);
    } else if (auto* update = dyn_cast<llvm::AtomicRMWInst>(&instruction)) {
      HookAtomic(update->getPointerOperand(), update->getType());
    } else if (auto* swap = dyn_cast<llvm::AtomicCmpXchgInst>(&instruction)) {
      HookAtomic(swap->getPointerOperand(),
                 swap->getNewValOperand()->getType());
    } else if (auto* copy = dyn_cast<llvm::MemIntrinsic>(&instruction)) {
      HookCopy(*copy);
    } else if (auto* call = dyn_cast<llvm::CallBase>(&instruction)) {
      HookCall(*call);
    } else if (isa<llvm::ReturnInst>(instruction)) {
      HookReturn();
    }
  }

  // The lowest switch_at at which the access is a scheduling point. An access
  // through a segment register is never one.
  int LevelOf(const Value* pointer, bool is_marked) const {
    if (!in_tree_ || pointer->getType()->getPointerAddressSpace() != 0) {
      return CQ_AT_UNCHECKED;
    }
    return is_marked ? CQ_AT_ATOMICS : CQ_AT_ACCESSES;
  }

  static bool FitsWord(const llvm::Type* type) {
    return type->isPointerTy() ||
           (type->isIntegerTy() && type->getIntegerBitWidth() <= 64);
  }

  void HookLoad(llvm::LoadInst& load) {
    Value* pointer = load.getPointerOperand();
    const auto* global =
        dyn_cast<llvm::GlobalVariable>(pointer->stripInBoundsOffsets());
    const int level =
        global != nullptr && global->isConstant()
            ? CQ_AT_UNCHECKED
            : LevelOfWord(pointer, load.isVolatile() || load.isAtomic());
    Value* bytes = BytesOf(load.getType());
    if (level == CQ_AT_UNCHECKED || !FitsWord(load.getType())) {
      const bool is_harness = !in_tree_ && !StandsInForKernel();
      Announce(
          pointer, bytes,
          CQ_READS | CountEffectOf(load) | (is_harness ? CQ_IN_HARNESS : 0),
          level);
    } else if (llvm::StoreInst* store = StoreOfUpdate(load)) {
      // This keeps a counter's value out of the caller's registers, which are
      // part of the state.
      auto* sum = llvm::cast<Instruction>(store->getValueOperand());
      builder_.SetInsertPoint(store);
      node_ = nodes_.lookup(store);
      Call("cq_add",
           {pointer, bytes, sum->getOperand(sum->getOperand(0) == &load),
            LevelAndNode(level)});
      replaced_.insert({&load, sum, store});
    } else {
      Value* word =
          Call("cq_trap", {Number(CQ_TRAP_LOAD), pointer, bytes,
                           Number(CountEffectOf(load)), LevelAndNode(level)});
      load.replaceAllUsesWith(
          load.getType()->isPointerTy()
              ? builder_.CreateIntToPtr(word, load.getType())
              : builder_.CreateTrunc(word, load.getType()));
      replaced_.insert(&load);
    }
  }

  void HookStore(llvm::StoreInst& store) {
    Value* pointer = store.getPointerOperand();
    Value* value = store.getValueOperand();
    const int level =
        LevelOfWord(pointer, store.isVolatile() || store.isAtomic());
    Value* bytes = BytesOf(value->getType());
    if (level == CQ_AT_UNCHECKED || !FitsWord(value->getType())) {
      Announce(pointer, bytes, CQ_WRITES | EffectsOfStore(pointer), level);
    } else {
      Call("cq_store", {Number(CQ_TRAP_STORE), pointer, bytes, value,
                        LevelAndNode(level), Number(0)});
      replaced_.insert(&store);
    }
  }

  void HookAtomic(Value* pointer, llvm::Type* type) {
    Announce(pointer, BytesOf(type), CQ_READS | CQ_WRITES,
             LevelOf(pointer, /*is_marked=*/true));
  }

  // The flags of a store to `pointer`, other than CQ_WRITES.
  int EffectsOfStore(const Value* pointer) const {
    return in_tree_                     ? 0
           : IsPrivateVariable(pointer) ? CQ_PRIVATE
           : StandsInForKernel()        ? 0
                                        : CQ_IN_HARNESS;
  }

  // Whether this is a primitive, a subsystem or the simulated device. Such code
  // tells the checker about its own ordering.
  bool StandsInForKernel() const {
    const llvm::DISubprogram* info = function_.getSubprogram();
    return info == nullptr ||
           info->getUnit()->getFilename().ends_with("guest/primitives/all.c") ||
           info->getFilename().contains("kernel/guest/device/") ||
           info->getFilename().contains("kernel/guest/subsystems/");
  }

  void HookCopy(llvm::MemIntrinsic& copy) {
    Value* target = copy.getRawDest();
    auto* transfer = dyn_cast<llvm::MemTransferInst>(&copy);
    if (in_tree_) {
      const llvm::IRBuilderBase::InsertPointGuard guard(builder_);
      builder_.SetInsertPoint(copy.getNextNode());
      builder_.SetCurrentDebugLocation(copy.getDebugLoc());
      Call("cq_wrote", {Number(CQ_WROTE_BYTES), Number(node_)});
    }
    Announce(target, copy.getLength(),
             CQ_WRITES | EffectsOfStore(target) |
                 (transfer != nullptr ? CQ_COPIES : 0),
             LevelOf(target, /*is_marked=*/false));
    if (transfer == nullptr) {
      return;
    }
    Value* source = transfer->getRawSource();
    Announce(source, copy.getLength(), CQ_READS,
             std::max(LevelOf(source, /*is_marked=*/false), CQ_AT_NONE));
    // The compiler may go on to call memmove(), and the masks of an overlap
    // must move only once.
    if (isa<llvm::MemMoveInst>(copy)) {
      Call("memmove", {target, source, copy.getLength()});
      replaced_.insert(&copy);
    } else {
      Call("cq_trap", {Number(CQ_TRAP_COPIES_UNSET), target, copy.getLength(),
                       source, Number(0)});
    }
  }

  void HookCall(llvm::CallBase& call) {
    if (const auto* code = dyn_cast<llvm::InlineAsm>(call.getCalledOperand())) {
      HookAssembly(call, *code);
      return;
    }
    for (unsigned i = 0; i < call.arg_size(); ++i) {
      if (call.isByValArgument(i)) {
        Announce(call.getArgOperand(i), BytesOf(call.getParamByValType(i)),
                 CQ_READS, CQ_AT_UNCHECKED);
      }
    }
  }

  void HookReturn() {
    for (llvm::AllocaInst* variable : escaping_) {
      if (variable->isStaticAlloca()) {
        Announce(variable, BytesOf(variable->getAllocatedType()), CQ_FREES,
                 CQ_AT_UNCHECKED);
      }
    }
    // No unset bit may stay behind on the stack.
    for (llvm::AllocaInst* variable : private_) {
      if (variable->isStaticAlloca()) {
        Announce(variable, BytesOf(variable->getAllocatedType()),
                 CQ_FREES | CQ_PRIVATE, CQ_AT_UNCHECKED);
      }
    }
    for (llvm::Argument& argument : function_.args()) {
      if (argument.hasByValAttr()) {
        Announce(&argument, BytesOf(argument.getParamByValType()),
                 CQ_FREES | CQ_PRIVATE, CQ_AT_UNCHECKED);
      }
    }
  }

  // A loop may touch no memory, and must still let other threads run.
  void HookLoops() {
    llvm::SmallVector<
        std::pair<const llvm::BasicBlock*, const llvm::BasicBlock*>>
        edges;
    llvm::FindFunctionBackedges(function_, edges);
    for (llvm::BasicBlock& block : function_) {
      if (llvm::is_contained(llvm::make_second_range(edges), &block)) {
        builder_.SetInsertPoint(&*block.getFirstInsertionPt());
        Call("cq_loop", {});
      }
    }
  }

  struct MemoryOperand {
    Value* pointer;
    llvm::Type* type;
    int effects;
  };

  struct Operands {
    std::vector<MemoryOperand> memory;
    Value* number = nullptr;  // The first integer.
    bool has_bare_pointer = false;
    bool clobbers_memory = false;
    bool has_result = false;
  };

  static Operands OperandsOf(llvm::CallBase& call,
                             const llvm::InlineAsm& code) {
    Operands found{.has_result = !call.use_empty() || call.isTerminator()};
    unsigned index = 0;
    for (const llvm::InlineAsm::ConstraintInfo& info :
         code.ParseConstraints()) {
      found.clobbers_memory |= llvm::is_contained(info.Codes, "{memory}");
      if (!info.hasArg()) {
        continue;
      }
      Value* operand = call.getArgOperand(index);
      llvm::Type* type = call.getParamElementType(index++);
      if (info.isIndirect) {
        auto same = llvm::find_if(found.memory, [&](const MemoryOperand& old) {
          return old.pointer == operand;
        });
        (same != found.memory.end()
             ? *same
             : found.memory.emplace_back(MemoryOperand{operand, type, 0}))
            .effects |=
            info.Type == llvm::InlineAsm::isOutput ? CQ_WRITES : CQ_READS;
      } else if (operand->getType()->isPointerTy()) {
        found.has_bare_pointer |= !llvm::is_contained(info.Codes, "i");
      } else if (found.number == nullptr && operand->getType()->isIntegerTy()) {
        found.number = operand;
      }
    }
    return found;
  }

  void HookAssembly(llvm::CallBase& call, const llvm::InlineAsm& code) {
    const llvm::StringRef text = llvm::StringRef(code.getAsmString()).trim();
    const auto has = [&](const char* instruction) {
      return HasInstruction(text, instruction);
    };
    if (text.empty() || has("prefetch")) {
      return;
    }
    Operands operands = OperandsOf(call, code);
    // A pointer may be only a value, as it is to xchg(). A string instruction
    // or a call can reach anything through one.
    if (has("(rep|call|movs[bwlq][[:space:];]|stos)") &&
        operands.clobbers_memory && operands.has_bare_pointer) {
      Announce(Number(0), Number(0), CQ_ANYTHING, CQ_AT_UNCHECKED);
    }
    const bool tests_bit = has("bt[src]?[wlq]?[[:space:]]");
    // readl() and writel(). Atomics have a scheduling point of their own.
    const bool is_mmio = text.starts_with("mov") && !text.contains("%gs");
    // An `and`, `or` or `xchg` whose result is unused may be initialising the
    // memory, so it is not a use of it.
    const bool uses_memory =
        in_tree_ && !is_mmio &&
        (operands.has_result || has("(inc|dec|x?add|sub|cmpxchg)"));
    for (MemoryOperand& operand : operands.memory) {
      if (uses_memory && (operand.effects & CQ_READS) != 0) {
        HookUse(operand, tests_bit ? operands.number : nullptr);
      }
      if (tests_bit && operands.number != nullptr) {
        operand.pointer =
            builder_.CreateGEP(builder_.getInt64Ty(), operand.pointer,
                               builder_.CreateAShr(operands.number, 6));
        operand.type = builder_.getInt64Ty();
      }
      if (operand.effects == (CQ_READS | CQ_WRITES) && !operands.has_result &&
          operands.memory.size() == 1) {
        operand.effects |= CQ_UPDATES;
      } else if (operands.clobbers_memory) {
        operand.effects |= CQ_WRITES;
      }
      // Of a refcount_t's instructions, only the locked ones change the count.
      if (has("lock")) {
        operand.effects |= CountEffectOf(call);
      }
      Announce(operand.pointer, BytesOf(operand.type), operand.effects,
               is_mmio ? LevelOf(operand.pointer, /*is_marked=*/false)
                       : CQ_AT_UNCHECKED);
    }
  }

  void HookUse(const MemoryOperand& operand, Value* bit) {
    Value* pointer = bit != nullptr ? builder_.CreateGEP(
                                          builder_.getInt8Ty(), operand.pointer,
                                          builder_.CreateAShr(bit, 3))
                                    : operand.pointer;
    Call("cq_trap", {Number(CQ_TRAP_USES_MEMORY), pointer,
                     bit != nullptr ? Number(1) : BytesOf(operand.type),
                     Number(0), Number(0)});
  }

  // Locks report their own operations, which tell more than their accesses do.
  bool IsInLocks() const {
    const llvm::DILocation* place = builder_.getCurrentDebugLocation().get();
    return place != nullptr &&
           place->getFilename().ends_with("guest/primitives/locks.c");
  }

  void Announce(Value* pointer, Value* bytes, int effects, int level) {
    if (level == CQ_AT_UNCHECKED) {
      Call("cq_track",
           {pointer, bytes, Number(effects | (IsInLocks() ? CQ_IN_LOCK : 0))});
    } else {
      Call("cq_trap", {Number(CQ_TRAP_ACCESS), pointer, bytes, Number(effects),
                       LevelAndNode(level)});
    }
  }

  Value* Call(const char* name, std::vector<Value*> arguments) {
    return CallHook(builder_, name, std::move(arguments));
  }

  // Of the instruction that is being hooked.
  Value* LevelAndNode(int level) {
    return Number(uint64_t{node_} << 32 | level);
  }

  Value* Number(uint64_t value) { return builder_.getInt64(value); }

  Value* BytesOf(llvm::Type* type) {
    return Number(module_.getDataLayout().getTypeStoreSize(type));
  }

  llvm::Function& function_;
  const FlowNodes& nodes_;
  llvm::Module& module_;
  llvm::IRBuilder<> builder_;
  // The tree's files are compiled as for KCSAN, whose own hooks are off.
  const bool in_tree_;
  std::vector<llvm::AllocaInst*> escaping_;
  std::vector<llvm::AllocaInst*> private_;
  std::set<Instruction*> replaced_;
  uint32_t node_ = 0;
};

}  // namespace

void HookAccesses(llvm::Module& module, const FlowNodes& nodes) {
  for (llvm::Function& function : module) {
    FunctionHooker(function, nodes).Run();
  }
}

}  // namespace cq::kernel
