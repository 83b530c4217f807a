#include "checker/replay/fairness.h"

#include <algorithm>
#include <set>
#include <string>

#include "support/status_macros.h"

namespace cq {
namespace {

// A step of an action that has a budget, cut off before and after that choice.
struct PollOf {
  Step poll;
  Step with_budget;
};

std::optional<PollOf> AsPoll(const Description& description, const Step& step) {
  const ActionInfo& action =
      description.actions[IndexOf(description.actions, step.action)];
  if (!action.has_budget) {
    return std::nullopt;
  }
  const size_t indices = std::ranges::count_if(
      action.indices, [](const auto& index) { return index.count > 1; });
  PollOf parts{step, step};
  parts.poll.choices.resize(std::min(indices, step.choices.size()));
  parts.with_budget.choices.resize(std::min(indices + 1, step.choices.size()));
  return parts;
}

bool Begins(const Step& step, const Step& start) {
  return step.action == start.action &&
         std::ranges::mismatch(start.choices, step.choices).in1 ==
             start.choices.end();
}

// The first of `taken` that is of this poll, and whose budget's `owed` steps
// are all taken.
std::optional<Step> KeptBudget(const Description& description, const Step& poll,
                               std::span<const Step> owed,
                               std::span<const Step> taken) {
  for (const Step& step : taken) {
    if (!Begins(step, poll)) {
      continue;
    }
    Step kept = AsPoll(description, step)->with_budget;
    if ((kept == poll || kept.choices.back().value != "0") &&
        std::ranges::all_of(owed, [&](const Step& one) {
          return !Begins(one, kept) || std::ranges::count(taken, one) > 0;
        })) {
      return kept;
    }
  }
  return std::nullopt;
}

class RecoveryFinder {
 public:
  RecoveryFinder(Runner& runner, int duty) : runner_(runner), duty_(duty) {}

  // Whether fair steps from the runner's state can fulfil the duty. All earlier
  // calls must have returned false, since their states are skipped.
  absl::StatusOr<bool> CanFulfil() {
    CQ_ASSIGN_OR_RETURN(const Observation seen, runner_.Observe());
    if (seen.fatal || (seen.pending >> duty_ & 1) == 0) {
      return true;
    }
    CQ_ASSIGN_OR_RETURN(const std::string identity, runner_.Identity());
    if (!visited_.insert(identity).second) {
      return false;
    }
    CQ_ASSIGN_OR_RETURN(
        const std::vector<Step> steps,
        runner_.SomeEnabledSteps(/*fair_only=*/true, steps_left_));
    if (visited_.size() > kMostStates || steps.size() > steps_left_) {
      return absl::ResourceExhaustedError("too many runs follow");
    }
    steps_left_ -= steps.size();
    const std::string here = runner_.Save();
    for (const Step& step : steps) {
      runner_.Restore(here);
      CQ_ASSIGN_OR_RETURN(const std::optional<StepOutcome> outcome,
                          runner_.Run(step));
      if (!outcome || outcome->fatal) {
        continue;
      }
      CQ_ASSIGN_OR_RETURN(const bool can, CanFulfil());
      if (can) {
        return true;
      }
    }
    return false;
  }

 private:
  static constexpr size_t kMostStates = 1000;

  Runner& runner_;
  const int duty_;
  std::set<std::string> visited_;
  size_t steps_left_ = 50 * kMostStates;
};

}  // namespace

std::optional<Step> StarvedStep(const Description& description,
                                std::span<const Step> owed,
                                std::span<const Step> loop) {
  for (const Step& step : owed) {
    const std::optional<PollOf> parts = AsPoll(description, step);
    if (parts ? !KeptBudget(description, parts->poll, owed, loop)
              : std::ranges::count(loop, step) == 0) {
      return step;
    }
  }
  return std::nullopt;
}

absl::StatusOr<std::optional<std::vector<Step>>> IdleLoop(
    const Description& description, Runner& runner) {
  CQ_ASSIGN_OR_RETURN(const std::string identity, runner.Identity());
  CQ_ASSIGN_OR_RETURN(const std::vector<Step> owed,
                      runner.EnabledSteps(/*fair_only=*/true));
  const std::string saved = runner.Save();
  std::vector<Step> idle;
  for (const Step& step : owed) {
    CQ_ASSIGN_OR_RETURN(const std::optional<StepOutcome> outcome,
                        runner.Run(step));
    if (outcome && !outcome->fatal) {
      CQ_ASSIGN_OR_RETURN(const std::string after, runner.Identity());
      if (after == identity) {
        idle.push_back(step);
      }
    }
    runner.Restore(saved);
  }
  if (StarvedStep(description, owed, idle)) {
    return std::nullopt;
  }
  std::vector<Step> loop;
  if (idle.size() < owed.size()) {
    // The least budget is tried first, since it is the easiest to follow.
    std::ranges::reverse(idle);
    for (const Step& step : owed) {
      const std::optional<PollOf> parts = AsPoll(description, step);
      if (!parts ||
          Begins(step, *KeptBudget(description, parts->poll, owed, idle))) {
        loop.push_back(step);
      }
    }
  }
  return loop;
}

std::optional<size_t> LastRecoverableState(Runner& runner,
                                           std::span<const std::string> states,
                                           int duty) {
  RecoveryFinder finder(runner, duty);
  for (size_t index = states.size(); index-- > 0;) {
    runner.Restore(states[index]);
    // A fault in the model there is for a search to report, with its steps.
    const absl::StatusOr<bool> can = finder.CanFulfil();
    if (!can.ok() || *can) {
      return can.ok() && index + 1 < states.size() ? std::optional(index)
                                                   : std::nullopt;
    }
  }
  return std::nullopt;
}

}  // namespace cq
