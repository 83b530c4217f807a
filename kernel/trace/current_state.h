// The state that a trace has reached. Copying a large one at each step would
// take far longer than the step, so it stays in the machine's memory. It is
// also kept as an earlier copy and the steps since, for when that memory is
// lost: to another user, or to a step that is taken back.

#ifndef CQCHECK_KERNEL_TRACE_CURRENT_STATE_H_
#define CQCHECK_KERNEL_TRACE_CURRENT_STATE_H_

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kernel/run/machine.h"

namespace cq::kernel {

// Call all methods but Set() only inside Machine::Use().
class CurrentState {
 public:
  // `machine` must outlive this.
  CurrentState(Machine& machine, std::string state)
      : machine_(machine), copy_(std::move(state)) {}

  // Takes what Save() has made.
  void Set(std::string_view saved);

  // Begin each use of the machine with Recall(). Unless the use ends with
  // Keep(), its steps are taken back.
  void Recall();
  void Keep();

  void NoteStep(int thread) { moves_.push_back(thread); }
  void NoteChoice(int64_t value) { moves_.push_back(value); }

  // As Memory::Save() makes it. Call these before any step of a use.
  const std::string& Copy();
  // The same, with the values that loads may still return.
  std::string Save();
  // Takes back the steps since Copy().
  void Rewind();

 private:
  Machine& machine_;
  std::string copy_;
  Reorderer::Windows windows_;  // As of the copy.
  // Each step since is its thread, and then the values of its choices.
  std::vector<uint8_t> moves_;
  size_t kept_moves_ = 0;
  // The use of the machine that left this state in its memory.
  std::optional<uint64_t> last_use_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_TRACE_CURRENT_STATE_H_
