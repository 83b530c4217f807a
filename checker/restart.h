// A search of kernel code starts again when it learns that it may have missed
// something. The next search depends on all that the earlier ones learnt.
//
// A checkpoint keeps only the states from which a search learnt. Expanding them
// again teaches the same, so what was learnt needs no file format.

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

// Repeats what the recorded search taught `system`, and returns its findings.
absl::StatusOr<std::vector<Finding>> ReplayRestart(std::string_view record,
                                                   const System& system,
                                                   const CheckOptions& options);

}  // namespace cq

#endif  // CQCHECK_CHECKER_RESTART_H_
