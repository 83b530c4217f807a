#include "checker/stepping/settle.h"

#include <algorithm>
#include <bit>
#include <vector>

#include "checker/stepping/random.h"

namespace cq {
namespace {

constexpr int kQuietRounds = 3;
constexpr int kMaxExactRounds = 200;

// Favours the highest value, which tends to get the most done in one step.
class EagerPicker final : public Picker {
 public:
  explicit EagerPicker(uint64_t seed) : random_(seed) {}

  Pick PickFor(const abi::Choice& choice, int position) override {
    if (position == 0 && budget != 0) {
      return budget;
    }
    return random_.OneIn(4) ? kHighestPick : random_.Below(PickCount(choice));
  }

  // Small budgets and the largest are the likeliest to go wrong.
  Pick DrawBudget() { return 1 + random_.Below(Pick{1} << random_.Below(8)); }

  Pick budget = 0;  // For the next step, unless it is 0.

 private:
  Random random_;
};

// Takes each enabled fair action once. Returns whether there was any.
bool TakeRound(Player& player, EagerPicker& picker, Pick budget) {
  bool any = false;
  for (const int action : player.Enabled()) {
    picker.budget = player.actions()[action].has_budget ? budget : 0;
    any |= player.actions()[action].fair && player.Take(action, picker);
  }
  return any;
}

// A round takes every fair move that is enabled at its start, unless another
// disables it first. So rounds that come back to a state are a fair cycle.
std::optional<Hang> FindCycle(Player& player, DutySet wanted, int rounds,
                              Pick budget = 0) {
  struct Start {
    uint64_t fingerprint;
    int steps;
    DutySet pending;  // In every state since.
  };
  std::vector<Start> starts;
  uint64_t now = player.stepper().Fingerprint();
  for (; rounds > 0 && (player.Observe() & wanted) != 0; --rounds) {
    starts.push_back({now, player.steps(), player.Observe() & wanted});
    const std::optional<Moves> moves = player.FairMoves(budget);
    if (!moves) {
      break;
    }
    bool stuck = true;
    for (const Move& move : *moves) {
      player.Take(move);
      for (Start& start : starts) {
        start.pending &= player.Observe();
      }
      if (player.ended()) {
        return std::nullopt;
      }
      stuck = stuck && player.stepper().Fingerprint() == now;
    }
    now = stuck ? now : player.stepper().Fingerprint();
    const auto start = std::ranges::find(starts, now, &Start::fingerprint);
    if (start != starts.end()) {
      if (start->pending == 0) {
        break;
      }
      const Hang hang{start->pending, start->steps,
                      stuck && budget == 0 ? start->steps : player.steps()};
      // The loop is worth showing only if another budget would end it.
      const std::optional<Hang> plain =
          stuck && budget != 0 ? FindCycle(player, wanted, 1) : std::nullopt;
      return plain && plain->loop_start == plain->steps ? plain : hang;
    }
  }
  return std::nullopt;
}

// Whether each of `owed` is in the loop, or is disabled somewhere along it.
bool IsFair(Player& player, Moves owed, std::span<const Move> loop) {
  std::erase_if(owed, [&](const Move& move) {
    const auto kept = std::ranges::find_if(loop, [&](const Move& taken) {
      return taken.action == move.action && BudgetOf(taken) > 0;
    });
    return std::ranges::find(loop, move) != loop.end() ||
           (player.actions()[move.action].has_budget && kept != loop.end() &&
            BudgetOf(*kept) != BudgetOf(move));
  });
  for (size_t i = 0; i < loop.size() && !owed.empty(); ++i) {
    player.Take(loop[i]);
    const std::optional<Moves> enabled = player.FairMoves();
    std::erase_if(owed, [&](const Move& move) {
      return enabled && std::ranges::find(*enabled, move) == enabled->end();
    });
  }
  return owed.empty();
}

}  // namespace

Cause CauseOfDuty(const Description& description, int duty) {
  const DutyInfo& info = description.duties[duty];
  return {description.properties[info.property].name, info.clause};
}

DutySet LivenessDuties(const Description& description, const Cause* cause) {
  DutySet duties = 0;
  for (int i = 0; i < std::ssize(description.duties); ++i) {
    if (description.properties[description.duties[i].property].kind ==
            PropertyKind::kLiveness &&
        (cause == nullptr || ClauseOf(*cause) == CauseOfDuty(description, i))) {
      duties |= DutySet{1} << i;
    }
  }
  return duties;
}

std::optional<Hang> Settle(Player& player, DutySet wanted, int max_steps,
                           uint64_t seed) {
  // Exact rounds copy the state, so they wait until outlines repeat: those of
  // the previous round, or of the last round that was a power of two.
  EagerPicker picker(seed);
  const Pick budget = seed % 2 == 1 ? picker.DrawBudget() : 0;
  const int limit = player.steps() + max_steps;
  uint64_t previous = player.Outline();
  uint64_t anchor = previous;
  int patience = kQuietRounds;
  int repeats = 0;
  for (uint32_t round = 1; !player.ended() && player.steps() < limit &&
                           TakeRound(player, picker, budget);
       ++round) {
    const uint64_t outline = player.Outline();
    repeats += outline == previous || outline == anchor;
    previous = outline;
    anchor = std::has_single_bit(round) ? outline : anchor;
    if (repeats < patience) {
      continue;
    }
    if ((player.Observe() & wanted) == 0) {
      return std::nullopt;
    }
    if (const std::optional<Hang> hang = FindCycle(
            player, wanted, std::min(patience, kMaxExactRounds), budget)) {
      return hang;
    }
    patience *= 4;
  }
  return (player.Observe() & wanted) == 0
             ? std::nullopt
             : FindCycle(player, wanted, kQuietRounds, budget);
}

std::optional<Hang> JudgeLoop(Player& player, DutySet wanted,
                              std::span<const Move> loop) {
  DutySet pending = player.Observe() & wanted;
  if (pending == 0) {
    return std::nullopt;
  }
  if (loop.empty()) {
    const std::optional<Hang> hang = FindCycle(player, wanted, 1);
    return hang && hang->loop_start == hang->steps ? hang : std::nullopt;
  }
  const int loop_start = player.steps();
  const size_t logged = player.LogBytes().size();
  const uint64_t start = player.stepper().Fingerprint();
  for (const Move& move : loop) {
    player.Take(move);
    pending &= player.Observe();
  }
  if (pending == 0 || player.steps() == loop_start ||
      player.stepper().Fingerprint() != start) {
    return std::nullopt;
  }
  // The loop has closed, so a second time round starts from the same state.
  const Hang hang{pending, loop_start, player.steps()};
  const Moves taken = DecodeMoves(player.LogBytes().substr(logged));
  const std::optional<Moves> owed = player.FairMoves();
  return owed && IsFair(player, *owed, taken) ? std::optional(hang)
                                              : std::nullopt;
}

}  // namespace cq
