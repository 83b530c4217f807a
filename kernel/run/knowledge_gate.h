// Guards all that a search learns from the states that it expands.
//
// Each process of a search has its own copy of that knowledge. The copies stay
// equal because they change only at the same states, in the same order. While
// processes work side by side their gates are closed, and a state that has
// anything to teach is deferred.

#ifndef CQCHECK_KERNEL_RUN_KNOWLEDGE_GATE_H_
#define CQCHECK_KERNEL_RUN_KNOWLEDGE_GATE_H_

#include <cstdint>
#include <stdexcept>

namespace cq::kernel {

class KnowledgeGate {
 public:
  struct Closed : std::logic_error {
    Closed()
        : std::logic_error("a state that was searched shows something new") {}
  };

  // This comes before each change.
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

  // After a state. Returns whether it has changed anything.
  bool EndState() {
    const bool has_changed = next_generation() != generation_;
    generation_ = next_generation();
    ended_changes_ = changes_;
    return has_changed;
  }

  uint64_t changes() const { return changes_; }
  // Counts the states that have changed anything; and with this one, if it has.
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

#endif  // CQCHECK_KERNEL_RUN_KNOWLEDGE_GATE_H_
