#include "checker/minimize/needed_drops.h"

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "checker/minimize/shrink.h"
#include "checker/minimize/trial.h"

namespace cq {
namespace {

// Steps name choices and threads that a drop has brought, even where they make
// no use of it. A replay refuses those, and this passes over them.
std::optional<Trace> Adapted(const Model& model, const Cause& cause,
                             Trace trace, const Settings& settings) {
  const auto own =
      model.Instantiate(Profile::kWide, trace.settings, Purpose::kCheck);
  if (!own.ok()) {
    return std::nullopt;
  }
  trace = (*own)->Unfolded(std::move(trace));
  const auto trial =
      Trial::Create(model, settings, {.cause = cause, .observe_always = true},
                    trace.steps.size());
  const std::optional<Candidate> taken =
      trial.ok() ? (*trial)->Try(trace) : std::nullopt;
  if (!taken) {
    return std::nullopt;
  }
  (*trial)->Name(*taken, trace);
  return trace;
}

std::vector<std::string> NeededDrops(const Model& model,
                                     const Finding& finding) {
  Trace trace = finding.trace;
  trace.expect = finding.cause.property;
  trace.cause = CauseText(finding.cause);
  for (const std::string& name : finding.trace.settings.without) {
    Trace granted = trace;
    std::erase(granted.settings.without, name);
    if (Confirm(model, granted).ok()) {
      trace = std::move(granted);
    } else if (std::optional<Trace> adapted =
                   Adapted(model, finding.cause, trace, granted.settings);
               adapted && Confirm(model, *adapted).ok()) {
      trace = *std::move(adapted);
    }
  }
  return trace.settings.without;
}

}  // namespace

void NoteNeededDrops(const Model& model, Result& result) {
  for (PropertyResult& property : result.properties) {
    for (Finding& finding : property.findings) {
      // An advisory fails no run.
      if (!finding.trace.settings.without.empty() &&
          property.info.kind != PropertyKind::kAdvisory) {
        finding.needs_dropped = NeededDrops(model, finding);
      }
    }
  }
}

}  // namespace cq
