#include "kernel/llvm/dependencies.h"

#include <string>
#include <vector>

#include "kernel/guest/traps.h"
#include "llvm/ADT/SmallPtrSet.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/Support/xxhash.h"

namespace cq::kernel {
namespace {

// Never returns 0, which means that there is no node.
uint32_t FlowNode(const std::string& name, uint32_t kind) {
  return ((llvm::xxh3_64bits(name) | 4) & ~3U) | kind;
}

// The path's last three parts, so that a copy of the tree gives the same image.
std::string ShortPath(llvm::StringRef path) {
  size_t start = path.size();
  for (int parts = 0; parts < 3 && start != path.npos; ++parts) {
    start = path.rfind('/', start);
  }
  return path.substr(start + 1).str();
}

uint32_t ParameterNode(const std::string& callee, unsigned index) {
  return FlowNode(callee + " " + std::to_string(index), CQ_NODE_PARAMETER);
}

uint32_t ResultNode(const std::string& callee) {
  return FlowNode(callee, CQ_NODE_RESULT);
}

std::string LinkedName(const llvm::Function& function) {
  return function.hasLocalLinkage()
             ? ShortPath(function.getParent()->getSourceFileName()) + " " +
                   function.getName().str()
             : function.getName().str();
}

// A pointer may lead to any function of its type whose address is taken.
std::string NameOfType(const llvm::FunctionType& type) {
  std::string name;
  llvm::raw_string_ostream(name) << type;
  return name;
}

bool HasFlowNode(const llvm::Instruction& instruction) {
  return llvm::isa<llvm::LoadInst, llvm::StoreInst, llvm::MemIntrinsic,
                   llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(instruction) ||
         (llvm::isa<llvm::CallBase>(instruction) &&
          !llvm::isa<llvm::IntrinsicInst>(instruction));
}

class FlowWriter {
 public:
  void AddFunction(const llvm::Function& function) {
    const std::string name = LinkedName(function);
    if (function.hasAddressTaken()) {
      const std::string type = NameOfType(*function.getFunctionType());
      for (unsigned i = 0; i < function.arg_size(); ++i) {
        AddEdge(ParameterNode(type, i), ParameterNode(name, i));
      }
      AddEdge(ResultNode(name), ResultNode(type));
    }
    if (!function.hasFnAttribute(llvm::Attribute::SanitizeThread)) {
      return;
    }
    for (const llvm::Argument& argument : function.args()) {
      nodes[&argument] = ParameterNode(name, argument.getArgNo());
    }
    unsigned count = 0;
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      if (HasFlowNode(instruction)) {
        nodes[&instruction] = FlowNode(name + ":" + std::to_string(++count), 0);
      }
    }
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      if (HasFlowNode(instruction)) {
        AddAccessOrCall(instruction);
      } else if (llvm::isa<llvm::ReturnInst>(instruction)) {
        AddSources(instruction.operand_values(), ResultNode(name));
      }
    }
  }

  FlowNodes nodes;
  std::string edges;  // As assembly.

 private:
  // A call's result is taken to depend on all of its arguments.
  void AddAccessOrCall(const llvm::Instruction& instruction) {
    const uint32_t node = nodes[&instruction];
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    const bool is_call = call != nullptr && !call->isInlineAsm() &&
                         !llvm::isa<llvm::MemIntrinsic>(call);
    if (!is_call || !call->use_empty()) {
      AddSources(instruction.operand_values(), node);
    }
    if (!is_call) {
      return;
    }
    const llvm::Function* target = call->getCalledFunction();
    const std::string callee = target != nullptr
                                   ? LinkedName(*target)
                                   : NameOfType(*call->getFunctionType());
    for (unsigned i = 0; i < call->arg_size(); ++i) {
      AddSources(std::vector{call->getArgOperand(i)}, ParameterNode(callee, i));
    }
    if (!call->use_empty()) {
      AddEdge(ResultNode(callee), node);
    }
  }

  template <typename Values>
  void AddSources(const Values& values, uint32_t to) {
    std::vector<const llvm::Value*> open(values.begin(), values.end());
    llvm::SmallPtrSet<const llvm::Value*, 16> seen;
    while (!open.empty()) {
      const llvm::Value* value = open.back();
      open.pop_back();
      if (!llvm::isa<llvm::Instruction, llvm::Argument>(value) ||
          !seen.insert(value).second) {
        continue;
      }
      if (const uint32_t from = nodes.lookup(value)) {
        AddEdge(from, to);
      } else if (const auto* pick = llvm::dyn_cast<llvm::SelectInst>(value)) {
        open.insert(open.end(), {pick->getTrueValue(), pick->getFalseValue()});
      } else {
        llvm::append_range(open,
                           llvm::cast<llvm::User>(value)->operand_values());
      }
    }
  }

  void AddEdge(uint32_t from, uint32_t to) {
    edges += ".long " + std::to_string(from) + ", " + std::to_string(to) + "\n";
  }
};

}  // namespace

FlowNodes EmitFlows(llvm::Module& module) {
  FlowWriter writer;
  for (const llvm::Function& function : module) {
    writer.AddFunction(function);
  }
  module.appendModuleInlineAsm(".pushsection .cq_flows, \"\", @progbits\n" +
                               writer.edges + ".popsection");
  return std::move(writer.nodes);
}

}  // namespace cq::kernel
