// Checks several revisions, and lists the causes that each fixed or introduced.

#ifndef CQCHECK_CHECKER_ANALYSIS_COMPARE_H_
#define CQCHECK_CHECKER_ANALYSIS_COMPARE_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/check.h"
#include "core/analysis.h"
#include "core/configuration.h"
#include "core/system.h"

namespace cq {

// A variant of one model, or one of several models.
struct Revision {
  std::string label;
  const Model* model = nullptr;
  Settings settings;
};

// Checks each in turn, under one deadline. Bad settings in any of them are
// refused before the first search.
absl::StatusOr<Comparison> Compare(const std::vector<Revision>& revisions,
                                   const CheckOptions& options);

}  // namespace cq

#endif  // CQCHECK_CHECKER_ANALYSIS_COMPARE_H_
