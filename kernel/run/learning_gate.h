// Every change to what a search has learnt has to pass this gate.
//
// Each process of a search has its own copy of that knowledge. The copies stay
// equal because they change only at the same states, in the same order. While
// processes work side by side their gates are closed, so a change throws, and
// the state that caused it is deferred.

#ifndef CQCHECK_KERNEL_RUN_LEARNING_GATE_H_
#define CQCHECK_KERNEL_RUN_LEARNING_GATE_H_

#include <cstdint>
#include <stdexcept>

namespace cq::kernel {

class LearningGate {
 public:
  struct Closed : std::logic_error {
    Closed()
        : std::logic_error("expanding a state again changed what was learnt") {}
  };

  // Call this before each change.
  void NoteChange() {
    if (is_closed) {
      throw Closed();
    }
    ++changes_;
  }

  void Set(bool& flag) {
    if (!flag) {
      NoteChange();
      flag = true;
    }
  }

  // Call this after expanding a state. Returns whether that changed anything.
  bool EndState() {
    const bool has_changed = next_generation() != generation_;
    generation_ = next_generation();
    ended_changes_ = changes_;
    return has_changed;
  }

  uint64_t changes() const { return changes_; }
  // These count the states that have changed anything. The second includes the
  // state that is being expanded.
  uint32_t generation() const { return generation_; }
  uint32_t next_generation() const {
    return generation_ + (changes_ != ended_changes_ ? 1 : 0);
  }

  bool is_closed = false;

 private:
  uint64_t changes_ = 0;
  uint64_t ended_changes_ = 0;
  uint32_t generation_ = 0;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_LEARNING_GATE_H_
