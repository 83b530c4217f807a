// Shrinks a run by editing its moves: deleting, simplifying, renumbering and
// reordering them. An edit stays if the run still shows its target and has got
// shorter or, at the same length, plainer.
//
// A choice is only ever raised to a value that a search would try. Others can
// break a small configuration in ways of their own: a message of thousands of
// packets overruns a PSN of six bits.

#ifndef CQCHECK_CHECKER_MINIMIZE_EDITS_H_
#define CQCHECK_CHECKER_MINIMIZE_EDITS_H_

#include "absl/functional/function_ref.h"
#include "checker/minimize/trial.h"

namespace cq {

// Edits `best` until no edit helps, or until `stop` says so.
void ShrinkByEdits(Trial& trial, absl::FunctionRef<bool()> stop,
                   Candidate& best);

// For a hang. Most steps of a long one only drain queues, and deleting those
// first would never work: this deletes others, and drains the queues afresh.
void ShrinkBeforeSettling(Trial& trial, absl::FunctionRef<bool()> stop,
                          Candidate& best);

}  // namespace cq

#endif  // CQCHECK_CHECKER_MINIMIZE_EDITS_H_
