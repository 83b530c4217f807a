// The one path from a command's outcome to its user. ReportOf() gives the text,
// the JSON, the exit code, and the Document from which HTML, JUnit and SARIF
// are made. A command ends with:
//
//   return ReportOf(session.NewPage(), outcome);
//
// The page says whether the text is in colour. Nothing here loads a model.

#ifndef CQCHECK_REPORTS_REPORT_H_
#define CQCHECK_REPORTS_REPORT_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/analysis.h"
#include "core/audit.h"
#include "core/campaign.h"
#include "core/result.h"
#include "core/review.h"
#include "core/system.h"
#include "reports/document/document.h"
#include "reports/text/model_text.h"
#include "reports/text/page.h"

namespace cq {

enum class ExitCode : uint8_t {
  kSuccess = 0,
  kViolated = 1,
  kError = 2,
  kInconclusive = 3,
};

struct Report {
  std::string text;
  std::string json;
  ExitCode exit_code = ExitCode::kSuccess;
  Document document;  // The session adds the command, and how the job ended.
};

// The outcome of `minimize`. `model` has been loaded already, and gives the
// states of a long trace (document/long_traces.h).
struct MinimizedTrace {
  const Result& result;
  size_t original_steps;
  const Model& model;
};

// The outcome of `replay`. The first four members are those of a Replayed.
struct ReplayedTrace {
  const Result& result;
  const NarratedTrace& narrated;
  std::optional<int> blocked_at;
  const std::vector<Step>& enabled;
  const Trace& trace;
  bool attach_files;
  // As above. If it is null there is no Document, which saves a second run.
  const Model* model;
};

// The outcome of `new`.
struct NewFile {
  std::string path;
  std::string kernel_tree;  // Empty for a model.
};

// The outcome of `report`.
struct RenderedDocument {
  const char* format;
  std::string contents;
  std::string path;  // Where it was written; empty if it is for stdout.
};

Report ReportOf(Page page, const Result& result, bool list_races = false);
// What the searches of an unfinished job have found. It has no JSON.
Report ReportOf(Page page, const std::vector<Result>& so_far);
Report ReportOf(Page page, const Review& review);
Report ReportOf(Page page, const Comparison& comparison);
Report ReportOf(Page page, const AssumptionNeeds& analysis);
Report ReportOf(Page page, const CampaignResult& campaign);
Report ReportOf(Page page, const MinimizedTrace& minimized);
Report ReportOf(Page page, const ReplayedTrace& replay);
Report ReportOf(Page page, const std::vector<Regression>& regressions);
Report ReportOf(Page page, const std::vector<Audit>& audits);
Report ReportOf(Page page, const std::vector<ModelCard>& models);
Report ReportOf(Page page, const ModelCard& model);
Report ReportOf(Page page, const NewFile& file);
// It needs no page, since its text is laid out already.
Report ReportOf(const RenderedDocument& rendered);

}  // namespace cq

#endif  // CQCHECK_REPORTS_REPORT_H_
