// Further attempts to reach the changed lines that no default search runs. Each
// has a fixed size, so its result is the same on any machine. Its findings are
// tried on the base, like those of a default search.

#ifndef CQCHECK_REVIEW_ATTEMPTS_H_
#define CQCHECK_REVIEW_ATTEMPTS_H_

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/check.h"
#include "core/review.h"
#include "review/harness.h"
#include "review/judge.h"

namespace cq {

struct AttemptResult {
  std::vector<SourceLocation> reached;
  LineCoverage coverage = LineCoverage::kSampled;  // Of those lines.
  std::vector<JudgedFinding> judged;
  bool is_search = false;
  uint64_t fuzzed_steps = 0;
  std::string cut_short;  // Which limit ended the attempt, if any.
};

std::string Encode(const AttemptResult& attempt);
AttemptResult DecodeAttempt(std::string_view bytes);

// Searches the first few thousand states under `settings`.
absl::StatusOr<AttemptResult> TrySettings(const Harness& harness,
                                          const Settings& settings,
                                          CheckOptions options);

// Makes a few seconds' worth of random runs.
absl::StatusOr<AttemptResult> TryFuzzing(const Harness& harness,
                                         const Settings& settings,
                                         uint64_t seed, const Limits& limits);

}  // namespace cq

#endif  // CQCHECK_REVIEW_ATTEMPTS_H_
