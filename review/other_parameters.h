// A patch can give a harness a parameter, as the first use of per-CPU data
// does. Its settings must still run on the base. The patched code ignores none,
// or a setting that the user asked for could go unchecked.

#ifndef CQCHECK_REVIEW_OTHER_PARAMETERS_H_
#define CQCHECK_REVIEW_OTHER_PARAMETERS_H_

#include <memory>

#include "absl/status/statusor.h"
#include "core/system.h"

namespace cq {

// `model`, which passes over the parameters that only `other` has.
absl::StatusOr<std::unique_ptr<Model>> IgnoringParametersOf(
    const Model& other, std::unique_ptr<Model> model);

}  // namespace cq

#endif  // CQCHECK_REVIEW_OTHER_PARAMETERS_H_
