// Turns a trace's snapshots into a first state and what each step changed. A
// snapshot numbers a ring's entries from its head, so taking one entry renames
// all the rest; here that is one small change.

#ifndef CQCHECK_REPORTS_DOCUMENT_STATE_CHANGES_H_
#define CQCHECK_REPORTS_DOCUMENT_STATE_CHANGES_H_

#include <map>
#include <string>
#include <vector>

#include "core/result.h"
#include "reports/document/document.h"

namespace cq {

class StateTracker {
 public:
  explicit StateTracker(const Snapshot& first);

  // What turns the previous state into `next`.
  std::vector<StateChange> Advance(const Snapshot& next);

  // A part that only a later state has is here too, with no values.
  const std::vector<StatePart>& first() const { return first_; }

 private:
  std::vector<StatePart> first_;
  std::vector<std::vector<std::string>> values_;  // Of each part, now.
  std::map<std::string, size_t> indices_;
};

}  // namespace cq

#endif  // CQCHECK_REPORTS_DOCUMENT_STATE_CHANGES_H_
