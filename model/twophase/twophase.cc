// Two-phase commit, after Gray and Lamport's "Consensus on Transaction Commit".
// It has the state graph of bench/twophase.m, with 6^n + 4^n + 2^n states.
//
// Messages are never removed, so receiving one again is a self-loop.

#include <array>
#include <cstdint>

#include "core/kit.h"

namespace {

constexpr int kMaxManagers = 12;

enum class Manager : uint8_t { kWorking, kPrepared, kCommitted, kAborted };
constexpr std::array kManagerNames = {"working", "prepared", "committed",
                                      "aborted"};

enum class Coordinator : uint8_t { kInit, kCommitted, kAborted };
constexpr std::array kCoordinatorNames = {"init", "committed", "aborted"};

struct State {
  std::array<Manager, kMaxManagers> rm_state{};
  std::array<bool, kMaxManagers> tm_prepared{};
  std::array<bool, kMaxManagers> msg_prepared{};
  Coordinator tm_state = Coordinator::kInit;
  bool msg_commit = false;
  bool msg_abort = false;
};

class TwoPhase {
 public:
  TwoPhase() {
    cq::Summary("Two-phase commit: a benchmark with small states");
    cq::LeavesOut("Lost messages and crashes");
  }

  void Fields(cq::Fields& fields) const {
    fields.Add("rm_state", state.rm_state, n_, kManagerNames);
    fields.Add("tm_prepared", state.tm_prepared, n_);
    fields.Add("msg_prepared", state.msg_prepared, n_);
    fields.Add("tm_state", state.tm_state, kCoordinatorNames);
    fields.Add("msg_commit", state.msg_commit);
    fields.Add("msg_abort", state.msg_abort);
  }

  void Actions(cq::Actions& actions) {
    const bool undecided = state.tm_state == Coordinator::kInit;
    actions.Add("tm_commit", "tm", undecided && AllPrepared(), [&] {
      state.tm_state = Coordinator::kCommitted;
      state.msg_commit = true;
    });
    actions.Add("tm_abort", "tm", undecided, [&] {
      state.tm_state = Coordinator::kAborted;
      state.msg_abort = true;
    });
    actions.ForEach("rm", n_, [&](int rm) {
      Manager& manager = state.rm_state[rm];
      actions.Add("tm_receive_prepared", "tm",
                  undecided && state.msg_prepared[rm],
                  [&] { state.tm_prepared[rm] = true; });
      actions.Add("rm_prepare", "rm", manager == Manager::kWorking, [&] {
        manager = Manager::kPrepared;
        state.msg_prepared[rm] = true;
      });
      actions.Add("rm_choose_to_abort", "rm", manager == Manager::kWorking,
                  [&] { manager = Manager::kAborted; });
      actions.Add("rm_receive_commit", "rm", state.msg_commit,
                  [&] { manager = Manager::kCommitted; });
      actions.Add("rm_receive_abort", "rm", state.msg_abort,
                  [&] { manager = Manager::kAborted; });
    });
  }

  void Observe() const {
    bool committed = false;
    bool aborted = false;
    for (int rm = 0; rm < n_; ++rm) {
      committed |= state.rm_state[rm] == Manager::kCommitted;
      aborted |= state.rm_state[rm] == Manager::kAborted;
    }
    if (committed) {
      consistent_.Check(!aborted, "one manager commits and another aborts");
    }
  }

  State state;

 private:
  bool AllPrepared() const {
    for (int rm = 0; rm < n_; ++rm) {
      if (!state.tm_prepared[rm]) {
        return false;
      }
    }
    return true;
  }

  const int n_ = cq::Parameter("n", {.value = 3, .min = 1, .max = kMaxManagers},
                               "Resource managers");
  const cq::Property consistent_{
      "consistent",
      {.rule = "No resource manager commits while another aborts.",
       .situation = "a resource manager commits"}};
};

}  // namespace

CQCHECK_MODEL(TwoPhase)
