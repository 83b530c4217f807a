// A search of real code starts again when it has learnt that it may have missed
// something. The next one depends on all that the earlier ones learnt, so a
// checkpoint keeps a record of each, from which that can be learnt again.

#ifndef CQCHECK_CHECKER_RESTART_H_
#define CQCHECK_CHECKER_RESTART_H_

#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/check.h"
#include "checker/search/search.h"
#include "core/result.h"
#include "core/system.h"

namespace cq {

// Every rank calls this when its search is outdated.
void EndOutdatedSearch(Search& search, bool has_loop);

// `findings` are all that the check has so far.
std::string RecordOfRestart(Search& search, bool has_loop,
                            const std::vector<Finding>& findings);

// Leaves the system as that search did, and returns the findings.
absl::StatusOr<std::vector<Finding>> ReplayRestart(std::string_view record,
                                                   const System& system,
                                                   const CheckOptions& options);

}  // namespace cq

#endif  // CQCHECK_CHECKER_RESTART_H_
