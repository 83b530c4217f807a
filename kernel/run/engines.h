// The three ways in which engines drive a program; see core/system.h.

#ifndef CQCHECK_KERNEL_RUN_ENGINES_H_
#define CQCHECK_KERNEL_RUN_ENGINES_H_

#include <memory>
#include <optional>
#include <vector>

#include "core/stepper.h"
#include "core/system.h"
#include "kernel/run/key_codec.h"
#include "kernel/run/program.h"
#include "kernel/run/step_memo.h"

namespace cq::kernel {

// What the expanders of one search share, and take turns to use.
struct SearchTables {
  explicit SearchTables(const Program& program)
      : codec(program.threads(), program.initial_state),
        memo(codec, program.threads()),
        coverage{.action_ran = std::vector<uint8_t>(program.threads())} {}

  KeyCodec codec;
  StepMemo memo;
  // Machine::MemoryDuties(), for each list of chunks.
  std::vector<std::optional<DutySet>> duties;
  Coverage coverage;
};

// Unless it `remembers`, it runs every step.
std::unique_ptr<Expander> NewKernelExpander(
    std::shared_ptr<const Program> program,
    std::shared_ptr<SearchTables> tables, bool remembers);

// A step whose function is not its thread's is taken to come from before a
// patch. The thread then runs on until it is there; or, if it has just left
// that function, the step does nothing.
std::unique_ptr<Runner> NewKernelRunner(std::shared_ptr<const Program> program);

std::unique_ptr<Stepper> NewKernelStepper(
    std::shared_ptr<const Program> program);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_ENGINES_H_
