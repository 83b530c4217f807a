// Works out, for each state of a batch, whether its fair steps change it.

#ifndef CQCHECK_CORE_RUNTIME_FAIR_MOVES_H_
#define CQCHECK_CORE_RUNTIME_FAIR_MOVES_H_

#include <cstddef>
#include <cstdint>
#include <vector>

namespace cq {

class FairMoves {
 public:
  void Start(size_t states) {
    moves_.assign(states, 0);
    poll_ = {};
  }

  // A fair step with no budget, or any fair step that ends the path.
  void Add(uint32_t state, bool moved) {
    moves_[state] |= moved ? kCan | kMust : 0;
  }

  // The steps of one action must come together, and within them those of one
  // budget.
  void AddPoll(uint32_t state, int action, int budget, bool moved) {
    if (state != poll_.state || action != poll_.action) {
      Finish();
      poll_ = {state, action, budget};
    } else if (budget != poll_.budget) {
      poll_ = {state, action, budget, poll_.can_idle || !poll_.budget_moved};
    }
    poll_.budget_moved |= moved;
    moves_[state] |= moved ? kCan : 0;
  }

  // Call this after the last step.
  void Finish() {
    if (poll_.budget_moved && !poll_.can_idle) {
      moves_[poll_.state] |= kMust;
    }
  }

  // Whether some fair step changes it; and whether one does whichever budgets
  // the polls keep to.
  bool CanMove(uint32_t state) const { return (moves_[state] & kCan) != 0; }
  bool MustMove(uint32_t state) const { return (moves_[state] & kMust) != 0; }

 private:
  static constexpr uint8_t kCan = 1;
  static constexpr uint8_t kMust = 2;

  struct Poll {
    uint32_t state = 0;
    int action = -1;
    int budget = 0;
    bool can_idle = false;  // With one of the earlier budgets.
    bool budget_moved = false;
  };

  std::vector<uint8_t> moves_;
  Poll poll_;
};

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_FAIR_MOVES_H_
