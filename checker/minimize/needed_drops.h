// Which of the dropped assumptions a finding's steps need to have dropped. The
// cause has been seen with all the others granted. Whether other steps give it
// with fewer still, only a search can tell.

#ifndef CQCHECK_CHECKER_MINIMIZE_NEEDED_DROPS_H_
#define CQCHECK_CHECKER_MINIMIZE_NEEDED_DROPS_H_

#include "core/result.h"
#include "core/system.h"

namespace cq {

// Fills in Finding::needs_dropped wherever something is dropped.
void NoteNeededDrops(const Model& model, Result& result);

}  // namespace cq

#endif  // CQCHECK_CHECKER_MINIMIZE_NEEDED_DROPS_H_
