// A program as a System, and the three ways in which engines drive it.

#ifndef CQCHECK_KERNEL_ENGINES_H_
#define CQCHECK_KERNEL_ENGINES_H_

#include <memory>

#include "core/stepper.h"
#include "core/system.h"
#include "kernel/run/program.h"

namespace cq::kernel {

class Successors;

std::unique_ptr<System> NewKernelSystem(
    std::shared_ptr<const KernelProgram> program);

// The expanders of one search share their `successors`, and take turns.
std::unique_ptr<Expander> NewKernelExpander(
    std::shared_ptr<const KernelProgram> program,
    std::shared_ptr<Successors> successors);

// Runs `expander` in a process of its own, since each has only one memory for
// kernel code. The result can do only what ExpanderOptions::is_helper asks.
absl::StatusOr<std::unique_ptr<Expander>> NewForkedExpander(
    std::unique_ptr<Expander> expander);

// The runner takes single steps, and the folded ones of trace/folding.h.
//
// A single step whose function is not its thread's is taken to come from before
// a patch. The thread then runs on until it is there; or, if it has just left
// that function, the step does nothing.
std::unique_ptr<Runner> NewKernelRunner(
    std::shared_ptr<const KernelProgram> program);

// Returns the same run in folded steps, or in single ones. A trace that cannot
// be run is returned as it is.
Trace Refolded(std::shared_ptr<const KernelProgram> program, Trace trace,
               bool folds);

std::unique_ptr<Stepper> NewKernelStepper(
    std::shared_ptr<const KernelProgram> program);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_ENGINES_H_
