#include "kernel/trace/current_state.h"

namespace cq::kernel {
namespace {

// What these steps break was heard the first time.
struct Repeater final : Witness {
  explicit Repeater(const std::vector<uint8_t>& moves) : moves(moves) {}

  uint8_t Next() { return moves.at(taken++); }
  int64_t Choose(const abi::Choice& /*choice*/) override { return Next(); }
  void Violated(const Violation& /*violation*/, bool /*fatal*/) override {}

  const std::vector<uint8_t>& moves;
  size_t taken = 0;
};

}  // namespace

void CurrentState::Set(std::string state) {
  *this = CurrentState(std::move(state));
}

void CurrentState::Recall(Machine& machine) {
  moves_.resize(kept_moves_);
  if (std::exchange(last_use_, std::nullopt) == Machine::uses() - 1) {
    return;
  }
  Machine::memory().Load(copy_);
  for (Repeater repeater(moves_); repeater.taken < moves_.size();) {
    const int thread = repeater.Next();
    machine.log->Begin(thread);
    machine.Step(thread, repeater);
  }
  machine.log->accesses.clear();
  Copy();
}

void CurrentState::Keep() {
  kept_moves_ = moves_.size();
  last_use_ = Machine::uses();
}

const std::string& CurrentState::Copy() {
  if (!moves_.empty()) {
    Machine::memory().Save(copy_);
    moves_.clear();
    kept_moves_ = 0;
  }
  return copy_;
}

}  // namespace cq::kernel
