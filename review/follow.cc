#include "review/follow.h"

#include <algorithm>
#include <memory>
#include <numeric>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "support/status_macros.h"

namespace cq {
namespace {

// How many steps a patch may have added to one turn.
constexpr size_t kMostAddedSteps = 400;
// How often each thread may run once the scenario has run out.
constexpr int kLastRounds = 4;
// Each doubtful turn multiplies the runs, so only so many are kept after each.
constexpr size_t kBeamWidths[] = {1, 6, 48};
// How many other lengths one turn gets, while the rest keep their nearest.
constexpr size_t kOtherLengths = 24;
// A beam search is skipped if it would take more steps than this.
constexpr size_t kMostBeamSteps = 30'000'000;

// The edit distance from a turn's functions to a list that grows. A step that
// only has another name costs half of one that is added or missing.
class TurnDistance {
 public:
  static constexpr int kGap = 2;

  explicit TurnDistance(const std::vector<std::string>& functions)
      : functions_(functions), row_(functions.size() + 1) {
    for (size_t i = 0; i < row_.size(); ++i) {
      row_[i] = kGap * static_cast<int>(i);
    }
  }

  void Append(const char* function) {
    int diagonal = std::exchange(row_[0], row_[0] + kGap);
    for (size_t i = 1; i < row_.size(); ++i) {
      const int renamed = diagonal + (functions_[i - 1] == function ? 0 : 1);
      diagonal = row_[i];
      row_[i] = std::min({renamed, row_[i] + kGap, row_[i - 1] + kGap});
    }
  }

  int now() const { return row_.back(); }
  // A lower bound on the distance, whatever is appended.
  int floor() const { return std::ranges::min(row_); }

 private:
  const std::vector<std::string>& functions_;
  std::vector<int> row_;
};

using Accept = absl::FunctionRef<absl::StatusOr<bool>(const PlayedRun&)>;

// The start of a run, and its edit distance from the scenario so far.
struct RunPrefix {
  std::shared_ptr<const Moves> moves = std::make_shared<Moves>();
  size_t steps = 0;
  ScenarioPicker::Counts made;
  int distance = 0;
};

class ScenarioFollower {
 public:
  ScenarioFollower(const Scenario& scenario, RunPlayer& target)
      : scenario_(scenario), target_(target), player_(target.player()) {}

  // Makes one run. A turn that did not block ends after as many steps in its
  // last function as the original took there. That is enough unless the patch
  // changes that function.
  absl::StatusOr<PlayedRun> ByLastFunctions() {
    return target_.Play([&] {
      ScenarioPicker picker(scenario_);
      for (const Scenario::Turn& turn : scenario_.turns) {
        const std::string& last = turn.functions.back();
        auto left = std::ranges::count(turn.functions, last);
        for (size_t steps = 0;
             (left > 0 || turn.blocks) && Take(turn, steps, picker); ++steps) {
          left -= last == picker.function() ? 1 : 0;
        }
      }
      return End(picker);
    });
  }

  absl::StatusOr<bool> ByBeam(size_t width, Accept accept) {
    return Complete(RunPrefix(), scenario_.turns, width, accept);
  }

  // A patch inside a long function can move one switch far. A beam then drops
  // the right place for many that are a little wrong.
  absl::StatusOr<bool> ByOneMovedSwitch(Accept accept) {
    std::vector<RunPrefix> prefixes(1);
    for (std::span rest = scenario_.turns; !rest.empty();
         rest = rest.subspan(1)) {
      const size_t width = rest[0].blocks ? 1 : kOtherLengths + 1;
      CQ_ASSIGN_OR_RETURN(prefixes, Extend({prefixes[0]}, rest[0], width));
      for (const RunPrefix& other : std::span(prefixes).subspan(1)) {
        if (absl::StatusOr<bool> taken =
                Complete(other, rest.subspan(1), 1, accept);
            taken.value_or(true)) {
          return taken;
        }
      }
    }
    return false;
  }

 private:
  absl::StatusOr<bool> Complete(const RunPrefix& start,
                                std::span<const Scenario::Turn> turns,
                                size_t width, Accept accept) {
    std::vector<RunPrefix> prefixes = {start};
    for (const Scenario::Turn& turn : turns) {
      CQ_ASSIGN_OR_RETURN(prefixes, Extend(prefixes, turn, width));
    }
    prefixes.resize(std::min(prefixes.size(), width));
    for (const RunPrefix& prefix : prefixes) {
      CQ_ASSIGN_OR_RETURN(const PlayedRun run, target_.Play([&] {
        ScenarioPicker picker = Resume(prefix);
        return End(picker);
      }));
      if (absl::StatusOr<bool> taken = accept(run); taken.value_or(true)) {
        return taken;
      }
    }
    return false;
  }

  ScenarioPicker Resume(const RunPrefix& prefix) {
    player_.TakeAll(std::span(*prefix.moves).first(prefix.steps));
    return ScenarioPicker(scenario_, prefix.made);
  }

  int ThreadOf(const Scenario::Turn& turn) const {
    return IndexOf(player_.actions(), turn.thread);
  }

  bool Take(const Scenario::Turn& turn, size_t taken, ScenarioPicker& picker) {
    return taken < turn.functions.size() + kMostAddedSteps &&
           picker.Take(
               player_, ThreadOf(turn),
               taken == 0 ? turn.reorderings : std::span<const NamedValue>());
  }

  // Extends each prefix by one turn. The result is sorted by distance.
  absl::StatusOr<std::vector<RunPrefix>> Extend(
      const std::vector<RunPrefix>& prefixes, const Scenario::Turn& turn,
      size_t width) {
    std::vector<RunPrefix> longer;
    // Most switches do not matter, so many prefixes lead to one state.
    std::set<std::pair<uint64_t, ScenarioPicker::Counts>> states;
    for (size_t i = 0;
         i < std::min(prefixes.size(), 3 * width) && states.size() < width;
         ++i) {
      const size_t first = longer.size();
      CQ_RETURN_IF_ERROR(player_.Play([&] {
        ScenarioPicker picker = Resume(prefixes[i]);
        const uint64_t state =
            player_.ended() ? 0 : player_.stepper().Fingerprint();
        if (states.emplace(state, picker.made()).second) {
          AddEachLength(prefixes[i], turn, static_cast<int>(width), picker,
                        longer);
        }
      }));
      const auto moves = std::make_shared<const Moves>(player_.Log());
      for (RunPrefix& prefix : std::span(longer).subspan(first)) {
        prefix.moves = moves;
      }
    }
    std::ranges::sort(longer, {}, &RunPrefix::distance);
    return longer;
  }

  void AddEachLength(const RunPrefix& prefix, const Scenario::Turn& turn,
                     int width, ScenarioPicker& picker,
                     std::vector<RunPrefix>& longer) {
    // If the original turn blocked, prefer a length at which this one does too.
    const int penalty = turn.blocks ? 2 * TurnDistance::kGap : 0;
    const int margin = TurnDistance::kGap * width + penalty;
    TurnDistance distance(turn.functions);
    std::vector<RunPrefix> lengths;
    int nearest = distance.now();
    for (size_t steps = 0; distance.floor() <= nearest + margin; ++steps) {
      nearest = std::min(nearest, distance.now());
      lengths.push_back(
          {.steps = prefix.steps + steps,
           .made = picker.made(),
           .distance = prefix.distance + distance.now() + penalty});
      if (!Take(turn, steps, picker)) {
        lengths.back().distance -= penalty;
        break;
      }
      distance.Append(picker.function());
    }
    std::ranges::sort(lengths, {}, &RunPrefix::distance);
    lengths.resize(std::min<size_t>(lengths.size(), width));
    std::ranges::move(lengths, std::back_inserter(longer));
  }

  std::optional<Hang> End(ScenarioPicker& picker) {
    if (scenario_.ending == Scenario::Ending::kViolation) {
      return std::nullopt;
    }
    if (scenario_.ending == Scenario::Ending::kLoop) {
      return target_.LookForLoop();
    }
    // Let the threads finish. If that takes a choice which the scenario lacks,
    // this is a different run, and its hang does not count.
    const int guesses = picker.guesses();
    for (int round = 0; round < kLastRounds; ++round) {
      for (int thread = 0; thread < std::ssize(player_.actions()); ++thread) {
        for (size_t steps = 0;
             steps < kMostAddedSteps && picker.Take(player_, thread); ++steps) {
        }
      }
    }
    return picker.guesses() == guesses
               ? JudgeLoop(player_, target_.duties(), {})
               : std::nullopt;
  }

  const Scenario& scenario_;
  RunPlayer& target_;
  Player& player_;
};

}  // namespace

absl::StatusOr<bool> FollowScenario(
    const Scenario& scenario, RunPlayer& target,
    absl::FunctionRef<absl::StatusOr<bool>(const PlayedRun&)> accept) {
  ScenarioFollower follower(scenario, target);
  CQ_ASSIGN_OR_RETURN(const PlayedRun run, follower.ByLastFunctions());
  CQ_ASSIGN_OR_RETURN(bool taken, accept(run));
  // Each turn plays its prefixes again from the start.
  size_t steps = 0;
  size_t steps_of_pass = 0;
  for (const Scenario::Turn& turn : scenario.turns) {
    steps_of_pass += steps += turn.functions.size();
  }
  for (const size_t width : kBeamWidths) {
    if (!taken && width * steps_of_pass <= kMostBeamSteps) {
      CQ_ASSIGN_OR_RETURN(taken, follower.ByBeam(width, accept));
    }
  }
  if (!taken &&
      kOtherLengths * scenario.turns.size() * steps_of_pass <= kMostBeamSteps) {
    return follower.ByOneMovedSwitch(accept);
  }
  return taken;
}

}  // namespace cq
