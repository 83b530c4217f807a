#include "checker/verdicts.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "checker/replay/replay.h"
#include "checker/search/paths.h"
#include "checker/vacuity.h"
#include "support/status_macros.h"

namespace cq {
namespace {

bool Fails(const PropertyResult& property) {
  return !std::ranges::all_of(property.findings, &Finding::known);
}

absl::Status DoesNotReplay(const Trace& trace, const std::string& detail) {
  std::string message = absl::StrCat(
      "the model is broken: a trace for ", trace.expect, " (", trace.cause,
      ") does not replay", detail.empty() ? "" : ", because ", detail,
      ". The model is not deterministic, differs between profiles, or has a "
      "Reduce() that changes behaviour. The steps:");
  for (const Step& step : trace.steps) {
    absl::StrAppend(&message, "\n  ", StepText(step));
  }
  return absl::InternalError(message);
}

// A runner will not do here: its state has parts that the search leaves out.
absl::StatusOr<Key> StateAtEnd(Expander& expander, std::span<const Step> from,
                               std::span<const Step> path) {
  CQ_ASSIGN_OR_RETURN(Key state, expander.StateAfter(from));
  for (const Step& step : path) {
    CQ_ASSIGN_OR_RETURN(const Inspection inspection, expander.Inspect(state));
    const auto taken =
        std::ranges::find_if(inspection.transitions, [&](const auto& one) {
          return one.target && expander.StepOf(one.label) == step;
        });
    if (taken == inspection.transitions.end()) {
      return SuccessorsChanged();
    }
    state = *taken->target;
  }
  return state;
}

// Where a hang's loop starts, once `steps` are no longer merged. A merged step
// that changes nothing is then a loop, so those of a stuck state are appended.
absl::StatusOr<size_t> UnmergeLoop(Expander& expander,
                                   std::span<const Step> from,
                                   std::vector<Step>& steps,
                                   std::optional<size_t> loop_start) {
  std::vector<Step> stem = steps;
  stem.resize(loop_start.value_or(steps.size()));
  CQ_ASSIGN_OR_RETURN(stem, expander.RealSteps(from, stem));
  if (!loop_start) {
    CQ_ASSIGN_OR_RETURN(const Key state, StateAtEnd(expander, from, steps));
    CQ_ASSIGN_OR_RETURN(const Inspection stuck, expander.Inspect(state));
    for (const Inspection::Transition& transition : stuck.transitions) {
      if (transition.fair) {
        steps.push_back(expander.StepOf(transition.label));
      }
    }
  }
  return stem.size();
}

}  // namespace

absl::StatusOr<Verdicts> Verdicts::For(const Model& model, const System& system,
                                       const CheckOptions& options) {
  const Description& description = system.description();
  for (const std::string& name : options.properties) {
    if (IndexOf(description.properties, name) < 0) {
      return UnknownName("property", name, NamesOf(description.properties));
    }
  }
  Verdicts verdicts(model, system, options);
  Result& result = verdicts.result_;
  result = {.command = "check",
            .model = model.name(),
            .description = description,
            .configuration = system.configuration(),
            .from = options.from};
  result.notes = description.caveats;
  for (const PropertyInfo& info : description.properties) {
    const bool selected =
        info.checked && (options.properties.empty() ||
                         std::ranges::count(options.properties, info.name) > 0);
    result.properties.push_back(
        {.info = info,
         .verdict = selected ? Verdict::kInconclusive : Verdict::kNotChecked});
  }
  return verdicts;
}

DutySet Verdicts::DutiesOf(PropertyKind kind) const {
  DutySet duties = 0;
  for (size_t duty = 0; duty < result_.description.duties.size(); ++duty) {
    const PropertyResult& property =
        result_.properties[result_.description.duties[duty].property];
    if (property.info.kind == kind &&
        property.verdict != Verdict::kNotChecked) {
      duties |= DutySet{1} << duty;
    }
  }
  return duties;
}

ExpanderOptions Verdicts::AllowSymmetry() {
  ExpanderOptions expander = options_->expander;
  expander.symmetric = expander.reduce && expander.own_reductions &&
                       DutiesOf(PropertyKind::kLiveness) == 0 &&
                       DutiesOf(PropertyKind::kAdvisory) == 0;
  is_symmetric_ = expander.symmetric;
  return expander;
}

absl::StatusOr<Trace> Verdicts::RealRun(
    const Cause& cause, std::vector<Step> steps,
    std::optional<size_t> loop_start) const {
  const std::vector<Step>& from = options_->from;
  Trace trace{.model = result_.model,
              .settings = result_.configuration.settings,
              .expect = cause.property,
              .cause = CauseText(cause),
              .steps = from};
  const bool merges = system_->folds_steps();
  if (is_symmetric_ || merges) {
    CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Expander> expander,
                        system_->NewExpander({.symmetric = is_symmetric_}));
    // A liveness property can also break on a step, which names a function.
    if (merges && cause.function.empty() &&
        FindProperty(result_, cause.property)->info.kind ==
            PropertyKind::kLiveness) {
      CQ_ASSIGN_OR_RETURN(loop_start,
                          UnmergeLoop(*expander, from, steps, loop_start));
    }
    CQ_ASSIGN_OR_RETURN(steps, expander->RealSteps(from, steps));
  }
  trace.steps.insert(trace.steps.end(), steps.begin(), steps.end());
  if (loop_start) {
    trace.loop_start = static_cast<int>(from.size() + *loop_start);
  }
  return system_->Folded(std::move(trace));
}

absl::Status Verdicts::AddPrefix() {
  if (options_->from.empty()) {
    return absl::OkStatus();
  }
  CQ_ASSIGN_OR_RETURN(
      Replayed replayed,
      Replay(*model_, {.settings = result_.configuration.settings,
                       .steps = options_->from}));
  if (replayed.blocked_at) {
    std::string message = replayed.result.incomplete + "; these are:";
    for (const Step& step : replayed.enabled) {
      absl::StrAppend(&message, "\n  ", StepText(step));
    }
    return absl::FailedPreconditionError(message);
  }
  for (size_t i = 0; i < result_.properties.size(); ++i) {
    PropertyResult& seen = replayed.result.properties[i];
    result_.properties[i].exercised = seen.exercised;
    for (Finding& finding : seen.findings) {
      if (Detected(finding.cause, 0)) {
        CQ_RETURN_IF_ERROR(Keep(std::move(finding)));
      }
    }
  }
  return absl::OkStatus();
}

PropertyResult& Verdicts::PropertyOf(const Cause& cause) {
  return property(IndexOf(result_.description.properties, cause.property));
}

bool Verdicts::Detected(const Cause& cause, size_t steps, bool reorders) {
  const PropertyResult& property = PropertyOf(cause);
  if (property.info.kind == PropertyKind::kFatal) {
    fatal_causes_.insert(cause);
  }
  const auto known =
      std::ranges::find(property.findings, cause, &Finding::cause);
  return property.verdict != Verdict::kNotChecked &&
         (known == property.findings.end() ||
          Complexity(known->trace) >
              std::pair(reorders, options_->from.size() + steps));
}

bool Verdicts::DetectedStuck(const Cause& cause, Symptom symptom) {
  const PropertyResult& property = PropertyOf(cause);
  const auto may_be_simpler = [&](const Finding& finding) {
    return finding.cause.clause == cause.clause &&
           HasReordering(finding.trace.steps);
  };
  return property.verdict != Verdict::kNotChecked &&
         (stuck_.emplace(cause, symptom).second ||
          std::ranges::any_of(property.findings, may_be_simpler));
}

DutySet Verdicts::HangingDuties() const {
  DutySet duties = 0;
  for (size_t i = 0; i < result_.description.duties.size(); ++i) {
    const DutyInfo& duty = result_.description.duties[i];
    for (const Finding& finding : result_.properties[duty.property].findings) {
      if (finding.trace.loop_start && finding.cause.clause == duty.clause) {
        duties |= DutySet{1} << i;
      }
    }
  }
  return duties;
}

absl::Status Verdicts::Add(const Cause& cause, const std::vector<Step>& steps,
                           std::optional<size_t> loop_start) {
  CQ_ASSIGN_OR_RETURN(const Trace trace, RealRun(cause, steps, loop_start));
  const absl::StatusOr<Replayed> replayed = Replay(*model_, trace);
  if (!replayed.ok()) {
    return DoesNotReplay(trace, std::string(replayed.status().message()));
  }
  const Finding* finding = ExpectedFinding(replayed->result, trace);
  if (finding == nullptr) {
    return DoesNotReplay(trace, replayed->result.incomplete);
  }
  return Detected(finding->cause,
                  finding->trace.steps.size() - options_->from.size(),
                  HasReordering(finding->trace.steps))
             ? Keep(*finding)
             : absl::OkStatus();
}

std::vector<Finding> Verdicts::Restart() {
  stuck_.clear();
  std::vector<Finding> all;
  for (const PropertyResult& property : result_.properties) {
    all.insert(all.end(), property.findings.begin(), property.findings.end());
  }
  return all;
}

absl::Status Verdicts::Restore(std::vector<Finding> findings) {
  for (Finding& finding : findings) {
    finding.known = false;
    finding.path.clear();
    if (Detected(finding.cause,
                 finding.trace.steps.size() - options_->from.size(),
                 HasReordering(finding.trace.steps))) {
      CQ_RETURN_IF_ERROR(Keep(std::move(finding)));
    }
  }
  return absl::OkStatus();
}

absl::Status Verdicts::Keep(Finding finding) {
  if (options_->on_finding) {
    CQ_RETURN_IF_ERROR(options_->on_finding(finding));
  }
  PropertyResult& property = PropertyOf(finding.cause);
  property.verdict = Verdict::kViolated;
  std::erase_if(property.findings,
                [&](const Finding& old) { return old.cause == finding.cause; });
  const auto length = [](const Finding& kept) {
    return kept.trace.steps.size();
  };
  const auto place =
      std::ranges::upper_bound(property.findings, length(finding), {}, length);
  property.findings.insert(place, std::move(finding));
  return absl::OkStatus();
}

std::string Verdicts::ReasonToStop(int depth, uint64_t states) const {
  if (states > options_->max_states ||
      (options_->deep_enough && options_->deep_enough(depth))) {
    return absl::StrCat("the search stopped at depth ", depth);
  }
  return ReasonToStopAtFindings();
}

std::string Verdicts::ReasonToStopAtFindings() const {
  bool any = false;
  bool all = true;
  for (const PropertyResult& property : result_.properties) {
    if (property.verdict != Verdict::kNotChecked) {
      any |= Fails(property) && property.info.kind != PropertyKind::kAdvisory;
      all &= Fails(property);
    }
  }
  if (options_->stop_at == StopAt::kFirstViolation && any) {
    return "the search stopped at the first violation";
  }
  if (options_->stop_at == StopAt::kAllViolated && all) {
    return "the search stopped once every property was violated";
  }
  return "";
}

std::string Verdicts::FatalReason() const {
  return absl::StrCat("nothing was explored past a violation of ",
                      fatal_causes_.begin()->property);
}

bool Verdicts::IsKnown(const Cause& cause) {
  const std::vector<Finding>& findings = PropertyOf(cause).findings;
  const auto finding = std::ranges::find(findings, cause, &Finding::cause);
  return finding != findings.end() && finding->known;
}

void Verdicts::NameReductions() {
  const ExpanderOptions& expander = options_->expander;
  if (!expander.reduce) {
    return;
  }
  result_.reductions = result_.description.reductions;
  if (expander.own_reductions) {
    result_.reductions.emplace_back(system_->reductions_are_tested()
                                        ? "the model's own (tested)"
                                        : "the model's own (trusted)");
  } else if (result_.description.has_own_reductions &&
             !options_->trust_reductions) {
    result_.notes.emplace_back(
        "The model's own reductions were not used, since nothing has checked "
        "them. --trust-reductions uses them.");
  }
}

Result Verdicts::Finish(const Coverage& coverage, const std::string& incomplete,
                        bool every_state_seen) {
  const bool has_new_fatal = !std::ranges::all_of(
      fatal_causes_, [&](const Cause& cause) { return IsKnown(cause); });
  result_.incomplete =
      incomplete.empty() && has_new_fatal ? FatalReason() : incomplete;
  if (saw_fatal() && !has_new_fatal) {
    result_.notes.push_back(absl::StrCat(
        "A run ends at a known violation of ", fatal_causes_.begin()->property,
        ", and nothing that would follow it was judged."));
  }
  for (size_t i = 0; i < result_.properties.size(); ++i) {
    PropertyResult& property = result_.properties[i];
    property.exercised |= (coverage.exercised >> i & 1) != 0;
    if (property.verdict == Verdict::kInconclusive && every_state_seen &&
        !has_new_fatal &&
        (incomplete.empty() || property.info.kind != PropertyKind::kLiveness)) {
      property.verdict = Verdict::kHolds;
    }
  }
  if (!options_->allow_unexercised) {
    RequireExercised(result_, options_->properties, /*all=*/false);
  }
  NameReductions();
  result_.sampled = coverage.sampled;

  const std::vector<ActionInfo>& actions = result_.description.actions;
  for (const ActionInfo& action : actions) {
    bool ran =
        action.is_spare ||
        std::ranges::count(options_->from, action.name, &Step::action) > 0;
    for (size_t i = 0; i < coverage.action_ran.size(); ++i) {
      ran |= actions[i].name == action.name && coverage.action_ran[i] != 0;
    }
    if (!ran && std::ranges::count(result_.never_ran, action.name) == 0) {
      result_.never_ran.push_back(action.name);
    }
  }
  return std::move(result_);
}

}  // namespace cq
