// A patch can add a parameter to a harness, as the first use of per-CPU data
// does. Settings that name it must still run on the base, so the base ignores
// it. The patched code ignores nothing, or a setting that the user asked for
// could go unchecked.

#ifndef CQCHECK_REVIEW_OTHER_PARAMETERS_H_
#define CQCHECK_REVIEW_OTHER_PARAMETERS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "core/system.h"

namespace cq {

// Wraps `model` so that it ignores the parameters that only `other` has.
absl::StatusOr<std::unique_ptr<Model>> IgnoringParametersOf(
    const Model& other, std::unique_ptr<Model> model);

}  // namespace cq

#endif  // CQCHECK_REVIEW_OTHER_PARAMETERS_H_
