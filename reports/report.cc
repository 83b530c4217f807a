#include "reports/report.h"

#include <algorithm>
#include <array>
#include <utility>

#include "reports/audit_report.h"
#include "reports/campaign_report.h"
#include "reports/document/compose.h"
#include "reports/document/long_traces.h"
#include "reports/json.h"
#include "reports/review/review_report.h"
#include "reports/text/assumption_text.h"
#include "reports/text/code_text.h"
#include "reports/text/comparison_text.h"
#include "reports/text/replay_text.h"
#include "reports/text/result_text.h"

namespace cq {
namespace {

Report Assemble(const Page& page, std::string json,
                ExitCode exit_code = ExitCode::kSuccess,
                Document document = {}) {
  document.text = PlainLines(page.text());
  return {page.text(), std::move(json), exit_code, std::move(document)};
}

ExitCode ExitCodeOf(Verdict verdict) {
  switch (verdict) {
    case Verdict::kHolds:
    case Verdict::kNotFound:
      return ExitCode::kSuccess;
    case Verdict::kViolated:
      return ExitCode::kViolated;
    default:
      return ExitCode::kInconclusive;
  }
}

// For the commands that succeed whatever is violated.
ExitCode SuccessIf(bool complete) {
  return complete ? ExitCode::kSuccess : ExitCode::kInconclusive;
}

}  // namespace

Report ReportOf(Page page, const Result& result, bool list_races) {
  WriteResult(page, result);
  if (list_races) {
    WriteRaces(page, result);
  }
  return Assemble(page, ResultJson(result), ExitCodeOf(OverallVerdict(result)),
                  Compose(result));
}

Report ReportOf(Page page, const std::vector<Result>& so_far) {
  for (const Result& result : so_far) {
    page.Gap();
    WriteResult(page, result);
  }
  return Assemble(page, "", ExitCode::kInconclusive, Compose(so_far));
}

Report ReportOf(Page page, const Review& review) {
  WriteReview(page, review);
  const ExitCode exit_code = ExitCodeOf(OverallVerdict(review));
  // A review's report.json has an exit code even before the review ends.
  Document document = Compose(review);
  document.exit_code = static_cast<int>(exit_code);
  return Assemble(page, ReviewJson(review), exit_code, std::move(document));
}

Report ReportOf(Page page, const Comparison& comparison) {
  WriteComparison(page, comparison);
  const bool complete = std::ranges::all_of(
      comparison.columns,
      [](const auto& column) { return column.result.incomplete.empty(); });
  return Assemble(page, ComparisonJson(comparison), SuccessIf(complete),
                  Compose(comparison));
}

Report ReportOf(Page page, const AssumptionNeeds& analysis) {
  WriteAssumptionNeeds(page, analysis);
  return Assemble(page, AssumptionNeedsJson(analysis),
                  SuccessIf(analysis.result.incomplete.empty()),
                  Compose(analysis));
}

Report ReportOf(Page page, const CampaignResult& campaign) {
  WriteCampaign(page, campaign);
  return Assemble(page, CampaignJson(campaign),
                  ExitCodeOf(OverallVerdict(campaign.result)),
                  Compose(campaign));
}

Report ReportOf(Page page, const MinimizedTrace& minimized) {
  const Result& result = minimized.result;
  WriteMinimized(page, result, minimized.original_steps);
  Document document = Compose(result);
  AddMissingStates(minimized.model, result, document.runs[0]);
  return Assemble(page, ResultJson(result),
                  SuccessIf(result.incomplete.empty()), std::move(document));
}

Report ReportOf(Page page, const ReplayedTrace& replay) {
  const Result& result = replay.result;
  WriteReplay(page, result, replay.trace, replay.narrated, replay.enabled,
              replay.attach_files ? Attach::kFiles : Attach::kNothing);
  Document document;
  if (replay.model != nullptr) {
    document = Compose(result, replay.narrated);
    AddMissingStates(*replay.model, result, document.runs[0]);
    for (Diagram& diagram : document.runs[0].other_diagrams) {
      AddMissingStates(*replay.model, result.configuration.settings,
                       replay.narrated, diagram);
    }
  }
  return Assemble(page,
                  replay.blocked_at
                      ? BlockedJson(result, *replay.blocked_at, replay.enabled)
                      : ResultJson(result),
                  ExitCodeOf(OverallVerdict(result)), std::move(document));
}

Report ReportOf(Page page, const std::vector<Regression>& regressions) {
  constexpr std::array kCodes = {ExitCode::kSuccess, ExitCode::kInconclusive,
                                 ExitCode::kViolated, ExitCode::kError};
  Regression::Outcome worst = Regression::Outcome::kPassed;
  for (const Regression& regression : regressions) {
    worst = std::max(worst, regression.outcome);
  }
  WriteRegressions(page, regressions);
  return Assemble(page, RegressionsJson(regressions),
                  kCodes[static_cast<int>(worst)], Compose(regressions));
}

Report ReportOf(Page page, const std::vector<Audit>& audits) {
  WriteAudits(page, audits);
  return Assemble(page, AuditsJson(audits), ExitCodeOf(OverallVerdict(audits)),
                  Compose(audits));
}

Report ReportOf(Page page, const std::vector<ModelCard>& models) {
  WriteModelList(page, models);
  return Assemble(page, ModelListJson(models));
}

Report ReportOf(Page page, const ModelCard& model) {
  WriteModel(page, model);
  return Assemble(page, ModelJson(model));
}

Report ReportOf(Page page, const NewFile& file) {
  WriteHowToCheck(page, file.path, file.kernel_tree);
  return Assemble(page, NewFileJson(file.path));
}

Report ReportOf(const RenderedDocument& rendered) {
  const auto& [format, contents, path] = rendered;
  return path.empty()
             ? Report{contents, RenderedJson(format, "contents", contents)}
             : Report{"", RenderedJson(format, "file", path)};
}

}  // namespace cq
