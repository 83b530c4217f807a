#include "checker/minimize/switches.h"

#include <algorithm>
#include <bit>
#include <map>
#include <string>
#include <utility>

namespace cq {
namespace {

// A turn that goes on for longer is taken to be spinning.
constexpr int kLongestTurn = 2000;
// How often each thread gets a turn once the schedule has run out.
constexpr int kLastRounds = 8;
constexpr Pick kMostPicksTried = 8;

struct ThreadTurn {
  int thread = 0;
  int steps = kLongestTurn;  // It ends sooner if the thread blocks.
};

// A thread, and the name of a choice.
using ThreadChoice = std::pair<int, std::string>;

// Choices are kept apart from the turns, so that each stays with its place in
// the code when a turn grows or shrinks.
struct Schedule {
  std::vector<ThreadTurn> turns;
  std::map<ThreadChoice, std::vector<Pick>> picks;
};

class SchedulePicker final : public Picker {
 public:
  explicit SchedulePicker(const Schedule& schedule) : schedule_(schedule) {}

  Pick PickFor(const abi::Choice& choice, int /*position*/) override {
    if (PickCount(choice) == 1) {
      return 0;
    }
    const ThreadChoice thread_choice(thread, choice.name);
    const auto picks = schedule_.picks.find(thread_choice);
    const size_t index = made_[thread_choice]++;
    return picks != schedule_.picks.end() && index < picks->second.size()
               ? picks->second[index]
               : 0;
  }

  int thread = 0;

 private:
  const Schedule& schedule_;
  std::map<ThreadChoice, size_t> made_;
};

struct RecordingPicker final : Picker {
  Pick PickFor(const abi::Choice& choice, int position) override {
    const Pick pick = move->picks[position];
    if (PickCount(choice) > 1) {
      schedule.picks[{move->action, choice.name}].push_back(pick);
    }
    return pick;
  }

  const Move* move = nullptr;
  Schedule schedule;
};

std::pair<int, int> Cost(const Candidate& candidate) {
  int switches = 0;
  for (int i = 1; i < candidate.size(); ++i) {
    switches += candidate.moves[i].action != candidate.moves[i - 1].action;
  }
  return {switches, candidate.size()};
}

class ScheduleEditor {
 public:
  ScheduleEditor(Trial& trial, absl::FunctionRef<bool()> stop, Candidate& best)
      : trial_(trial), stop_(stop), best_(best) {
    Record();
  }

  void Run() {
    do {
      improved_ = false;
      DeleteTurns();
      EditChoices();
      for (int turn = 0; Has(turn);) {
        turn += OfferLonger(turn) || OfferJoined(turn) ? 0 : 1;
      }
      if (!improved_) {
        EditChoicesAndTurns();
      }
      if (!improved_) {
        MoveTurns();
      }
    } while (improved_);
  }

 private:
  bool Has(int turn) const {
    return turn < std::ssize(schedule_.turns) && !stop_();
  }

  // Finds the schedule of the best run, as far as its loop.
  void Record() {
    RecordingPicker picker;
    std::vector<ThreadTurn>& turns = picker.schedule.turns;
    trial_.Play([&](Player& player) {
      for (const Move& move :
           std::span(best_.moves).first(best_.loop_start())) {
        if (turns.empty() || turns.back().thread != move.action) {
          turns.push_back({move.action, 0});
        }
        picker.move = &move;
        player.Take(move.action, picker);
        const bool goes_on =
            !player.ended() &&
            std::ranges::count(player.Enabled(), move.action) > 0;
        turns.back().steps = goes_on ? turns.back().steps + 1 : kLongestTurn;
      }
    });
    schedule_ = std::move(picker.schedule);
  }

  Moves Play(const Schedule& schedule, int last_rounds) {
    SchedulePicker picker(schedule);
    return trial_.Play([&](Player& player) {
      const auto take = [&](const ThreadTurn& turn) {
        picker.thread = turn.thread;
        for (int left = turn.steps;
             left > 0 && player.Take(turn.thread, picker); --left) {
        }
      };
      std::ranges::for_each(schedule.turns, take);
      const int threads = static_cast<int>(player.actions().size());
      const int last =
          schedule.turns.empty() ? 0 : schedule.turns.back().thread;
      for (int turn = 0; turn < last_rounds * threads; ++turn) {
        take({(last + turn) % threads});
      }
    });
  }

  std::optional<Candidate> Judge(const Schedule& schedule) {
    if (best_.loop_length == 0) {
      const Candidate played{Play(schedule, kLastRounds)};
      // A hang needs all of its steps, and is slow to confirm.
      return trial_.seeks_hang() && Cost(played) >= Cost(best_)
                 ? std::nullopt
                 : trial_.Try(played);
    }
    const Candidate stem{Play(schedule, /*last_rounds=*/0)};
    Candidate lasso{stem.moves, best_.loop_length};
    lasso.moves.insert(lasso.moves.end(), best_.moves.end() - best_.loop_length,
                       best_.moves.end());
    std::optional<Candidate> taken = trial_.Try(lasso);
    return taken ? taken : trial_.TrySettling(stem, /*whole=*/true);
  }

  bool Offer(const Schedule& schedule) {
    std::optional<Candidate> taken = stop_() ? std::nullopt : Judge(schedule);
    if (!taken || Cost(*taken) >= Cost(best_)) {
      return false;
    }
    best_ = *std::move(taken);
    Record();
    improved_ = true;
    return true;
  }

  static Schedule Without(Schedule schedule, int first, int count) {
    std::vector<ThreadTurn>& turns = schedule.turns;
    turns.erase(turns.begin() + first,
                turns.begin() + std::min<size_t>(first + count, turns.size()));
    return schedule;
  }

  void DeleteTurns() {
    for (int count = std::bit_ceil(schedule_.turns.size()); count > 0;
         count /= 2) {
      for (int first = 0; Has(first);) {
        first += Offer(Without(schedule_, first, count)) ? 0 : count;
      }
    }
  }

  bool OfferLonger(int turn) {
    Schedule longer = schedule_;
    return std::exchange(longer.turns[turn].steps, kLongestTurn) !=
               kLongestTurn &&
           Offer(longer);
  }

  // Joins a turn with its thread's next, in the place of either.
  bool OfferJoined(int turn) {
    const std::vector<ThreadTurn> turns = schedule_.turns;
    const int next = static_cast<int>(
        std::ranges::find(turns.begin() + turn + 1, turns.end(),
                          turns[turn].thread, &ThreadTurn::thread) -
        turns.begin());
    if (next == std::ssize(turns)) {
      return false;
    }
    Schedule joined = schedule_;
    joined.turns[turn].steps = joined.turns[next].steps =
        std::min(turns[turn].steps + turns[next].steps, kLongestTurn);
    return Offer(Without(joined, next, 1)) || Offer(Without(joined, turn, 1));
  }

  // Tries each schedule with one choice dropped, or made otherwise, until one
  // is taken. A long run has too many to list.
  bool AnyOtherChoice(absl::FunctionRef<bool(const Schedule&)> is_taken) {
    const Schedule before = schedule_;
    for (const auto& [thread_choice, picks] : before.picks) {
      for (int index = 0; index < std::ssize(picks) && !stop_(); ++index) {
        Schedule other = before;
        std::vector<Pick>& edited = other.picks[thread_choice];
        edited.erase(edited.begin() + index);
        if (is_taken(other)) {
          return true;
        }
        edited = picks;
        for (edited[index] = 0; edited[index] < kMostPicksTried;
             ++edited[index]) {
          if (edited[index] != picks[index] && is_taken(other)) {
            return true;
          }
        }
      }
    }
    return false;
  }

  void EditChoices() {
    while (
        AnyOtherChoice([&](const Schedule& other) { return Offer(other); })) {
    }
  }

  // A thread that does less needs fewer turns, so this edits both at once.
  void EditChoicesAndTurns() {
    AnyOtherChoice([&](const Schedule& other) {
      for (int turn = 0; Has(turn); ++turn) {
        if (Offer(Without(other, turn, 1)) || Offer(Without(other, turn, 2))) {
          return true;
        }
      }
      return false;
    });
  }

  void MoveTurns() {
    for (int from = 0; Has(from); ++from) {
      for (int to = 0; Has(from) && Has(to); ++to) {
        Schedule moved = Without(schedule_, from, 1);
        moved.turns.insert(moved.turns.begin() + to, schedule_.turns[from]);
        Offer(moved);
      }
    }
  }

  Trial& trial_;
  absl::FunctionRef<bool()> stop_;
  Candidate& best_;
  Schedule schedule_;
  bool improved_ = false;
};

}  // namespace

void ShrinkSwitches(Trial& trial, absl::FunctionRef<bool()> stop,
                    Candidate& best) {
  ScheduleEditor(trial, stop, best).Run();
}

}  // namespace cq
