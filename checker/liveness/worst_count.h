// The worst case of an advisory rule: the most violations on one path that
// stays in states where the rule's duty is pending.

#ifndef CQCHECK_CHECKER_LIVENESS_WORST_COUNT_H_
#define CQCHECK_CHECKER_LIVENESS_WORST_COUNT_H_

#include <cstdint>
#include <string>

#include "absl/status/statusor.h"
#include "checker/search/search.h"

namespace cq {

// Returns PropertyResult::kUnbounded if a violation lies on a cycle. The search
// must have finished, with `duty` among its recorded duties.
absl::StatusOr<int64_t> WorstCount(Search& search, int duty,
                                   const std::string& property);

}  // namespace cq

#endif  // CQCHECK_CHECKER_LIVENESS_WORST_COUNT_H_
