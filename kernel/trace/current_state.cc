#include "kernel/trace/current_state.h"

namespace cq::kernel {
namespace {

// Violations are ignored, because they were reported the first time.
struct MoveReplayer final : StepHandler {
  explicit MoveReplayer(const std::vector<uint8_t>& moves) : moves(moves) {}

  uint8_t Next() { return moves.at(taken++); }
  int64_t Choose(const abi::Choice& /*choice*/) override { return Next(); }
  bool Reorders(Reordering /*reordering*/) override { return Next() != 0; }
  void Violated(const LocatedCause& /*violation*/, bool /*fatal*/) override {}

  const std::vector<uint8_t>& moves;
  size_t taken = 0;
};

}  // namespace

void CurrentState::Set(std::string_view saved) {
  const auto take_number = [&] {
    uint32_t number = 0;
    saved.remove_prefix(
        saved.copy(reinterpret_cast<char*>(&number), sizeof(number)));
    return number;
  };
  windows_.open = take_number();
  for (LoadWindow& window : windows_.of_thread) {
    const uint32_t bytes = take_number();
    window.Load(saved.substr(0, bytes));
    saved.remove_prefix(bytes);
  }
  copy_ = saved;
  moves_.clear();
  kept_moves_ = 0;
  last_use_.reset();
}

std::string CurrentState::Save() {
  const std::string& state = Copy();
  std::string saved;
  const auto add_number = [&](uint32_t number) {
    saved.append(reinterpret_cast<const char*>(&number), sizeof(number));
  };
  add_number(windows_.open);
  for (const LoadWindow& window : windows_.of_thread) {
    const std::string bytes = window.Save();
    add_number(bytes.size());
    saved += bytes;
  }
  return saved + state;
}

void CurrentState::Rewind() {
  Machine::memory().Load(copy_);
  machine_.reorderer.windows = windows_;
}

void CurrentState::Recall() {
  moves_.resize(kept_moves_);
  if (std::exchange(last_use_, std::nullopt) == Machine::uses() - 1) {
    return;
  }
  Rewind();
  for (MoveReplayer replayer(moves_); replayer.taken < moves_.size();) {
    const int thread = replayer.Next();
    machine_.log->Begin(thread);
    machine_.Step(thread, replayer);
  }
  machine_.log->accesses.clear();
  Copy();
}

void CurrentState::Keep() {
  kept_moves_ = moves_.size();
  last_use_ = Machine::uses();
}

const std::string& CurrentState::Copy() {
  if (!moves_.empty()) {
    Machine::memory().Save(copy_);
    windows_ = machine_.reorderer.windows;
    moves_.clear();
    kept_moves_ = 0;
  }
  return copy_;
}

}  // namespace cq::kernel
