#include "kernel/llvm/line_marks.h"

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "kernel/llvm/coverage_marks.h"
#include "llvm/Analysis/ValueTracking.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/DebugProgramInstruction.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Support/JSON.h"
#include "llvm/Support/Path.h"

namespace cq::kernel {
namespace {

// The tag of the struct whose member the instruction addresses, if any.
llvm::StringRef StructPickedBy(const llvm::Instruction& instruction) {
  const llvm::Type* type = nullptr;
  if (const auto* step =
          llvm::dyn_cast<llvm::GetElementPtrInst>(&instruction)) {
    type = step->getSourceElementType();
  } else if (const llvm::Value* pointer =
                 llvm::getLoadStorePointerOperand(&instruction)) {
    // The address of a variable's member is a constant.
    const auto* global = llvm::dyn_cast<llvm::GlobalVariable>(
        llvm::getUnderlyingObject(pointer));
    type = global != nullptr ? global->getValueType() : nullptr;
  }
  const auto* record = llvm::dyn_cast_or_null<llvm::StructType>(type);
  return record != nullptr && record->hasName()
             ? record->getName().split('.').second.split('.').first
             : "";
}

// Marks one function.
class LineMarker {
 public:
  LineMarker(std::string file, const llvm::json::Array& probes)
      : file_(std::move(file)) {
    for (const llvm::json::Value& probe : probes) {
      wanted_.emplace(*probe.getAsString());
    }
  }

  void Mark(llvm::Function& function) {
    const llvm::DISubprogram& source = *function.getSubprogram();
    std::vector<llvm::Instruction*> instructions;
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      if (IsMarkable(instruction) &&
          instruction.getDebugLoc()->getFilename() == source.getFilename()) {
        instructions.push_back(&instruction);
      }
    }
    Once(std::to_string(source.getScopeLine()) + ",entry",
         *function.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
    // Before optimising, the instructions are in the order of the source.
    for (llvm::Instruction* instruction : instructions) {
      const std::string line =
          std::to_string(instruction->getDebugLoc().getLine());
      Once(line + ",jump", *instruction);
      if (instruction->isTerminator() &&
          instruction->getParent()->getSinglePredecessor() != nullptr) {
        OnceIfHeadHasCode(line + ",branch,", *instruction);
      }
      // A jump that the source lacks may bear the line of a statement that it
      // passes by.
      if (!instruction->isTerminator()) {
        Once(line + ",start", *instruction);
        heads_.insert(line);
        InEachBlock(line + ",struct," + StructPickedBy(*instruction).str(),
                    *instruction);
      }
      if (instruction->getOpcode() != llvm::Instruction::Unreachable) {
        InEachBlock(line + ",whole", *instruction);
      }
      if (auto* choice = llvm::dyn_cast<llvm::SwitchInst>(instruction)) {
        MarkCases(line, *choice);
      }
    }
    MarkLabels(function);
  }

 private:
  void OnceIfHeadHasCode(const std::string& start,
                         llvm::Instruction& instruction) {
    for (auto probe = wanted_.lower_bound(start);
         probe != wanted_.end() && probe->starts_with(start); ++probe) {
      if (heads_.contains(probe->substr(start.size()))) {
        Once(*probe, instruction);
      }
    }
  }

  // clang puts a label's block right after the one that falls into it.
  void MarkLabels(llvm::Function& function) {
    for (llvm::Instruction& instruction : llvm::instructions(function)) {
      llvm::BasicBlock* above = instruction.getParent()->getPrevNode();
      for (llvm::DbgRecord& record : instruction.getDbgRecordRange()) {
        const auto* label = llvm::dyn_cast<llvm::DbgLabelRecord>(&record);
        if (label != nullptr && above != nullptr &&
            above->getSingleSuccessor() == instruction.getParent()) {
          OnceIfHeadHasCode(
              std::to_string(label->getLabel()->getLine()) + ",fall,",
              *above->getTerminator());
        }
      }
    }
  }

  void Once(const std::string& probe, llvm::Instruction& instruction) {
    if (!blocks_.contains(probe)) {
      InEachBlock(probe, instruction);
    }
  }

  void InEachBlock(const std::string& probe, llvm::Instruction& instruction) {
    if (wanted_.contains(probe) &&
        blocks_[probe].insert(instruction.getParent()).second) {
      MarkBefore(instruction, "cq_line:" + file_ + ":" + probe + ":" +
                                  std::to_string(blocks_[probe].size()));
    }
  }

  // Cases share blocks, so each gets one of its own.
  void MarkCases(const std::string& line, llvm::SwitchInst& choice) {
    const unsigned count = choice.getNumCases();
    for (unsigned number = 0; number <= count; ++number) {
      const std::string probe = line + ",case," + std::to_string(number) + "," +
                                std::to_string(count);
      const unsigned successor = number == count ? 0 : number + 1;
      llvm::BasicBlock* target = choice.getSuccessor(successor);
      if (wanted_.contains(probe) && target->phis().empty()) {
        auto* edge = llvm::BasicBlock::Create(choice.getContext(), "",
                                              choice.getFunction(), target);
        choice.setSuccessor(successor, edge);
        Once(probe, *llvm::BranchInst::Create(target, edge));
      }
    }
  }

  const std::string file_;
  std::set<std::string> wanted_;
  std::set<std::string> heads_ = {"0"};  // The lines that have code.
  std::map<std::string, std::set<const llvm::BasicBlock*>> blocks_;
};

}  // namespace

void MarkLines(llvm::Module& module, llvm::StringRef probes) {
  const llvm::json::Value json = llvm::cantFail(llvm::json::parse(probes));
  llvm::SmallString<256> tree(*json.getAsObject()->getString("tree"));
  llvm::sys::path::remove_dots(tree, /*remove_dot_dot=*/true);
  for (llvm::Function& function : module) {
    const llvm::DISubprogram* source = function.getSubprogram();
    if (source == nullptr || function.isDeclaration()) {
      continue;
    }
    const std::string path = PathOf(*source);
    if (llvm::StringRef file = path;
        file.consume_front(tree) && file.consume_front("/")) {
      if (const llvm::json::Array* wanted =
              json.getAsObject()->getObject("files")->getArray(file)) {
        LineMarker(file.str(), *wanted).Mark(function);
      }
    }
  }
}

}  // namespace cq::kernel
