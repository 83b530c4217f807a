#include "checker/replay/replay.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "checker/replay/fairness.h"
#include "support/status_macros.h"

namespace cq {
namespace {

absl::Status AtStep(const absl::Status& status, const Step& step) {
  if (status.ok() || step.line == 0) {
    return status;
  }
  return {status.code(),
          absl::StrCat("line ", step.line, ": ", status.message())};
}

class Replayer {
 public:
  Replayer(const Model& model, const System& system, Runner& runner,
           Snapshots snapshots, bool steps_are_sound)
      : runner_(runner),
        snapshots_(snapshots),
        steps_are_sound_(steps_are_sound),
        folds_steps_(system.folds_steps()),
        result_(replayed_.result) {
    result_.command = "replay";
    result_.model = model.name();
    result_.description = system.description();
    result_.configuration = system.configuration();
    for (const ActionInfo& action : result_.description.actions) {
      replayed_.narrated.actors.push_back(action.actor);
    }
    for (const PropertyInfo& info : result_.description.properties) {
      result_.properties.push_back({.info = info,
                                    .verdict = info.checked
                                                   ? Verdict::kNotFound
                                                   : Verdict::kNotChecked});
    }
  }

  absl::StatusOr<Replayed> Run(const Trace& trace) {
    const absl::Time start = absl::Now();
    CQ_ASSIGN_OR_RETURN(replayed_.narrated.initial, runner_.TakeSnapshot());
    initial_ = runner_.Save();
    if (snapshots_ == Snapshots::kIfShort) {
      runner_.Preview(trace.steps);
    }
    CQ_RETURN_IF_ERROR(Observe());
    const int count = static_cast<int>(trace.steps.size());
    const int loop_start = std::min(trace.loop_start.value_or(count), count);
    for (int index = 0; index < count && running(); ++index) {
      if (index >= loop_start) {
        CQ_RETURN_IF_ERROR(NoteLoopState(/*first=*/index == loop_start));
        CQ_RETURN_IF_ERROR(NoteLoopStep(trace.steps[index]));
      }
      CQ_RETURN_IF_ERROR(
          AtStep(RunStep(trace.steps[index], index), trace.steps[index]));
    }
    if (running()) {
      CQ_RETURN_IF_ERROR(runner_.TakeSnapshot().status());
      CQ_RETURN_IF_ERROR(loop_start < count ? JudgeLoop(loop_start)
                                            : JudgeLastState());
    }
    for (size_t i = 0; i < result_.properties.size(); ++i) {
      result_.properties[i].exercised =
          (exercised_.value_or(runner_.exercised()) >> i & 1) != 0;
    }
    const int steps = static_cast<int>(replayed_.narrated.steps.size());
    result_.stats = {.states = steps + uint64_t{1},
                     .transitions = static_cast<uint64_t>(steps),
                     .depth = steps,
                     .seconds = absl::ToDoubleSeconds(absl::Now() - start)};
    return std::move(replayed_);
  }

 private:
  bool running() const { return !fatal_ && !replayed_.blocked_at; }

  absl::Status RunStep(const Step& step, int index) {
    absl::StatusOr<std::optional<StepOutcome>> ran = runner_.Run(step);
    if (steps_are_sound_ && absl::IsInvalidArgument(ran.status())) {
      ran = std::optional<StepOutcome>();
    }
    CQ_ASSIGN_OR_RETURN(std::optional<StepOutcome> outcome, std::move(ran));
    if (!outcome) {
      replayed_.blocked_at = index;
      result_.incomplete = absl::StrCat("step ", index + 1, ", '",
                                        StepText(step), "', is not enabled");
      CQ_ASSIGN_OR_RETURN(replayed_.enabled,
                          runner_.EnabledSteps(/*fair_only=*/false));
      return absl::OkStatus();
    }
    fatal_ = outcome->fatal;
    const ActionInfo& action = result_.description.actions[outcome->action];
    // After a fatal fault the state may be out of range, and means nothing.
    absl::StatusOr<Snapshot> after =
        snapshots_ == Snapshots::kIfShort ? runner_.TakeSnapshot() : Snapshot();
    if (!fatal_) {
      CQ_RETURN_IF_ERROR(after.status());
    }
    replayed_.narrated.steps.push_back(
        {std::move(outcome->step),
         outcome->actor.empty() ? action.actor : outcome->actor,
         outcome->location.file.empty() ? action.location : outcome->location,
         std::move(outcome->notes), std::move(after).value_or(Snapshot()),
         std::move(outcome->title)});
    for (const LocatedCause& violation : outcome->violations) {
      Report(violation, std::nullopt);
    }
    return fatal_ ? absl::OkStatus() : Observe();
  }

  absl::Status Observe() {
    CQ_ASSIGN_OR_RETURN(const Observation observation, runner_.Observe());
    for (const LocatedCause& violation : observation.violations) {
      Report(violation, std::nullopt);
    }
    pending_ = observation.pending;
    fatal_ = observation.fatal;
    return absl::OkStatus();
  }

  absl::Status NoteLoopState(bool first) {
    CQ_ASSIGN_OR_RETURN(const std::vector<Step> enabled,
                        runner_.EnabledSteps(/*fair_only=*/true));
    if (first) {
      CQ_ASSIGN_OR_RETURN(loop_identity_, runner_.Identity());
      runner_.BeginLoop();
      always_enabled_ = enabled;
      always_pending_ = pending_;
    }
    always_pending_ &= pending_;
    std::erase_if(always_enabled_, [&](const Step& step) {
      return std::ranges::count(enabled, step) == 0;
    });
    return absl::OkStatus();
  }

  // Fairness is about the parts of a folded step, and the states between them.
  absl::Status NoteLoopStep(const Step& step) {
    if (!folds_steps_) {
      return absl::OkStatus();
    }
    const std::string before = runner_.Save();
    const std::optional<StepOutcome> outcome =
        runner_.Run(step).value_or(std::nullopt);
    runner_.Restore(before);
    if (!outcome || outcome->fatal) {
      return absl::OkStatus();
    }
    for (const Step& part : outcome->parts) {
      CQ_RETURN_IF_ERROR(NoteLoopState(/*first=*/false));
      CQ_RETURN_IF_ERROR(runner_.Run(part).status());
      CQ_ASSIGN_OR_RETURN(const Observation observation, runner_.Observe());
      always_pending_ &= observation.pending;
      loop_parts_.push_back(part);
    }
    runner_.Restore(before);
    return absl::OkStatus();
  }

  absl::Status JudgeLoop(int loop_start) {
    CQ_ASSIGN_OR_RETURN(const bool closes, runner_.LoopCloses(loop_identity_));
    if (!closes) {
      result_.incomplete = "the loop does not come back to where it began";
      return absl::OkStatus();
    }
    std::vector<Step> steps = StepsSoFar();
    steps.insert(steps.end(), loop_parts_.begin(), loop_parts_.end());
    if (const std::optional<Step> step =
            StarvedStep(result_.description, always_enabled_,
                        std::span(steps).subspan(loop_start))) {
      result_.incomplete =
          absl::StrCat("the loop is not fair: '", StepText(*step),
                       "' is enabled throughout, and never runs");
      return absl::OkStatus();
    }
    return ReportHangs(always_pending_, loop_start);
  }

  // If the state is stuck only for some budgets, the trace gains a loop that
  // shows them.
  absl::Status JudgeLastState() {
    if (pending_ == 0) {
      return absl::OkStatus();
    }
    CQ_ASSIGN_OR_RETURN(const std::optional<std::vector<Step>> loop,
                        IdleLoop(result_.description, runner_));
    if (!loop) {
      return absl::OkStatus();
    }
    const int loop_start = static_cast<int>(replayed_.narrated.steps.size());
    for (const Step& step : *loop) {
      CQ_RETURN_IF_ERROR(RunStep(step, loop_start));
    }
    return ReportHangs(pending_, loop_start);
  }

  absl::Status ReportHangs(DutySet pending, int loop_start) {
    const Description& description = result_.description;
    exercised_ = runner_.exercised();
    std::vector<std::string> states;
    for (int i = 0; i < std::ssize(description.duties); ++i) {
      const DutyInfo& duty = description.duties[i];
      const PropertyInfo& property = description.properties[duty.property];
      if ((pending >> i & 1) == 0 || property.kind != PropertyKind::kLiveness) {
        continue;
      }
      if (const auto names = runner_.HangNames(i)) {
        for (const std::string& name : *names) {
          Report({{property.name, duty.clause, "", runner_.HangTag(), name}},
                 loop_start);
        }
        continue;
      }
      if (states.empty() && snapshots_ != Snapshots::kNone) {
        CQ_ASSIGN_OR_RETURN(states, StatesUpTo(loop_start));
      }
      Cause cause{property.name, duty.clause};
      if (const std::optional<size_t> last =
              LastRecoverableState(runner_, states, i)) {
        cause.after = replayed_.narrated.steps[*last].step.action;
      }
      Report({.cause = cause}, loop_start);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<std::string>> StatesUpTo(int steps) {
    std::vector<std::string> states = {initial_};
    runner_.Restore(initial_);
    for (int i = 0; i < steps; ++i) {
      CQ_RETURN_IF_ERROR(
          runner_.Run(replayed_.narrated.steps[i].step).status());
      states.push_back(runner_.Save());
    }
    return states;
  }

  std::vector<Step> StepsSoFar() const {
    std::vector<Step> steps;
    steps.reserve(replayed_.narrated.steps.size());
    for (const NarratedStep& narrated : replayed_.narrated.steps) {
      steps.push_back(narrated.step);
    }
    return steps;
  }

  void Report(const LocatedCause& violation, std::optional<int> loop_start) {
    const Cause& cause = violation.cause;
    PropertyResult& property = result_.properties[IndexOf(
        result_.description.properties, cause.property)];
    if (std::ranges::count(property.findings, cause, &Finding::cause) > 0) {
      return;
    }
    Trace trace{.model = result_.model,
                .settings = result_.configuration.settings,
                .expect = cause.property,
                .cause = CauseText(cause),
                .steps = StepsSoFar(),
                .loop_start = loop_start};
    property.verdict = Verdict::kViolated;
    property.findings.push_back(
        {cause, violation.location, std::move(trace), replayed_.narrated});
  }

  Runner& runner_;
  const Snapshots snapshots_;
  const bool steps_are_sound_;
  const bool folds_steps_;
  Replayed replayed_;
  Result& result_;
  DutySet pending_ = 0;
  bool fatal_ = false;
  std::string initial_;
  // What the trace itself exercised, saved before the runner tries other steps.
  std::optional<uint64_t> exercised_;
  // What has held in every state of the loop so far.
  std::string loop_identity_;
  std::vector<Step> always_enabled_;
  DutySet always_pending_ = 0;
  std::vector<Step> loop_parts_;
};

absl::StatusOr<Replayed> RunSteps(const Model& model, const Trace& trace,
                                  const Settings& settings, Snapshots snapshots,
                                  bool steps_are_sound) {
  constexpr size_t kMaxSnapshotSteps = 200;
  if (trace.steps.size() > kMaxSnapshotSteps) {
    snapshots = Snapshots::kNone;
  }
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<System> system,
      model.Instantiate(Profile::kWide, settings, Purpose::kCheck));
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Runner> runner,
                      system->NewRunner());
  return Replayer(model, *system, *runner, snapshots, steps_are_sound)
      .Run(trace);
}

}  // namespace

absl::StatusOr<Replayed> Replay(const Model& model, const Trace& trace,
                                Snapshots snapshots) {
  return RunSteps(model, trace, trace.settings, snapshots,
                  /*steps_are_sound=*/false);
}

absl::StatusOr<Replayed> ReplayUnder(const Model& model, const Trace& trace,
                                     const Settings& settings) {
  return RunSteps(model, trace, settings, Snapshots::kIfShort,
                  settings != trace.settings &&
                      Replay(model, trace, Snapshots::kNone).ok());
}

const Finding* ExpectedFinding(const Result& result, const Trace& trace) {
  const PropertyResult* const property = FindProperty(result, trace.expect);
  if (property == nullptr) {
    return nullptr;
  }
  const Finding* first = nullptr;
  for (const Finding& finding : property->findings) {
    if (trace.cause == CauseText(finding.cause)) {
      return &finding;
    }
    if (first == nullptr &&
        (trace.cause.empty() || NamesCause(trace.cause, finding.cause))) {
      first = &finding;
    }
  }
  return first;
}

}  // namespace cq
