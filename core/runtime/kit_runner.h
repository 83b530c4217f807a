// The Runner of a kit model: named steps on one state, in place.

#ifndef CQCHECK_CORE_RUNTIME_KIT_RUNNER_H_
#define CQCHECK_CORE_RUNTIME_KIT_RUNNER_H_

#include <memory>

#include "core/runtime/instance.h"
#include "core/system.h"

namespace cq {

// The runner's Save() is the bytes of the model's state.
std::unique_ptr<Runner> NewKitRunner(std::unique_ptr<Instance> instance);

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_KIT_RUNNER_H_
