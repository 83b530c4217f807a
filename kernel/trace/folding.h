// A folded step is a run of one thread's steps, up to a switch. Its last choice
// says where it ends:
//
//   until=blocked       The thread has to wait, or has ended.
//   until=violation     A property is broken.
//   until=FUNCTION/N    It has taken N steps in that function.
//
// None of these depends on what a search has learnt, and a patch elsewhere in
// the code changes none.

#ifndef CQCHECK_KERNEL_TRACE_FOLDING_H_
#define CQCHECK_KERNEL_TRACE_FOLDING_H_

#include <optional>
#include <string>
#include <vector>

#include "core/trace.h"

namespace cq::kernel {

// One part of a folded step, and what came of it.
struct SingleStep {
  Step step;
  bool violates = false;
  bool ends_work = false;
  bool blocks = false;  // Its thread cannot go on at once.
};

// The end of a folded step.
class StepEnd {
 public:
  static std::optional<StepEnd> Parse(const std::string& text);

  // Call this for each part in turn. Returns whether it is the last.
  bool IsLast(const SingleStep& part);
  // Whether the step has got as far as it should, give or take a patch.
  bool is_reached() const { return function_.empty() || taken_ > 0; }

 private:
  bool stops_at_violation_ = false;
  std::string function_;
  int count_ = 0;
  int taken_ = 0;
};

// Replaces the steps of `trace`. Its loop_start counts parts, and then steps.
void Fold(const std::vector<SingleStep>& parts, Trace& trace);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_TRACE_FOLDING_H_
