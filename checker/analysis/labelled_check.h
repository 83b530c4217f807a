// One search among several, which says in its progress and its errors which one
// it is.

#ifndef CQCHECK_CHECKER_ANALYSIS_LABELLED_CHECK_H_
#define CQCHECK_CHECKER_ANALYSIS_LABELLED_CHECK_H_

#include <string>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "checker/check.h"

namespace cq {

inline absl::StatusOr<Result> LabelledCheck(const std::string& label,
                                            const Model& model,
                                            const Settings& settings,
                                            CheckOptions options) {
  if (options.limits.on_progress) {
    options.limits.on_progress =
        [&label, show = options.limits.on_progress](Progress progress) {
          const std::string phase = absl::StrCat(label, ", ", progress.phase);
          progress.phase = phase.c_str();
          show(progress);
        };
  }
  absl::StatusOr<Result> result = Check(model, settings, options);
  if (absl::IsInternal(result.status())) {
    return absl::InternalError(
        absl::StrCat(label, ": ", result.status().message()));
  }
  return result;
}

}  // namespace cq

#endif  // CQCHECK_CHECKER_ANALYSIS_LABELLED_CHECK_H_
