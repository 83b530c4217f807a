// The plugin with which clang compiles kernel code for the checker.

#include <memory>
#include <string>
#include <utility>

#include "kernel/llvm/access_hooks.h"
#include "kernel/llvm/barriers.h"
#include "kernel/llvm/coverage_marks.h"
#include "kernel/llvm/dependencies.h"
#include "kernel/llvm/field_names.h"
#include "kernel/llvm/line_marks.h"
#include "kernel/llvm/unset_bits.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Passes/PassPlugin.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"

namespace cq::kernel {
namespace {

// NOLINTNEXTLINE(cert-err58-cpp): LLVM's options register themselves.
const llvm::cl::opt<std::string> kProbesFile(
    "cq-probes", llvm::cl::desc("A JSON file with the lines to mark"));

// NOLINTNEXTLINE(cert-err58-cpp)
const llvm::cl::list<std::string> kExterns(
    "cq-extern", llvm::cl::CommaSeparated,
    llvm::cl::desc("Definitions that the harness may use or replace"));

// A weak definition is not inlined, and gives way to the harness's. A name may
// be missing, since one harness serves several trees.
void WeakenExterns(llvm::Module& module) {
  for (const std::string& name : kExterns) {
    llvm::GlobalValue* value = module.getNamedValue(name);
    if (value != nullptr && !value->isDeclaration()) {
      value->setLinkage(llvm::GlobalValue::WeakAnyLinkage);
    }
  }
}

struct BeforeOptimising : llvm::PassInfoMixin<BeforeOptimising> {
  // NOLINTNEXTLINE(readability-identifier-naming)
  llvm::PreservedAnalyses run(llvm::Module& module,
                              llvm::ModuleAnalysisManager& /*analyses*/) const {
    WeakenExterns(module);
    *names = NameFields(module);
    if (!kProbesFile.empty()) {
      const auto probes = llvm::MemoryBuffer::getFile(kProbesFile);
      if (!probes) {
        llvm::report_fatal_error("cannot read the lines to mark", false);
      }
      MarkLines(module, (*probes)->getBuffer());
    }
    MarkUnsetVariables(module);
    MarkAtomics(module);
    llvm::stripNonLineTableDebugInfo(module);
    return llvm::PreservedAnalyses::none();
  }

  std::shared_ptr<FieldNames> names;
};

struct AfterOptimising : llvm::PassInfoMixin<AfterOptimising> {
  // NOLINTNEXTLINE(readability-identifier-naming)
  llvm::PreservedAnalyses run(llvm::Module& module,
                              llvm::ModuleAnalysisManager& /*analyses*/) const {
    const FlowNodes nodes = EmitFlows(module);
    HookBarriers(module, nodes);
    HookAccesses(module, nodes);
    FollowUnsetBits(module);
    EmitFieldNames(module, *names);
    MarkFunctions(module);
    return llvm::PreservedAnalyses::none();
  }

  std::shared_ptr<FieldNames> names;
};

void Register(llvm::PassBuilder& builder) {
  const auto names = std::make_shared<FieldNames>();
  builder.registerPipelineStartEPCallback(
      [names](llvm::ModulePassManager& passes, auto... /*level*/) {
        passes.addPass(BeforeOptimising{.names = names});
      });
  builder.registerOptimizerLastEPCallback(
      [names](llvm::ModulePassManager& passes, auto... /*level*/) {
        passes.addPass(AfterOptimising{.names = names});
      });
}

}  // namespace
}  // namespace cq::kernel

extern "C" llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "cqcheck", "1", cq::kernel::Register};
}
