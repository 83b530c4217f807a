// Finds which of the dropped assumptions a finding depends on. They are granted
// again one by one, and each stays granted if the cause still shows.

#ifndef CQCHECK_CHECKER_MINIMIZE_NEEDED_DROPS_H_
#define CQCHECK_CHECKER_MINIMIZE_NEEDED_DROPS_H_

#include "checker/check.h"
#include "core/result.h"
#include "core/system.h"

namespace cq {

// Fills in Finding::needs_dropped wherever something is dropped. It tries the
// finding's own steps; and if those fail and `options` are given, a search at
// its bounds. Such searches take about as many states in all as `result` did.
void NoteNeededDrops(const Model& model, Result& result,
                     const CheckOptions* options = nullptr);

}  // namespace cq

#endif  // CQCHECK_CHECKER_MINIMIZE_NEEDED_DROPS_H_
