#include "checker/minimize/edits.h"

#include <algorithm>
#include <bit>
#include <set>
#include <tuple>
#include <utility>

#include "checker/stepping/naming.h"

namespace cq {
namespace {

// Edits of two places at once cost the cube of the length.
constexpr int kShortRun = 40;

// Lower is better: shorter, then smaller choices, then earlier actions.
auto SortKey(const Candidate& candidate) {
  uint64_t picks = 0;
  std::vector<uint16_t> actions;
  for (const Move& move : candidate.moves) {
    actions.push_back(move.action);
    for (const Pick pick : move.picks) {
      picks += pick;
    }
  }
  return std::tuple(candidate.size(), picks, std::move(actions));
}

Candidate Without(Candidate candidate, int first, int count) {
  const int last = std::min(first + count, candidate.size());
  candidate.loop_length -=
      std::max(0, last - std::max(first, candidate.loop_start()));
  candidate.moves.erase(candidate.moves.begin() + first,
                        candidate.moves.begin() + last);
  return candidate;
}

// For each action, its twin with `index` exchanged for the value `other`. With
// `swap`, those that had `other` get the value of `index`.
std::vector<int> Renumbering(const std::vector<ActionInfo>& actions,
                             const ActionInfo::Index& index, int other,
                             bool swap) {
  std::vector<int> twins;
  for (ActionInfo action : actions) {
    for (ActionInfo::Index& own : action.indices) {
      if (own.name == index.name && own.value == index.value) {
        own.value = other;
      } else if (own.name == index.name && own.value == other && swap) {
        own.value = index.value;
      }
    }
    const int twin = ActionOfStep(actions, StepOfAction(action));
    twins.push_back(twin < 0 ? static_cast<int>(twins.size()) : twin);
  }
  return twins;
}

class MoveEditor {
 public:
  using Judge = absl::FunctionRef<std::optional<Candidate>(const Candidate&)>;

  MoveEditor(const Trial& trial, Judge judge, absl::FunctionRef<bool()> stop,
             Candidate& best)
      : actions_(trial.system().description().actions),
        judge_(judge),
        stop_(stop),
        best_(best) {}

  void Run() {
    DeleteChunks(/*smallest=*/std::max(1, best_.size() / 16));
    do {
      improved_ = false;
      DeleteActions();
      Renumber();
      DeleteChunks(/*smallest=*/1);
      RollLoop();
      SimplifyAlike();
      // The costlier edits wait until the others have nothing left to do.
      if (!improved_) {
        SimplifyEach();
      }
      if (!improved_ && best_.size() <= kShortRun) {
        EditPairs();
      }
    } while (improved_);
  }

 private:
  bool Offer(const Candidate& candidate) {
    std::optional<Candidate> taken = stop_() ? std::nullopt : judge_(candidate);
    if (!taken || SortKey(*taken) >= SortKey(best_)) {
      return false;
    }
    best_ = *std::move(taken);
    improved_ = true;
    return true;
  }

  bool Has(int step) const { return step < best_.size() && !stop_(); }

  void DeleteChunks(int smallest) {
    for (int count = std::bit_floor<unsigned>(best_.size()); count >= smallest;
         count /= 2) {
      for (int first = 0; Has(first);) {
        first += Offer(Without(best_, first, count)) ? 0 : count;
      }
    }
  }

  // Drops every use of one action: noise is spread all through a random run.
  void DeleteActions() {
    for (int action = 0; action < std::ssize(actions_); ++action) {
      Candidate rest;
      for (int i = 0; i < best_.size(); ++i) {
        if (best_.moves[i].action != action) {
          rest.moves.push_back(best_.moves[i]);
          rest.loop_length += i >= best_.loop_start();
        }
      }
      if (rest.size() < best_.size()) {
        Offer(rest);
      }
    }
  }

  // A loop that is entered late can start earlier, and lose its tail.
  void RollLoop() {
    for (int count = 1; count <= std::min(best_.loop_start(), kShortRun) &&
                        best_.loop_length > 0;
         ++count) {
      Candidate rolled = best_;
      rolled.moves.resize(best_.size() - count);
      Offer(rolled);
    }
  }

  void Renumber() {
    std::set<std::pair<std::string, int>> used;
    for (const Move& move : best_.moves) {
      for (const ActionInfo::Index& index : actions_[move.action].indices) {
        used.emplace(index.name, index.value);
      }
    }
    for (const auto& [name, value] : used) {
      for (int lower = 0; lower < value; ++lower) {
        if (OfferRenumbered({name, value}, lower, /*swap=*/false) ||
            OfferRenumbered({name, value}, lower, /*swap=*/true)) {
          break;
        }
      }
    }
  }

  bool OfferRenumbered(const ActionInfo::Index& index, int other, bool swap) {
    const std::vector<int> twins = Renumbering(actions_, index, other, swap);
    Candidate renumbered = best_;
    for (Move& move : renumbered.moves) {
      move.action = twins[move.action];
    }
    return Offer(renumbered);
  }

  // Sets one choice of one action wherever it is drawn.
  void SimplifyAlike() {
    std::set<std::pair<int, size_t>> choices;
    for (const Move& move : best_.moves) {
      for (size_t position = 0; position < move.picks.size(); ++position) {
        choices.emplace(move.action, position);
      }
    }
    for (const auto& [action, position] : choices) {
      for (const bool raise : {false, true}) {
        Candidate edited = best_;
        for (Move& move : edited.moves) {
          if (move.action == action && position < move.picks.size()) {
            move.picks[position] = 0;
            move.raised = raise ? static_cast<int>(position) : -1;
          }
        }
        Offer(edited);
      }
    }
  }

  bool OfferPick(int step, size_t position, Pick pick) {
    Candidate edited = best_;
    edited.moves[step].picks[position] = pick;
    return Offer(edited);
  }

  // The pick there, or 0 if an edit has taken it away.
  Pick PickAt(int step, size_t position) const {
    return Has(step) && position < best_.moves[step].picks.size()
               ? best_.moves[step].picks[position]
               : 0;
  }

  void SimplifyEach() {
    for (int step = 0; Has(step); ++step) {
      for (size_t position = 0; position < kMaxPicks; ++position) {
        // The smallest few first, and then by halves.
        for (Pick low = 0; low < PickAt(step, position);) {
          const Pick pick =
              low < 3 ? low : low + (PickAt(step, position) - low) / 2;
          low = OfferPick(step, position, pick) ? low : pick + 1;
        }
      }
    }
  }

  void EditPairs() {
    for (int from = 0; Has(from); ++from) {
      for (int to = 0; Has(from) && Has(to); ++to) {
        if (from != to && !OfferMoved(from, to) && !OfferMerged(from, to) &&
            from < to) {
          Offer(Without(Without(best_, to, 1), from, 1));
        }
      }
    }
  }

  bool OfferMoved(int from, int to) {
    Candidate moved = best_;
    moved.moves.erase(moved.moves.begin() + from);
    moved.moves.insert(moved.moves.begin() + to, best_.moves[from]);
    return Offer(moved);
  }

  // Deletes one step, and has another do more: one acknowledgement for two.
  bool OfferMerged(int deleted, int raised) {
    for (size_t position = 0; position < best_.moves[raised].picks.size();
         ++position) {
      Candidate merged = best_;
      merged.moves[raised].raised = static_cast<int>(position);
      if (Offer(Without(std::move(merged), deleted, 1))) {
        return true;
      }
    }
    return false;
  }

  const std::vector<ActionInfo>& actions_;
  Judge judge_;
  absl::FunctionRef<bool()> stop_;
  Candidate& best_;
  bool improved_ = false;
};

}  // namespace

void ShrinkByEdits(Trial& trial, absl::FunctionRef<bool()> stop,
                   Candidate& best) {
  const auto judge = [&](const Candidate& candidate) {
    return trial.Try(candidate);
  };
  MoveEditor(trial, judge, stop, best).Run();
}

void ShrinkBeforeSettling(Trial& trial, absl::FunctionRef<bool()> stop,
                          Candidate& best) {
  const auto judge = [&](const Candidate& candidate) {
    return trial.TrySettling(candidate, /*whole=*/false);
  };
  std::optional<Candidate> start = judge(best);
  if (!start) {
    return;
  }
  MoveEditor(trial, judge, stop, *start).Run();
  std::optional<Candidate> whole = trial.TrySettling(*start, /*whole=*/true);
  if (whole) {
    ShrinkByEdits(trial, stop, *whole);
    if (SortKey(*whole) < SortKey(best)) {
      best = *std::move(whole);
    }
  }
}

}  // namespace cq
