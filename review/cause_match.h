// Decides whether two causes may be the same one, although a patch has renamed
// or split a function. It compares only words, so use it only on causes that
// the same run gives on both revisions.

#ifndef CQCHECK_REVIEW_CAUSE_MATCH_H_
#define CQCHECK_REVIEW_CAUSE_MATCH_H_

#include <set>
#include <string>

#include "core/trace.h"

namespace cq {

// The identifiers that each of two revisions has, and the other lacks.
struct UniqueNames {
  std::set<std::string> here;
  std::set<std::string> there;

  UniqueNames Swapped() const { return {there, here}; }
};

// A name that only one revision has may stand for any one word of the other
// cause, or for none.
bool MayBeSameCause(const Cause& here, const Cause& there,
                    const UniqueNames& names);

}  // namespace cq

#endif  // CQCHECK_REVIEW_CAUSE_MATCH_H_
