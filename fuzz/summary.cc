#include "fuzz/summary.h"

#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "checker/minimize/needed_drops.h"
#include "checker/minimize/shrink.h"
#include "checker/replay/replay.h"

namespace cq {
namespace {

// That of the largest single process.
uint64_t PeakResidentBytes() {
  rusage own = {};
  rusage children = {};
  getrusage(RUSAGE_SELF, &own);
  getrusage(RUSAGE_CHILDREN, &children);
  return static_cast<uint64_t>(std::max(own.ru_maxrss, children.ru_maxrss)) *
         1024;
}

// A worker checks fields' ranges in a trace's last state only. If one is out of
// range on the way, the trace shows both a fault and its finding.
absl::StatusOr<Finding> ConfirmEntry(const Model& model,
                                     const FindingStore::Entry& entry,
                                     std::vector<ModelFault>& faults) {
  absl::StatusOr<Finding> finding = Confirm(model, entry.trace);
  if (!absl::IsInternal(finding.status())) {
    return finding;
  }
  faults.push_back({std::string(finding.status().message()),
                    entry.trace.steps.size(), entry.path});
  const absl::StatusOr<Replayed> replayed =
      Replay(model, entry.trace, Snapshots::kNone);
  if (const Finding* shown =
          replayed.ok() ? ExpectedFinding(replayed->result, entry.trace)
                        : nullptr) {
    return *shown;
  }
  return finding;
}

void Decide(const CampaignOptions& options, Result& result) {
  bool any_checked = false;
  std::string doubt;
  for (PropertyResult& property : result.properties) {
    const std::string& name = property.info.name;
    const bool named = std::ranges::count(options.properties, name) > 0;
    std::ranges::sort(property.findings, {}, [](const Finding& finding) {
      return finding.trace.steps.size();
    });
    if (!property.findings.empty()) {
      property.verdict = Verdict::kViolated;
    } else if (named && !property.info.checked) {
      doubt = name + " cannot be decided in this configuration";
    } else if (named && !property.exercised) {
      property.verdict = Verdict::kInconclusive;
      doubt = name + " was never exercised";
    } else if (property.info.checked && (named || options.properties.empty())) {
      property.verdict = Verdict::kNotFound;
    }
    any_checked |= property.verdict != Verdict::kNotChecked;
  }
  if (result.stats.transitions == 0) {
    doubt = "no step was taken";
  } else if (!any_checked && doubt.empty()) {
    doubt = "no property can be decided in this configuration";
  }
  if (result.incomplete.empty()) {
    result.incomplete = doubt;
  }
}

}  // namespace

std::vector<PropertyInfo> PropertiesOf(std::span<const FuzzTarget> targets) {
  std::vector<PropertyInfo> all;
  for (const System* system : SystemsOf(targets)) {
    for (const PropertyInfo& property : system->description().properties) {
      if (const int index = IndexOf(all, property.name); index < 0) {
        all.push_back(property);
      } else if (!all[index].checked && property.checked) {
        all[index] = property;
      }
    }
  }
  return all;
}

std::string CounterOfSettings(const char* counter, size_t settings) {
  return absl::StrCat(counter, " of settings ", settings);
}

void Summarize(const Model& model, std::span<const FuzzTarget> targets,
               const CampaignOptions& options, const FindingStore& findings,
               Totals totals, CampaignResult& campaign) {
  const System& system = targets.front().player->system();
  Result& result = campaign.result;
  result.command = "fuzz";
  result.model = model.name();
  result.description = system.description();
  result.description.properties = PropertiesOf(targets);
  result.configuration = system.configuration();
  result.stats = {.transitions = campaign.stats.steps,
                  .seconds = campaign.stats.seconds,
                  .peak_rss_bytes = PeakResidentBytes()};
  for (const PropertyInfo& info : result.description.properties) {
    result.properties.push_back({.info = info});
  }
  for (const auto& [key, entry] : findings.entries()) {
    if (!entry.fault.empty()) {
      campaign.faults.push_back(
          {entry.fault, entry.trace.steps.size(), entry.path});
      continue;
    }
    absl::StatusOr<Finding> finding =
        ConfirmEntry(model, entry, campaign.faults);
    const int property = IndexOf(result.description.properties, key.first);
    if (!finding.ok() || property < 0) {
      campaign.faults.push_back(
          {"the model is broken: a violation of " + key.first +
               " does not happen each time, or not in this configuration",
           entry.trace.steps.size(), entry.path});
      continue;
    }
    finding->path = entry.path;
    finding->minimality = entry.minimality;
    finding->known = options.is_known && options.is_known(finding->trace);
    result.properties[property].findings.push_back(*std::move(finding));
  }
  for (size_t i = 1; i < targets.size(); ++i) {
    campaign.stats.further.push_back(
        {ChangedSettings(result.configuration.settings,
                         targets[i].player->system().configuration().settings),
         totals[CounterOfSettings(kRunsCounter, i)],
         totals[CounterOfSettings(kStepsCounter, i)],
         targets[i].is_as_checked});
  }
  for (const FuzzTarget& target : targets) {
    if (!target.is_as_checked) {
      target.features->SummarizeGauges(totals, campaign.stats);
    }
    target.features->Summarize(totals, campaign);
  }
  NoteNeededDrops(model, result);
  Decide(options, result);
  if (!campaign.faults.empty() && result.incomplete.empty()) {
    result.incomplete = "nothing was explored past a fault in the model";
  }
}

}  // namespace cq
