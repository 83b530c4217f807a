#include "checker/analysis/known.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <memory>
#include <set>

#include "checker/replay/replay.h"
#include "core/model_path.h"
#include "core/trace_file.h"
#include "support/status_macros.h"

namespace cq {
namespace {

bool IsSwitch(const Description& description, const NamedValue& setting) {
  const int index = IndexOf(description.parameters, setting.name);
  return index < 0 ||
         description.parameters[index].kind == ParameterKind::kSwitch;
}

// Takes the bounds and features from `trace`, and everything else from `run`.
Settings BoundsOfTrace(const Description& description, const Settings& trace,
                       Settings run) {
  const auto is_switch = [&](const NamedValue& setting) {
    return IsSwitch(description, setting);
  };
  std::erase_if(run.set, std::not_fn(is_switch));
  std::ranges::remove_copy_if(trace.set, std::back_inserter(run.set),
                              is_switch);
  run.stored = trace.stored;
  return run;
}

// Whether `run` is of the very code that gave `trace`. Only a built-in model
// cannot have been edited.
bool IsSameCode(const Description& description, const Trace& trace,
                const Settings& run) {
  const auto is_same = [&](const NamedValue& setting) {
    return !IsSwitch(description, setting) ||
           std::ranges::count(trace.settings.set, setting) > 0;
  };
  return !IsModelFile(trace.model) && description.load_options.empty() &&
         run.variant == trace.settings.variant &&
         run.without == trace.settings.without &&
         std::ranges::all_of(run.set, is_same);
}

// The actions after which a hang matches a trace whose header names none. One
// bug hangs after whichever of its steps comes last, so these are the trace's
// own actions, and all those of the actor that `hang` comes after.
std::set<std::string> RelatedActions(const Description& description,
                                     const Trace& trace, const Cause& hang) {
  std::vector<ActionInfo> actions = description.actions;
  std::ranges::copy(description.actions_off, std::back_inserter(actions));
  const int last = IndexOf(actions, hang.after);
  std::set<std::string> related;
  for (const ActionInfo& action : actions) {
    if ((last >= 0 && action.actor == actions[last].actor) ||
        std::ranges::count(trace.steps, action.name, &Step::action) > 0) {
      related.insert(action.name);
    }
  }
  return related;
}

}  // namespace

absl::Status KnownCauses::Read(const Model& model,
                               const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    CQ_ASSIGN_OR_RETURN(const auto files, FindTraces(path));
    for (const std::filesystem::path& file : files) {
      CQ_ASSIGN_OR_RETURN(const Trace trace, ReadTrace(file));
      Add(model, trace);
    }
  }
  return absl::OkStatus();
}

void KnownCauses::Add(const Model& model, const Trace& trace) {
  if (SameModel(trace.model, model.name()) && !trace.expect.empty() &&
      !trace.expect_holds) {
    known_.push_back({&model, trace});
  }
}

// A trace that no longer runs, for whatever reason, shows nothing.
const KnownCauses::ReplayedCauses& KnownCauses::ShownUnder(
    Known& known, const Settings& settings) {
  for (const auto& [replayed_under, shown] : known.replays) {
    if (replayed_under == settings) {
      return shown;
    }
  }
  ReplayedCauses& shown =
      known.replays.emplace_back(settings, ReplayedCauses()).second;
  const absl::StatusOr<std::unique_ptr<System>> system =
      known.model->Instantiate(Profile::kWide, settings, Purpose::kCheck);
  if (!system.ok()) {
    return shown;
  }
  shown.description = (*system)->description();
  Trace trace = known.trace;
  trace.settings = BoundsOfTrace(shown.description, trace.settings, settings);
  const absl::StatusOr<Replayed> replayed = Replay(*known.model, trace);
  const PropertyResult* const property =
      replayed.ok() ? FindProperty(replayed->result, trace.expect) : nullptr;
  if (property != nullptr) {
    for (const Finding& finding : property->findings) {
      if (trace.cause.empty() || NamesCause(trace.cause, finding.cause)) {
        shown.causes.push_back(finding.cause);
      }
    }
  }
  return shown;
}

bool KnownCauses::Contains(const std::string& model, const Settings& settings,
                           const Cause& cause, bool reorders) {
  for (Known& known : known_) {
    const Trace& trace = known.trace;
    if (known.model->name() != model || trace.expect != cause.property ||
        (HasReordering(trace.steps) && !reorders) ||
        (!trace.cause.empty() && !NamesCause(trace.cause, cause))) {
      continue;
    }
    const ReplayedCauses& shown = ShownUnder(known, settings);
    const bool names_no_action =
        trace.cause.empty() || ActionAfter(trace.cause).empty();
    for (const Cause& old : shown.causes) {
      if (old == cause ||
          (names_no_action && WithoutAfter(old) == WithoutAfter(cause) &&
           (IsSameCode(shown.description, trace, settings) ||
            RelatedActions(shown.description, trace, old)
                .contains(cause.after)))) {
        return true;
      }
    }
  }
  return false;
}

bool KnownCauses::Contains(const Trace& found) {
  const bool reorders = HasReordering(found.steps);
  for (Known& known : known_) {
    if (known.model->name() != found.model ||
        known.trace.expect != found.expect ||
        (HasReordering(known.trace.steps) && !reorders)) {
      continue;
    }
    for (Cause cause : std::vector(ShownUnder(known, found.settings).causes)) {
      if (WithoutAfter(found.cause) != CauseText(WithoutAfter(cause))) {
        continue;
      }
      cause.after = ActionAfter(found.cause);
      if (cause.after.empty() ||
          Contains(found.model, found.settings, cause, reorders)) {
        return true;
      }
    }
  }
  return false;
}

}  // namespace cq
