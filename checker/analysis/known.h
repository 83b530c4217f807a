// The causes that a user has already seen, so that only a new one fails a run.

#ifndef CQCHECK_CHECKER_ANALYSIS_KNOWN_H_
#define CQCHECK_CHECKER_ANALYSIS_KNOWN_H_

#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "absl/status/status.h"
#include "core/system.h"
#include "core/trace.h"

namespace cq {

class KnownCauses {
 public:
  // Adds what the traces under `paths` expect `model` to break, in any variant
  // and at any bounds. A missing path or a damaged trace is an error.
  absl::Status Read(const Model& model, const std::vector<std::string>& paths);

  // A trace with no `cause:` line stands for the causes that it shows when it
  // is replayed, never for a whole property: that would hide new bugs.
  absl::Status Add(const Model& model, const Trace& trace);

  bool Contains(const std::string& model, const Cause& cause) const {
    return causes_.contains({model, cause.property, CauseText(cause)});
  }

 private:
  // Model, property and cause.
  std::set<std::tuple<std::string, std::string, std::string>> causes_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_ANALYSIS_KNOWN_H_
