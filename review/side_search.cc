#include "review/side_search.h"

#include <utility>
#include <vector>

#include "checker/searches/worker_pool.h"
#include "review/one_search.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// Few default searches of a built-in harness have more.
constexpr uint64_t kLargeSearchStates = 4'000'000;

}  // namespace

absl::StatusOr<Result> SearchOneSide(const Harness& harness, SeriesSide side,
                                     const Settings& settings,
                                     CheckOptions options,
                                     const std::optional<Result>& other) {
  std::optional<FindingJudge> judge;
  std::vector<Finding> unjudged;
  bool has_own_cause = false;
  const auto judge_all = [&]() -> absl::Status {
    for (const Finding& finding : std::exchange(unjudged, {})) {
      if (!judge) {
        CQ_ASSIGN_OR_RETURN(judge, harness.JudgeOf(side, settings));
      }
      CQ_ASSIGN_OR_RETURN(const OnOtherSide on_other_side,
                          judge->TryOnOtherSide(finding));
      has_own_cause |= on_other_side != OnOtherSide::kPresent;
      if (on_other_side != OnOtherSide::kPresent &&
          side == SeriesSide::kPatched) {
        WorkerPool::SendNews(
            Encode(std::vector<JudgedFinding>{{finding, on_other_side}}));
      }
    }
    return absl::OkStatus();
  };
  // A trace with a reordering is not judged yet, since the search may still
  // replace it with one that has none.
  options.on_finding = [&](Finding& finding) {
    if (!HasReordering(finding.trace.steps) &&
        !(other && HasSameTrace(*other, finding))) {
      unjudged.push_back(finding);
    }
    return side == SeriesSide::kPatched ? judge_all() : absl::OkStatus();
  };
  uint64_t states = 0;
  bool is_ended = false;
  options.limits.on_progress = [&](const Progress& progress) {
    states = progress.states;
  };
  options.deep_enough = [&](int /*steps*/) {
    return is_ended =
               states > kLargeSearchStates && judge_all().ok() && has_own_cause;
  };
  CQ_ASSIGN_OR_RETURN(Result result,
                      SearchForReview(harness.model(side), settings, options));
  if (is_ended) {
    result.incomplete =
        "a search was ended early, since it had a new cause and had grown "
        "large";
  }
  return result;
}

}  // namespace cq
