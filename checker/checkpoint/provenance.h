// Identifies a check. A checkpoint is resumed, and ranks work together, only if
// both sides have the same provenance.

#ifndef CQCHECK_CHECKER_CHECKPOINT_PROVENANCE_H_
#define CQCHECK_CHECKER_CHECKPOINT_PROVENANCE_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/description.h"
#include "core/system.h"

namespace cq {

// Error messages name the first that differs, so the most useful come first.
using Provenance = std::vector<NamedValue>;

// The model, its configuration, the chosen properties, the model's code and
// this program. It fails if the model's states cannot leave the process.
absl::StatusOr<Provenance> ProvenanceOf(const Model& model,
                                        const System& system,
                                        std::vector<std::string> properties);

// The first difference, as "wrs is 3 there and 4 here"; or an empty string.
std::string Difference(const Provenance& there, const Provenance& here);

}  // namespace cq

#endif  // CQCHECK_CHECKER_CHECKPOINT_PROVENANCE_H_
