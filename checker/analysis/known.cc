#include "checker/analysis/known.h"

#include "checker/replay/replay.h"
#include "core/model_path.h"
#include "core/status_macros.h"
#include "core/trace_file.h"

namespace cq {

absl::Status KnownCauses::Read(const Model& model,
                               const std::vector<std::string>& paths) {
  for (const std::string& path : paths) {
    CQ_ASSIGN_OR_RETURN(const auto files, FindTraces(path));
    for (const std::filesystem::path& file : files) {
      CQ_ASSIGN_OR_RETURN(const Trace trace, ReadTrace(file));
      CQ_RETURN_IF_ERROR(InTraceFile(Add(model, trace), file));
    }
  }
  return absl::OkStatus();
}

absl::Status KnownCauses::Add(const Model& model, const Trace& trace) {
  if (!SameModel(trace.model, model.name()) || trace.expect.empty() ||
      trace.expect_holds) {
    return absl::OkStatus();
  }
  if (!trace.cause.empty()) {
    causes_.emplace(model.name(), trace.expect, trace.cause);
    return absl::OkStatus();
  }
  CQ_ASSIGN_OR_RETURN(const Replayed replayed, Replay(model, trace));
  for (const PropertyResult& property : replayed.result.properties) {
    for (const Finding& finding : property.findings) {
      if (property.info.name == trace.expect) {
        causes_.emplace(model.name(), trace.expect, CauseText(finding.cause));
      }
    }
  }
  return absl::OkStatus();
}

}  // namespace cq
