#include "reports/document/long_traces.h"

#include <memory>
#include <optional>
#include <utility>

#include "reports/document/state_changes.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// Returns whether the step was fatal.
absl::StatusOr<bool> RunAgain(Runner& runner, const Step& step) {
  CQ_ASSIGN_OR_RETURN(const std::optional<StepOutcome> outcome,
                      runner.Run(step));
  if (!outcome) {
    return absl::InternalError("a step that ran before is not enabled");
  }
  return outcome->fatal;
}

absl::StatusOr<Diagram> WithStates(const Model& model, const Settings& settings,
                                   const NarratedTrace& narrated,
                                   Diagram diagram) {
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<System> system,
      model.Instantiate(Profile::kWide, settings, Purpose::kCheck));
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Runner> runner,
                      system->NewRunner());
  auto step = narrated.steps.begin();
  for (int i = 0; i < diagram.omitted; ++i) {
    CQ_RETURN_IF_ERROR(RunAgain(*runner, step++->step).status());
  }
  CQ_ASSIGN_OR_RETURN(const Snapshot first, runner->TakeSnapshot());
  StateTracker tracker(first);
  for (DiagramStep& drawn : diagram.steps) {
    CQ_ASSIGN_OR_RETURN(const bool fatal, RunAgain(*runner, step++->step));
    const absl::StatusOr<Snapshot> after = runner->TakeSnapshot();
    if (after.ok()) {
      drawn.changes = tracker.Advance(*after);
    } else if (fatal) {
      drawn.ends_state = true;
    } else {
      return after.status();
    }
  }
  diagram.state = tracker.first();
  return diagram;
}

}  // namespace

void AddMissingStates(const Model& model, const Result& result,
                      RunSection& run) {
  for (size_t i = 0; i < result.properties.size(); ++i) {
    auto diagram = run.properties[i].diagrams.begin();
    for (const Finding& finding : result.properties[i].findings) {
      AddMissingStates(model, finding.trace.settings, finding.narrated,
                       *diagram++);
    }
  }
}

void AddMissingStates(const Model& model, const Settings& settings,
                      const NarratedTrace& narrated, Diagram& diagram) {
  if (!diagram.state.empty()) {
    return;
  }
  absl::StatusOr<Diagram> whole =
      WithStates(model, settings, narrated, diagram);
  if (whole.ok()) {
    diagram = *std::move(whole);
  }
}

}  // namespace cq
