// The three ways in which engines drive a program; see core/system.h.

#ifndef CQCHECK_KERNEL_RUN_ENGINES_H_
#define CQCHECK_KERNEL_RUN_ENGINES_H_

#include <memory>

#include "core/stepper.h"
#include "core/system.h"
#include "kernel/run/key_codec.h"
#include "kernel/run/program.h"

namespace cq::kernel {

// Expanders whose keys are to be compared must share a codec. `remembers`
// lets one take a step from memory that it has run before.
std::unique_ptr<Expander> NewKernelExpander(
    std::shared_ptr<const Program> program, std::shared_ptr<KeyCodec> codec,
    bool remembers);

// A step whose function is not its thread's is taken to come from before a
// patch. The thread then runs on until it is there; or, if it has just left
// that function, the step does nothing.
std::unique_ptr<Runner> NewKernelRunner(std::shared_ptr<const Program> program);

std::unique_ptr<Stepper> NewKernelStepper(
    std::shared_ptr<const Program> program);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_ENGINES_H_
