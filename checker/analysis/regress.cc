#include "checker/analysis/regress.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "checker/replay/replay.h"
#include "support/status_macros.h"

namespace cq {
namespace {

using Outcome = Regression::Outcome;

absl::StatusOr<const PropertyResult*> Expected(const Result& result,
                                               const Trace& trace) {
  const PropertyResult* property = FindProperty(result, trace.expect);
  if (property == nullptr) {
    return UnknownName("property", trace.expect,
                       NamesOf(result.description.properties));
  }
  return property;
}

absl::StatusOr<Regression> MustHold(const Model& model, const Trace& trace,
                                    CheckOptions options) {
  options.properties = {trace.expect};
  options.stop_at = StopAt::kAllViolated;
  CQ_ASSIGN_OR_RETURN(Result result, Check(model, trace.settings, options));
  CQ_ASSIGN_OR_RETURN(const PropertyResult* property, Expected(result, trace));
  Regression regression{.outcome = Outcome::kInconclusive};
  if (property->verdict == Verdict::kHolds) {
    regression.outcome = Outcome::kPassed;
    regression.detail = trace.expect + " holds";
  } else if (property->verdict == Verdict::kViolated) {
    regression.outcome = Outcome::kFailed;
    regression.detail = trace.expect + " should hold, but is violated";
    for (const Finding& finding : property->findings) {
      absl::StrAppend(&regression.detail, ": ", CauseText(finding.cause),
                      finding.path.empty() ? "" : "; ", finding.path);
    }
  } else {
    regression.detail =
        absl::StrCat(trace.expect, " is ", VerdictName(property->verdict),
                     result.incomplete.empty() ? "" : ": ", result.incomplete);
  }
  regression.result = std::move(result);
  return regression;
}

absl::StatusOr<Regression> MustReproduce(const Result& result,
                                         const Trace& trace) {
  CQ_ASSIGN_OR_RETURN(const PropertyResult* property, Expected(result, trace));
  if (ExpectedFinding(result, trace) != nullptr) {
    return Regression{.outcome = Outcome::kPassed,
                      .detail = "breaks " + trace.expect,
                      .result = result};
  }
  std::string detail = "does not break " + trace.expect;
  if (!property->findings.empty()) {
    detail = absl::StrCat("breaks ", trace.expect, " for another cause: ",
                          CauseText(property->findings[0].cause));
  }
  if (!result.incomplete.empty()) {
    absl::StrAppend(&detail, "; ", result.incomplete);
  }
  return Regression{
      .outcome = Outcome::kFailed, .detail = detail, .result = result};
}

}  // namespace

absl::StatusOr<Regression> Regress(const Model& model, const Trace& trace,
                                   CheckOptions options) {
  const absl::StatusOr<Replayed> replayed = Replay(model, trace);
  if (trace.expect_holds) {
    // The steps may use values that a search only samples. They may also name
    // an action that the fix removed, which is no error.
    Trace any_cause = trace;
    any_cause.expect_holds = false;
    if (replayed.ok() && ExpectedFinding(replayed->result, any_cause)) {
      return Regression{
          .outcome = Outcome::kFailed,
          .detail = trace.expect + " should hold, but these steps break it",
          .result = replayed->result};
    }
    return MustHold(model, trace, std::move(options));
  }
  CQ_RETURN_IF_ERROR(replayed.status());
  const Result& result = replayed->result;
  // Only a violation in the initial state needs no steps.
  if (trace.steps.empty() &&
      (trace.expect.empty() || ExpectedFinding(result, trace) == nullptr)) {
    return absl::InvalidArgumentError(
        absl::StrCat("the trace has no steps and ",
                     trace.expect.empty() ? "no 'expect:'"
                                          : "breaks nothing that it expects",
                     ", so it tests nothing; it may have been cut off"));
  }
  if (!trace.expect.empty()) {
    return MustReproduce(result, trace);
  }
  const bool ran = !replayed->blocked_at;
  return Regression{.outcome = ran ? Outcome::kPassed : Outcome::kFailed,
                    .detail = ran ? "every step runs" : result.incomplete,
                    .result = result};
}

}  // namespace cq
