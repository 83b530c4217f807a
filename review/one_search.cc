#include "review/one_search.h"

#include <algorithm>
#include <iterator>
#include <utility>

#include "absl/time/clock.h"
#include "checker/searches/worker_pool.h"
#include "support/status_macros.h"

namespace cq {

absl::StatusOr<Result> SearchForReview(const Model& model,
                                       const Settings& settings,
                                       CheckOptions options) {
  if (absl::Now() >= options.limits.deadline) {
    return absl::DeadlineExceededError("the time limit was reached");
  }
  options.stop_at = StopAt::kEnd;
  options.allow_unexercised = true;
  options.limits.thread_share = WorkerPool::thread_share();
  options.on_finding = [on_finding = options.on_finding](Finding& finding) {
    finding.known = true;
    finding.narrated = {};
    return on_finding ? on_finding(finding) : absl::OkStatus();
  };
  return Check(model, settings, std::move(options));
}

bool WasCutShort(const Result& result, const CheckOptions& options) {
  return !result.incomplete.empty() &&
         result.stats.states <= options.max_states;
}

double ExpectedSeconds(const Stats& stats) {
  constexpr double kStatesInASecond = 25'000;
  return stats.states / kStatesInASecond;
}

absl::StatusOr<std::vector<SourceLocation>> ChangedLines(
    const Model& model, const Harness& harness) {
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<System> system,
      model.Instantiate(Profile::kWide, harness.settings, Purpose::kCheck));
  Result facts;
  CQ_RETURN_IF_ERROR(system->AddFacts(facts));
  std::vector<SourceLocation> lines =
      facts.code.value_or(CodeFacts())
          .changed_lines.value_or(std::vector<SourceLocation>());
  std::erase_if(lines, [&](const SourceLocation& line) {
    return !harness.files.contains(line.file);
  });
  return lines;
}

std::vector<SourceLocation> ReachedLines(const Result& result) {
  std::vector<SourceLocation> reached;
  if (result.code && result.code->changed_lines) {
    std::ranges::set_difference(*result.code->changed_lines,
                                result.code->unreached_lines,
                                std::back_inserter(reached));
  }
  return reached;
}

absl::StatusOr<std::vector<SourceLocation>> ReachedLines(const System& system) {
  Result facts;
  CQ_RETURN_IF_ERROR(system.AddFacts(facts));
  return ReachedLines(facts);
}

}  // namespace cq
