// The Stepper of a kit model.

#ifndef CQCHECK_CORE_RUNTIME_KIT_STEPPER_H_
#define CQCHECK_CORE_RUNTIME_KIT_STEPPER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "core/runtime/instance.h"
#include "core/stepper.h"

namespace cq {

absl::StatusOr<std::unique_ptr<Stepper>> NewKitStepper(
    std::unique_ptr<Instance> instance);

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_KIT_STEPPER_H_
