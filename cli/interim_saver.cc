#include "cli/interim_saver.h"

#include <memory>
#include <utility>

#include "reports/report.h"

namespace cq {

void InterimSaver::Add(const Model& model, const Finding& finding) {
  const std::lock_guard lock(mutex_);
  const Trace& trace = finding.trace;
  const Settings settings = finding.first_search.value_or(trace.settings);
  if (results_.empty() || results_.back().model != trace.model ||
      results_.back().configuration.settings != settings) {
    const absl::StatusOr<std::unique_ptr<System>> system =
        model.Instantiate(Profile::kWide, settings, Purpose::kCheck);
    if (!system.ok()) {
      return;  // The search reports a broken model.
    }
    Result& result = results_.emplace_back(
        Result{.model = trace.model,
               .description = (*system)->description(),
               .configuration = (*system)->configuration(),
               .incomplete = "these are only the causes found so far"});
    for (const PropertyInfo& info : result.description.properties) {
      result.properties.push_back(
          {.info = info, .verdict = Verdict::kInconclusive, .exercised = true});
    }
  }
  for (PropertyResult& property : results_.back().properties) {
    if (property.info.name == finding.cause.property) {
      property.verdict = Verdict::kViolated;
      std::erase_if(property.findings, [&](const Finding& longer) {
        return longer.cause == finding.cause;
      });
      property.findings.push_back(finding);
      changed_ = true;
    }
  }
}

void InterimSaver::SaveIfDue() {
  const std::lock_guard lock(mutex_);
  if (absl::Now() - saved_at_ < absl::Seconds(1) ||
      !std::exchange(changed_, false)) {
    return;
  }
  session_.SaveInterim(ReportOf(Page(), results_));
  saved_at_ = absl::Now();
}

}  // namespace cq
