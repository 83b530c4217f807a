#include "checker/minimize/shrink.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "checker/minimize/edits.h"
#include "checker/minimize/switches.h"
#include "checker/replay/replay.h"
#include "support/status_macros.h"

namespace cq {
namespace {

bool IsSize(const ParameterInfo& parameter) {
  return parameter.kind == ParameterKind::kBound &&
         parameter.type == ValueType::kInteger;
}

class Shrinker {
 public:
  Shrinker(const Model& model, Trace trace, const Limits& limits)
      : model_(model), limits_(limits), trace_(std::move(trace)) {}

  // False if the trace does not show the target when it is stepped by number.
  absl::StatusOr<bool> Start(ShrinkTarget target) {
    CQ_ASSIGN_OR_RETURN(
        const std::unique_ptr<System> system,
        model_.Instantiate(Profile::kWide, trace_.settings, Purpose::kCheck));
    trace_ = system->Unfolded(std::move(trace_));
    CQ_ASSIGN_OR_RETURN(
        trial_, Trial::Create(model_, trace_.settings, std::move(target),
                              trace_.steps.size()));
    std::optional<Candidate> start = trial_->Try(trace_);
    best_ = start.value_or(Candidate());
    return start.has_value();
  }

  // Whether the run may go on after the state that shows its cause.
  bool may_have_overrun() const {
    return trial_->cause_is_in_state() && best_.size() > Trial::kObservedSteps;
  }

  Trace Shrink() {
    const auto stop = [&] { return Expired(limits_); };
    // Choices are lowered before parameters. Otherwise a large value that was
    // only noise could show the cause by itself at small bounds.
    const bool folds = trial_->system().folds_steps();
    if (trial_->seeks_hang() && !folds) {
      ShrinkBeforeSettling(*trial_, stop, best_);
    }
    do {
      (folds ? ShrinkSwitches : ShrinkByEdits)(*trial_, stop, best_);
    } while (TrySettings(AtMostDefaults(trial_->system())) ||
             LowerBounds(&ParameterInfo::check_default));
    return trial_->system().Folded(Named());
  }

  Trace Tighten() {
    same_length_ = true;
    while (LowerBounds(&ParameterInfo::min)) {
    }
    return trial_->system().Folded(Named());
  }

 private:
  const Trace& Named() {
    trial_->Name(best_, trace_);
    return trace_;
  }

  bool TrySettings(const Settings& settings) {
    if (Expired(limits_)) {
      return false;
    }
    // A model may refuse these values together.
    absl::StatusOr<std::unique_ptr<Trial>> trial =
        Trial::Create(model_, settings, trial_->target(), best_.size());
    if (!trial.ok() || (*trial)->system().configuration().values ==
                           trial_->system().configuration().values) {
      return false;
    }
    std::optional<Candidate> taken = (*trial)->Try(Named());
    if (!taken || (same_length_ && taken->size() != best_.size())) {
      return false;
    }
    trial_ = *std::move(trial);
    best_ = *std::move(taken);
    return true;
  }

  bool LowerBounds(int64_t ParameterInfo::* floor) {
    bool lowered = false;
    const std::vector<ParameterInfo> parameters =
        trial_->system().description().parameters;
    for (size_t i = 0; i < parameters.size(); ++i) {
      const auto value = [&] {
        return trial_->system().configuration().values[i];
      };
      // The floor first, and then by halves.
      for (int64_t low = parameters[i].*floor, next = low;
           IsSize(parameters[i]) && low < value();
           next = low + (value() - low) / 2) {
        Settings settings = trial_->system().configuration().settings;
        settings.set.push_back({parameters[i].name, absl::StrCat(next)});
        if (TrySettings(settings)) {
          lowered = true;
        } else {
          low = next + 1;
        }
      }
    }
    return lowered;
  }

  const Model& model_;
  const Limits& limits_;
  Trace trace_;
  std::unique_ptr<Trial> trial_;
  Candidate best_;
  bool same_length_ = false;
};

// Tries first without checking invariants after every step of a long run. That
// fails if the cause is an invariant's, or if a fatal one is passed over.
absl::StatusOr<Finding> Rework(const Model& model, const Finding& finding,
                               const Limits& limits,
                               Trace (Shrinker::*rework)()) {
  for (const bool observe_always : {false, true}) {
    Shrinker shrinker(model, finding.trace, limits);
    CQ_ASSIGN_OR_RETURN(const bool shows,
                        shrinker.Start({.cause = finding.cause,
                                        .observe_always = observe_always}));
    if (!shows) {
      continue;
    }
    const Trace trace = (shrinker.*rework)();
    absl::StatusOr<Finding> confirmed = Confirm(model, trace);
    if (confirmed.ok() && (observe_always || !shrinker.may_have_overrun())) {
      return confirmed;
    }
  }
  return absl::InternalError(absl::StrCat(
      "the model is broken: it is not deterministic, since a trace for ",
      finding.cause.property, " does not do the same each time"));
}

}  // namespace

bool Expired(const Limits& limits) {
  return (limits.interrupted != nullptr && *limits.interrupted) ||
         (limits.deadline != absl::InfiniteFuture() &&
          absl::Now() >= limits.deadline);
}

absl::StatusOr<Finding> Confirm(const Model& model, const Trace& trace) {
  CQ_ASSIGN_OR_RETURN(const Replayed replayed, Replay(model, trace));
  if (const Finding* finding = ExpectedFinding(replayed.result, trace)) {
    return *finding;
  }
  if (replayed.blocked_at) {
    return absl::FailedPreconditionError(replayed.result.incomplete);
  }
  return absl::NotFoundError(
      absl::StrCat("the steps do not break ", trace.expect,
                   trace.cause.empty() ? "" : " with that cause",
                   replayed.result.incomplete.empty() ? "" : ": ",
                   replayed.result.incomplete));
}

absl::StatusOr<Finding> Shrink(const Model& model, const Finding& finding,
                               const Limits& limits) {
  CQ_ASSIGN_OR_RETURN(Finding shrunk,
                      Rework(model, finding, limits, &Shrinker::Shrink));
  shrunk.minimality =
      Expired(limits) ? Minimality::kUnfinished : Minimality::kIrreducible;
  return shrunk;
}

absl::StatusOr<Trace> ShrinkFault(const Model& model, const Trace& trace,
                                  const std::string& fault_key,
                                  const Limits& limits) {
  Shrinker shrinker(model, trace, limits);
  CQ_ASSIGN_OR_RETURN(
      const bool shows,
      shrinker.Start({.fault = fault_key, .observe_always = true}));
  return shows ? shrinker.Shrink() : trace;
}

absl::StatusOr<Finding> Tighten(const Model& model, const Finding& finding,
                                const Limits& limits) {
  return Rework(model, finding, limits, &Shrinker::Tighten);
}

Settings AtMostDefaults(const System& system) {
  Settings settings = system.configuration().settings;
  const std::vector<ParameterInfo>& parameters =
      system.description().parameters;
  for (NamedValue& setting : settings.set) {
    const int index = IndexOf(parameters, setting.name);
    if (IsSize(parameters[index])) {
      setting.value =
          absl::StrCat(std::min(parameters[index].check_default,
                                system.configuration().values[index]));
    }
  }
  return settings;
}

}  // namespace cq
