// The Expander of a kit model: batches for the search, and single states in
// full for traces and liveness.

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
