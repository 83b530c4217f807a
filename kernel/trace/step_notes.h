// Sums up a folded step in a few notes: its calls and locks, its racing
// accesses, and the harness's own notes.

#ifndef CQCHECK_KERNEL_TRACE_STEP_NOTES_H_
#define CQCHECK_KERNEL_TRACE_STEP_NOTES_H_

#include <set>
#include <string>
#include <vector>

#include "kernel/run/callers.h"

namespace cq::kernel {

class StepNotes {
 public:
  // Call this before each single step, with the thread's callers.
  void Enter(const Callers& callers);
  void Lock(const std::string& field, const Place& place);
  // Adds the note unless it is there already.
  void SayOnce(const std::string& note);
  void Say(const std::string& note);

  std::vector<std::string> Finish();

 private:
  void SayCalls();

  std::vector<std::string> notes_;
  std::set<std::string> said_;
  std::vector<std::string> calls_;  // Since the last note.
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_TRACE_STEP_NOTES_H_
