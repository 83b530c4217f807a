#include "checker/liveness/hang_entries.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstdint>
#include <map>
#include <string>
#include <utility>

#include "checker/liveness/subgraph.h"
#include "support/status_macros.h"

namespace cq {
namespace {

class EntryFinder {
 public:
  explicit EntryFinder(Search& search)
      : search_(search),
        graph_(search.graph()),
        size_(graph_.duties.size()),
        subgraph_(search, Subgraph::Targets::kStates),
        certain_(search.budget()),
        depths_(search.budget()),
        distances_(search.budget()),
        tags_(search.budget()) {}

  absl::StatusOr<std::vector<HangPath>> Run(DutySet duties, HangsBy by) {
    if (!certain_.AssignZeroes(size_) || !distances_.AssignZeroes(size_) ||
        !(by == HangsBy::kTag ? tags_ : depths_).AssignZeroes(size_)) {
      return OutOfMemory();
    }
    CQ_RETURN_IF_ERROR(FindCertain(duties));
    if (by == HangsBy::kTag) {
      return TaggedLoops();
    }
    CQ_RETURN_IF_ERROR(FindEntries());
    std::vector<HangPath> hangs;
    for (const auto& [name, entry] : entries_) {
      HangPath hang{name.first,
                    search_.store().KeyOf(entry.source),
                    {subgraph_.StepOf(entry.label)}};
      CQ_ASSIGN_OR_RETURN(const bool hangs_there, Follow(entry.target, hang));
      if (hangs_there) {
        hangs.push_back(std::move(hang));
      }
    }
    return hangs;
  }

 private:
  static constexpr uint32_t kNeverStuck = uint32_t{1} << 30;
  static constexpr size_t kStatesInJob = 4096;
  static constexpr size_t kInspectedAtOnce = 64 << 10;

  struct Entry {
    StateId source;
    uint32_t label;
    StateId target;
    uint32_t length;  // Of the whole run.
  };

  struct FairStep {
    uint32_t label;
    StateId target;
  };

  // Runs on all workers, roughly from the last state to the first.
  template <typename Visit>
  void ForEachState(Visit visit) {
    search_.workers().Recruit(size_ / 64);
    search_.workers().pool().ForEach(
        (size_ + kStatesInJob - 1) / kStatesInJob,
        [&](int /*thread*/, size_t job) {
          const size_t end = size_ - job * kStatesInJob;
          for (StateId state = end;
               state-- > end - std::min(end, kStatesInJob);) {
            visit(state);
          }
        });
  }

  // Most edges lead to later states, so few passes from the back are needed.
  // The values only ever fall, so they end the same in any order.
  absl::Status FindCertain(DutySet duties) {
    ForEachState([&](StateId state) {
      certain_[state] = graph_.duties[state] & duties;
      distances_[state] = graph_.fair_counts[state] == 0 ? 0 : kNeverStuck;
    });
    constexpr auto kRelaxed = std::memory_order_relaxed;
    for (std::atomic<bool> changed = true; changed.exchange(false);) {
      CQ_RETURN_IF_ERROR(CheckLivenessLimits(search_));
      ForEachState([&](StateId state) {
        const std::pair before(certain_[state], distances_[state]);
        if (before.first == 0) {
          return;
        }
        auto [certain, distance] = before;
        for (const StateId next : graph_.FairSuccessors(state)) {
          certain &= std::atomic_ref(certain_[next]).load(kRelaxed);
          distance = std::min(
              distance, std::atomic_ref(distances_[next]).load(kRelaxed) + 1);
        }
        if (before != std::pair(certain, distance)) {
          std::atomic_ref(certain_[state]).store(certain, kRelaxed);
          std::atomic_ref(distances_[state]).store(distance, kRelaxed);
          if (!changed.load(kRelaxed)) {
            changed = true;
          }
        }
      });
    }
    return absl::OkStatus();
  }

  absl::Status FindEntries() {
    BudgetedVector<bool> enters(search_.budget());
    if (!enters.AssignZeroes(size_)) {
      return OutOfMemory();
    }
    // At first `depths_` has each state's last successor.
    ForEachState([&](StateId state) {
      for (const StateId next : graph_.Successors(state)) {
        depths_[state] = std::max(depths_[state], next);
        enters[state] |= (certain_[next] & ~certain_[state]) != 0;
      }
    });
    std::vector<StateId> sources;
    uint32_t depth = 0;
    StateId last_of_level = 0;
    StateId last_found = 0;
    for (StateId state = 0; state < size_; ++state) {
      last_found = std::max(last_found, std::exchange(depths_[state], depth));
      if (state == last_of_level) {
        last_of_level = last_found;
        ++depth;
      }
      if (enters[state]) {
        sources.push_back(state);
      }
      if (sources.size() == kInspectedAtOnce || state + 1 == size_) {
        CQ_RETURN_IF_ERROR(ConsiderStepsOf(std::exchange(sources, {})));
      }
    }
    return absl::OkStatus();
  }

  absl::Status ConsiderStepsOf(const std::vector<StateId>& states) {
    CQ_RETURN_IF_ERROR(subgraph_.Build(states));
    for (uint32_t node = 0; node < states.size(); ++node) {
      const StateId state = states[node];
      for (const Subgraph::Edge& edge : subgraph_.Edges(node)) {
        const StateId next = edge.target;
        for (DutySet set = next != Subgraph::kOutside
                               ? certain_[next] & ~certain_[state]
                               : 0;
             set != 0; set &= set - 1) {
          const Entry entry{state, edge.label, next,
                            depths_[state] + 1 + distances_[next]};
          Entry& best = entries_
                            .try_emplace({std::countr_zero(set),
                                          subgraph_.StepOf(edge.label).action},
                                         entry)
                            .first->second;
          best = entry.length < best.length ? entry : best;
        }
      }
    }
    return absl::OkStatus();
  }

  // The search itself reports the tags of stuck states, but not of loops.
  absl::Status FindLastingTags() {
    std::map<std::string, uint32_t> numbers = {{"", 0}};
    for (StateId state = 0; state < size_; ++state) {
      if (certain_[state] != 0 && distances_[state] >= kNeverStuck) {
        CQ_RETURN_IF_ERROR(CheckLivenessLimits(search_));
        CQ_ASSIGN_OR_RETURN(
            const std::string tag,
            search_.inspector().HangTag(search_.store().KeyOf(state)));
        tags_[state] = numbers.try_emplace(tag, numbers.size()).first->second;
      }
    }
    for (bool changed = true; std::exchange(changed, false);) {
      CQ_RETURN_IF_ERROR(CheckLivenessLimits(search_));
      for (StateId state = size_; state-- > 0;) {
        const auto differs = [&](StateId next) {
          return tags_[next] != tags_[state];
        };
        if (tags_[state] != 0 &&
            std::ranges::any_of(graph_.FairSuccessors(state), differs)) {
          tags_[state] = 0;
          changed = true;
        }
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<HangPath>> TaggedLoops() {
    CQ_RETURN_IF_ERROR(FindLastingTags());
    std::vector<HangPath> hangs;
    std::map<uint32_t, DutySet> shown = {{0, ~DutySet{0}}};
    for (StateId state = 0; state < size_; ++state) {
      DutySet& duties = shown[tags_[state]];
      for (DutySet set = certain_[state] & ~duties; set != 0; set &= set - 1) {
        HangPath hang{std::countr_zero(set), search_.store().KeyOf(state)};
        CQ_ASSIGN_OR_RETURN(const bool hangs_there, Follow(state, hang));
        if (hangs_there) {
          duties |= DutySet{1} << hang.duty;
          hangs.push_back(std::move(hang));
        }
      }
    }
    return hangs;
  }

  absl::StatusOr<Inspection> Inspect(StateId state) {
    return search_.inspector().Inspect(search_.store().KeyOf(state));
  }

  std::optional<StateId> Find(const Inspection::Transition& step) const {
    return step.target ? search_.store().Find(*step.target) : std::nullopt;
  }

  // Returns nothing if a fair step is fatal, since a fair run then does not
  // hang. With `one_budget`, each poll uses only its smallest budget.
  absl::StatusOr<std::optional<std::vector<FairStep>>> FairSteps(
      StateId state, bool one_budget) {
    CQ_ASSIGN_OR_RETURN(const Inspection inspection, Inspect(state));
    std::vector<FairStep> steps;
    for (const Inspection::Transition& step : inspection.transitions) {
      const std::optional<StateId> next = Find(step);
      if (step.fair && !next) {
        return std::nullopt;
      }
      const auto smaller = [&](const Inspection::Transition& other) {
        return other.poll == step.poll && other.budget < step.budget;
      };
      if (step.fair &&
          !(one_budget && step.poll >= 0 &&
            std::ranges::any_of(inspection.transitions, smaller))) {
        steps.push_back({step.label, *next});
      }
    }
    return steps;
  }

  // Takes fair steps to a stuck state, or else round a fair cycle.
  absl::StatusOr<bool> Follow(StateId state, HangPath& hang) {
    while (distances_[state] < kNeverStuck) {
      CQ_ASSIGN_OR_RETURN(const auto steps, FairSteps(state, false));
      if (!steps || distances_[state] == 0) {
        return steps.has_value();
      }
      const FairStep step = std::ranges::min(
          *steps, {}, [&](FairStep one) { return distances_[one.target]; });
      hang.steps.push_back(search_.inspector().StepOf(step.label));
      state = step.target;
    }
    return FollowToCycle(state, hang);
  }

  // A round takes each fair step of its first state, unless another disables it
  // first. So rounds that come back to a state are a fair cycle.
  absl::StatusOr<bool> FollowToCycle(StateId state, HangPath& hang) {
    std::map<StateId, size_t> round_starts;
    while (round_starts.try_emplace(state, hang.steps.size()).second) {
      CQ_ASSIGN_OR_RETURN(const auto owed, FairSteps(state, true));
      if (!owed) {
        return false;
      }
      for (const FairStep& wanted : *owed) {
        CQ_ASSIGN_OR_RETURN(const auto steps, FairSteps(state, true));
        if (!steps) {
          return false;
        }
        const auto step =
            std::ranges::find(*steps, wanted.label, &FairStep::label);
        if (step != steps->end()) {
          hang.steps.push_back(search_.inspector().StepOf(step->label));
          state = step->target;
        }
      }
    }
    hang.loop_start = round_starts[state];
    return true;
  }

  Search& search_;
  const DutyGraph& graph_;
  const StateId size_;
  Subgraph subgraph_;
  // The duties that no fair run from each state fulfils.
  BudgetedVector<DutySet> certain_;
  BudgetedVector<uint32_t> depths_;
  // For a state with such a duty: the fewest fair steps to a stuck one.
  BudgetedVector<uint32_t> distances_;
  // For a state that can only loop: the number of its tag, if all its fair
  // successors have the same one. Otherwise 0.
  BudgetedVector<uint32_t> tags_;
  std::map<std::pair<int, std::string>, Entry> entries_;
};

}  // namespace

absl::StatusOr<std::vector<HangPath>> FindHangEntries(Search& search,
                                                      DutySet duties,
                                                      HangsBy by) {
  return EntryFinder(search).Run(duties, by);
}

}  // namespace cq
