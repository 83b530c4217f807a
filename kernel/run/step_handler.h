// The callbacks through which a step gets its choices and reports violations.

#ifndef CQCHECK_KERNEL_RUN_STEP_HANDLER_H_
#define CQCHECK_KERNEL_RUN_STEP_HANDLER_H_

#include <cstdint>
#include <string>
#include <vector>

#include "core/system.h"
#include "kernel/run/cpu.h"

namespace cq::kernel {

enum class Reordering : uint8_t { kDelayedStore, kOldLoad };

// The name of the choice that takes a reordering. Its default is false.
inline const char* ChoiceOf(Reordering reordering) {
  return reordering == Reordering::kOldLoad ? kOldLoadChoice
                                            : kDelayedStoreChoice;
}

inline abi::Choice YesOrNo(Reordering reordering) {
  return {.name = ChoiceOf(reordering),
          .type = ValueType::kBool,
          .high = 1,
          .sample = {.count = 2}};
}

class StepHandler {
 public:
  virtual ~StepHandler() = default;
  virtual int64_t Choose(const abi::Choice& choice) = 0;
  // Whether the step takes a reordering that is possible, and within the bound.
  virtual bool Reorders(Reordering /*reordering*/) { return false; }
  virtual void Violated(const LocatedCause& violation, bool fatal) = 0;
  // Serves a trap that belongs in the set-up.
  virtual int64_t Declare(const Frame& frame);

  std::vector<std::string>* notes = nullptr;  // Null unless they are wanted.
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_STEP_HANDLER_H_
