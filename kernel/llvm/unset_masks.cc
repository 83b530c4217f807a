#include "kernel/llvm/unset_masks.h"

#include <utility>
#include <vector>

#include "kernel/guest/traps.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Module.h"

namespace cq::kernel {
namespace {

using llvm::dyn_cast;
using llvm::Instruction;
using llvm::isa;
using llvm::Value;

bool IsLoadTrap(const Instruction& instruction) {
  const auto* trap =
      IsCallOf(&instruction, "cq_trap")
          ? dyn_cast<llvm::ConstantInt>(instruction.getOperand(0))
          : nullptr;
  return trap != nullptr && trap->equalsInt(CQ_TRAP_LOAD);
}

bool IsDecision(const Instruction& instruction) {
  return isa<llvm::ICmpInst, llvm::MinMaxIntrinsic>(instruction) ||
         (isa<llvm::TruncInst>(instruction) &&
          instruction.getType()->isIntegerTy(1));
}

// Whether the instruction's result depends only on its operands.
bool PassesBitsOn(const Instruction& instruction) {
  if (isa<llvm::WithOverflowInst>(instruction)) {
    return true;
  }
  if (!instruction.getType()->isIntOrPtrTy()) {
    return false;
  }
  return isa<llvm::IntrinsicInst>(instruction)
             ? !instruction.mayReadOrWriteMemory()
             : isa<llvm::BinaryOperator, llvm::CastInst, llvm::ICmpInst,
                   llvm::SelectInst, llvm::PHINode, llvm::GetElementPtrInst,
                   llvm::FreezeInst, llvm::ExtractValueInst>(instruction);
}

}  // namespace

bool IsCallOf(const Value* value, llvm::StringRef function) {
  const auto* call = dyn_cast<llvm::CallInst>(value);
  return call != nullptr && call->getCalledFunction() != nullptr &&
         call->getCalledFunction()->getName() == function;
}

UnsetMasks::UnsetMasks(llvm::Function& function) : function_(function) {
  for (Instruction& instruction : llvm::instructions(function)) {
    if (IsLoadTrap(instruction) || IsCallOf(&instruction, kUnsetFunction)) {
      Spread(instruction);
    }
  }
}

UnsetMasks::UnsetMasks(llvm::Function& function, UnsetMasks& all)
    : function_(function), all_(&all) {
  for (Instruction& instruction : llvm::instructions(function)) {
    if (IsDecision(instruction) && all.suspects_.contains(&instruction)) {
      Spread(instruction);
    }
  }
}

void UnsetMasks::Spread(Instruction& source) {
  for (std::vector<Instruction*> rest = {&source}; !rest.empty();) {
    Instruction* next = rest.back();
    rest.pop_back();
    if (!suspects_.insert(next).second) {
      continue;
    }
    for (llvm::User* user : next->users()) {
      if (PassesBitsOn(*llvm::cast<Instruction>(user))) {
        rest.push_back(llvm::cast<Instruction>(user));
      }
    }
  }
}

llvm::Type* UnsetMasks::TypeOfMask(const Value* value) const {
  return value->getType()->isIntegerTy()
             ? value->getType()
             : llvm::Type::getInt64Ty(function_.getContext());
}

Value* UnsetMasks::Find(Value* value) {
  Value* mask = Of(value);
  const auto* constant = dyn_cast<llvm::Constant>(mask);
  return constant != nullptr && constant->isNullValue() ? nullptr : mask;
}

Value* UnsetMasks::Of(Value* value) {
  if (!suspects_.contains(value)) {
    return llvm::Constant::getNullValue(TypeOfMask(value));
  }
  if (Value* known = masks_.lookup(value)) {
    return known;
  }
  auto& result = llvm::cast<Instruction>(*value);
  if (auto* phi = dyn_cast<llvm::PHINode>(value)) {
    return OfPhi(*phi);
  }
  if (all_ != nullptr && IsDecision(result)) {
    return all_->Of(value);
  }
  Builder builder(
      function_.getContext(),
      llvm::InstSimplifyFolder(function_.getParent()->getDataLayout()));
  builder.SetInsertPoint(result.getNextNode());
  builder.SetCurrentDebugLocation(result.getDebugLoc());
  Value* mask = Compute(result, builder);
  masks_[value] = mask;
  return mask;
}

Value* UnsetMasks::OfPhi(llvm::PHINode& phi) {
  llvm::PHINode* mask =
      llvm::IRBuilder<>(&phi).CreatePHI(TypeOfMask(&phi), phi.getNumOperands());
  masks_[&phi] = mask;
  // Until its values are known, the simplifier must learn nothing from it.
  llvm::IRBuilder<> entry(&*function_.getEntryBlock().getFirstInsertionPt());
  Value* unknown = entry.CreateFreeze(llvm::PoisonValue::get(mask->getType()));
  for (llvm::BasicBlock* block : phi.blocks()) {
    mask->addIncoming(unknown, block);
  }
  std::vector<Value*> incoming;
  for (Value* value : phi.incoming_values()) {
    incoming.push_back(Of(value));
  }
  for (unsigned i = 0; i < incoming.size(); ++i) {
    mask->setIncomingValue(i, incoming[i]);
  }
  return mask;
}

Value* UnsetMasks::Compute(Instruction& result, Builder& builder) {
  llvm::Type* type = TypeOfMask(&result);
  if (auto* call = dyn_cast<llvm::CallInst>(&result)) {
    return OfCall(*call, builder);
  }
  if (auto* arithmetic = dyn_cast<llvm::BinaryOperator>(&result)) {
    return OfArithmetic(*arithmetic, builder);
  }
  if (auto* test = dyn_cast<llvm::ICmpInst>(&result)) {
    return OfComparison(*test, builder);
  }
  if (auto* select = dyn_cast<llvm::SelectInst>(&result)) {
    return OfSelect(*select, builder);
  }
  if (isa<llvm::CastInst, llvm::FreezeInst>(result)) {
    return builder.CreateIntCast(Of(result.getOperand(0)), type,
                                 isa<llvm::SExtInst>(result));
  }
  if (auto* address = dyn_cast<llvm::GetElementPtrInst>(&result);
      address != nullptr && address->hasAllConstantIndices()) {
    return Of(address->getPointerOperand());
  }
  return OfAny(result, type, builder);
}

Value* UnsetMasks::OfCall(llvm::CallInst& call, Builder& builder) {
  llvm::Type* type = TypeOfMask(&call);
  const llvm::Intrinsic::ID kind = call.getIntrinsicID();
  switch (kind) {
    case llvm::Intrinsic::not_intrinsic:
      if (!IsLoadTrap(call)) {
        return llvm::Constant::getAllOnesValue(type);
      }
      return builder.CreateLoad(
          type, builder.CreateIntToPtr(builder.getInt64(CQ_LOADED_UNSET),
                                       builder.getPtrTy()));
    case llvm::Intrinsic::bswap:
    case llvm::Intrinsic::bitreverse:
      return builder.CreateUnaryIntrinsic(kind, Of(call.getOperand(0)));
    case llvm::Intrinsic::fshl:
    case llvm::Intrinsic::fshr:
      return builder.CreateIntrinsic(
          type, kind,
          {Of(call.getOperand(0)), Of(call.getOperand(1)), call.getOperand(2)});
    default:
      return OfAny(call, type, builder);
  }
}

Value* UnsetMasks::OfArithmetic(llvm::BinaryOperator& result,
                                Builder& builder) {
  Value* left = result.getOperand(0);
  Value* right = result.getOperand(1);
  Value* left_mask = Of(left);
  Value* right_mask = Of(right);
  if (result.isShift()) {
    return builder.CreateOr(
        builder.CreateBinOp(result.getOpcode(), left_mask, right),
        builder.CreateSExt(builder.CreateIsNotNull(right_mask),
                           result.getType()));
  }
  if (result.isIntDivRem()) {
    return OfAny(result, result.getType(), builder);
  }
  Value* either = builder.CreateOr(left_mask, right_mask);
  if (result.getOpcode() == Instruction::Mul) {
    return builder.CreateOr(either, builder.CreateNeg(either));
  }
  if (result.getOpcode() == Instruction::Add ||
      result.getOpcode() == Instruction::Sub) {
    return builder.CreateOr(either, OfCarries(result, builder));
  }
  if (result.getOpcode() == Instruction::Or) {
    left = builder.CreateNot(left);
    right = builder.CreateNot(right);
  } else if (result.getOpcode() != Instruction::And) {
    return either;
  }
  // A bit that is set in one operand may settle the result's.
  Value* unsettled = builder.CreateAnd(builder.CreateOr(left, left_mask),
                                       builder.CreateOr(right, right_mask));
  if (Find(result.getOperand(0)) == nullptr) {
    unsettled = left;
  } else if (Find(result.getOperand(1)) == nullptr) {
    unsettled = right;
  }
  return builder.CreateAnd(either, unsettled);
}

// A carry is unset where the least and the greatest result differ.
Value* UnsetMasks::OfCarries(llvm::BinaryOperator& sum, Builder& builder) {
  const auto extremes = [&](Value* value) {
    Value* mask = Of(value);
    Value* most = builder.CreateOr(AsNumber(value, builder), mask);
    return std::pair(builder.CreateXor(most, mask), most);
  };
  const auto [left_least, left_most] = extremes(sum.getOperand(0));
  auto [right_least, right_most] = extremes(sum.getOperand(1));
  if (sum.getOpcode() == Instruction::Sub) {
    std::swap(right_least, right_most);
  }
  Value* least = builder.CreateBinOp(sum.getOpcode(), left_least, right_least);
  return builder.CreateXor(
      least, builder.CreateBinOp(sum.getOpcode(), left_most, right_most));
}

// A comparison is unset if the unset bits could change its outcome.
Value* UnsetMasks::OfComparison(llvm::ICmpInst& test, Builder& builder) {
  Value* left = AsNumber(test.getOperand(0), builder);
  Value* right = AsNumber(test.getOperand(1), builder);
  Value* left_mask = Of(test.getOperand(0));
  Value* right_mask = Of(test.getOperand(1));
  if (test.isEquality()) {
    Value* either = builder.CreateOr(left_mask, right_mask);
    Value* differences = builder.CreateAnd(builder.CreateXor(left, right),
                                           builder.CreateNot(either));
    Value* is_open = builder.CreateIsNull(differences);
    return builder.CreateAnd(builder.CreateIsNotNull(either), is_open);
  }
  const auto extremes = [&](Value* value, Value* mask) {
    if (test.isSigned()) {
      value = builder.CreateXor(value,
                                builder.getInt(llvm::APInt::getSignMask(
                                    value->getType()->getIntegerBitWidth())));
    }
    Value* most = builder.CreateOr(value, mask);
    return std::pair(builder.CreateXor(most, mask), most);
  };
  const auto [left_least, left_most] = extremes(left, left_mask);
  const auto [right_least, right_most] = extremes(right, right_mask);
  const llvm::CmpInst::Predicate order = test.getUnsignedPredicate();
  Value* at_one_end = builder.CreateICmp(order, left_least, right_most);
  return builder.CreateXor(at_one_end,
                           builder.CreateICmp(order, left_most, right_least));
}

Value* UnsetMasks::OfSelect(llvm::SelectInst& select, Builder& builder) {
  Value* yes_mask = Of(select.getTrueValue());
  Value* no_mask = Of(select.getFalseValue());
  Value* chosen =
      builder.CreateSelect(select.getCondition(), yes_mask, no_mask);
  Value* doubt = Find(select.getCondition());
  if (doubt == nullptr) {
    return chosen;
  }
  Value* yes = AsNumber(select.getTrueValue(), builder);
  Value* no = AsNumber(select.getFalseValue(), builder);
  Value* either = builder.CreateOr(yes_mask, no_mask);
  return builder.CreateSelect(
      doubt, builder.CreateOr(builder.CreateXor(yes, no), either), chosen);
}

Value* UnsetMasks::OfAny(llvm::User& operands, llvm::Type* type,
                         Builder& builder) {
  Value* any = builder.getFalse();
  for (Value* operand : operands.operands()) {
    any = builder.CreateOr(any, builder.CreateIsNotNull(Of(operand)));
  }
  return builder.CreateSExt(any, type);
}

// The optimiser may have left a value undefined where it does not matter.
Value* UnsetMasks::AsNumber(Value* value, Builder& builder) const {
  return isa<llvm::UndefValue>(value)
             ? llvm::Constant::getNullValue(TypeOfMask(value))
             : builder.CreateBitOrPointerCast(value, TypeOfMask(value));
}

}  // namespace cq::kernel
