// The Expander of a kit model. For each parent it loads the state once and runs
// every enabled body in place; after each, the packer takes the difference as
// the successor's key and puts the parent back.

#ifndef CQCHECK_CORE_RUNTIME_KIT_EXPANDER_H_
#define CQCHECK_CORE_RUNTIME_KIT_EXPANDER_H_

#include <memory>

#include "absl/status/statusor.h"
#include "core/runtime/instance.h"
#include "core/system.h"

namespace cq {

// `runner` is a kit runner of the same system, in its initial state.
absl::StatusOr<std::unique_ptr<Expander>> NewKitExpander(
    std::unique_ptr<Instance> instance, std::unique_ptr<Runner> runner,
    const ExpanderOptions& options);

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_KIT_EXPANDER_H_
