#include "checker/reduction_audit.h"

#include <algorithm>
#include <memory>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "core/trace.h"
#include "support/status_macros.h"

namespace cq {
namespace {

using Transition = Inspection::Transition;

bool SameOutcome(const Transition& a, const Transition& b) {
  return a.target == b.target && a.violations == b.violations;
}

class ReductionAuditor {
 public:
  ReductionAuditor(Expander& full, Expander& reducing,
                   std::span<const Step> from, uint32_t seed)
      : full_(full), reducing_(reducing), from_(from), random_(seed) {}

  // Returns how many states it has audited.
  absl::StatusOr<int> Walk() {
    steps_.clear();
    weights_.clear();
    CQ_ASSIGN_OR_RETURN(Key state, full_.StateAfter(from_));
    CQ_ASSIGN_OR_RETURN(Key reduced, reducing_.StateAfter(from_));
    while (true) {
      // Both expanders pack alike, so either can take the other's key.
      CQ_ASSIGN_OR_RETURN(const Inspection from_state,
                          reducing_.Inspect(state));
      CQ_RETURN_IF_ERROR(CompareSteps(from_state, reduced));
      CQ_RETURN_IF_ERROR(CompareDuties(state, reduced));
      CQ_ASSIGN_OR_RETURN(const Inspection plain, full_.Inspect(state));
      const int next = Pick(plain, state);
      if (next < 0 || steps_.size() == kLongestWalk) {
        return steps_.size() + 1;
      }
      steps_.push_back(full_.StepOf(plain.transitions[next].label));
      state = plain.transitions[next].target.value_or(Key());
      reduced = from_state.transitions[next].target.value_or(Key());
    }
  }

 private:
  static constexpr size_t kLongestWalk = 40;

  absl::Status CompareSteps(const Inspection& from_state, const Key& reduced) {
    CQ_ASSIGN_OR_RETURN(const Inspection from_reduced,
                        reducing_.Inspect(reduced));
    for (const Transition& kept : from_reduced.transitions) {
      const auto twin = std::ranges::find(from_state.transitions, kept.label,
                                          &Transition::label);
      if (twin == from_state.transitions.end()) {
        return Differs("only the reduced state has", kept);
      }
      if (!SameOutcome(*twin, kept)) {
        return Differs("reducing changes the outcome of", kept);
      }
    }
    // The reduced state may lack a step that does nothing, or an unfair step if
    // another has the same outcome.
    for (const Transition& step : from_state.transitions) {
      const bool idle = step.target == reduced && step.violations.empty();
      if (!idle && std::ranges::none_of(
                       from_reduced.transitions, [&](const Transition& kept) {
                         return step.fair
                                    ? kept.label == step.label
                                    : !kept.fair && SameOutcome(kept, step);
                       })) {
        return Differs("the reduced state lacks", step);
      }
    }
    return absl::OkStatus();
  }

  absl::Status CompareDuties(const Key& state, const Key& reduced) {
    Key both = state;
    both.insert(both.end(), reduced.begin(), reduced.end());
    CQ_RETURN_IF_ERROR(full_.Expand(both, expansion_));
    return expansion_.duties[0] == expansion_.duties[1]
               ? absl::OkStatus()
               : Differs("reducing changes the pending duties");
  }

  // Each walk weights the actions differently, so that some fill the queues,
  // some fail early, and some poll late. Returns -1 if no step changes the
  // state.
  int Pick(const Inspection& inspection, const Key& state) {
    int picked = -1;
    double best = 0;
    for (int i = 0; i < std::ssize(inspection.transitions); ++i) {
      const Transition& transition = inspection.transitions[i];
      if (!transition.target || transition.target == state) {
        continue;
      }
      const double time = std::exponential_distribution<>(
          WeightOf(full_.StepOf(transition.label).action))(random_);
      if (picked < 0 || time < best) {
        picked = i;
        best = time;
      }
    }
    return picked;
  }

  double WeightOf(const std::string& action) {
    for (const auto& [name, weight] : weights_) {
      if (name == action) {
        return weight;
      }
    }
    return weights_.emplace_back(action, 1U << random_() % 6).second;
  }

  absl::Status Differs(const char* how, const Transition& step) const {
    return Differs(
        absl::StrCat(how, " '", StepText(reducing_.StepOf(step.label)), "'"));
  }

  absl::Status Differs(std::string message) const {
    message += " after these steps:";
    for (const Step& step : steps_) {
      absl::StrAppend(&message, "\n  ", StepText(step));
    }
    return absl::AbortedError(message);
  }

  Expander& full_;
  Expander& reducing_;
  std::span<const Step> from_;
  std::mt19937 random_;
  std::vector<Step> steps_;
  std::vector<std::pair<std::string, double>> weights_;
  Expansion expansion_;
};

}  // namespace

absl::Status AuditReduction(const System& system, int states,
                            std::span<const Step> from) {
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Expander> full,
                      system.NewExpander({.reduce = false}));
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Expander> reducing,
                      system.NewExpander({.reduce = true}));
  ReductionAuditor auditor(*full, *reducing, from, /*seed=*/1);
  while (states > 0) {
    CQ_ASSIGN_OR_RETURN(const int audited, auditor.Walk());
    states -= audited;
  }
  return absl::OkStatus();
}

}  // namespace cq
