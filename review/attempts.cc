#include "review/attempts.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <memory>
#include <utility>

#include "absl/time/clock.h"
#include "checker/minimize/shrink.h"
#include "core/wire.h"
#include "fuzz/runs/features.h"
#include "fuzz/runs/walker.h"
#include "review/one_search.h"
#include "review/random_runs.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// Breadth-first search reaches most lines early.
constexpr uint64_t kMostOtherStates = 8'000;
constexpr uint64_t kFuzzSteps = 3'000'000;
constexpr int kMostFuzzedSamples = 40;
constexpr absl::Duration kMostShrinkingTime = absl::Seconds(10);

using ShortestRuns = std::map<Cause, std::pair<int, PlayedRun>>;

void KeepShortest(const PlayedRun& run, ShortestRuns& shortest) {
  for (const auto& [cause, steps] : run.shown) {
    const auto old = shortest.find(cause);
    if (old == shortest.end() || steps < old->second.first) {
      shortest[cause] = {steps, run};
    }
  }
}

// A run with many switches is hard to follow, so it is shrunk before it counts.
absl::StatusOr<JudgedFinding> JudgeRun(FindingJudge& judge, Finding finding,
                                       Limits limits) {
  CQ_ASSIGN_OR_RETURN(OnOtherSide on_other_side, judge.TryOnOtherSide(finding));
  if (on_other_side != OnOtherSide::kPresent) {
    limits.deadline =
        std::min(limits.deadline, absl::Now() + kMostShrinkingTime);
    CQ_ASSIGN_OR_RETURN(finding, Shrink(judge.here().model(), finding, limits));
    CQ_ASSIGN_OR_RETURN(FindingJudge smaller,
                        judge.Under(finding.trace.settings));
    CQ_ASSIGN_OR_RETURN(on_other_side, smaller.TryOnOtherSide(finding));
  }
  return JudgedFinding{std::move(finding), on_other_side};
}

}  // namespace

std::string Encode(const AttemptResult& attempt) {
  WireWriter out;
  out.Number(static_cast<uint64_t>(attempt.coverage))
      .Text(Encode(attempt.judged))
      .Number(attempt.is_search ? 1 : 0)
      .Number(attempt.fuzzed_steps)
      .Text(attempt.cut_short);
  for (const SourceLocation& line : attempt.reached) {
    out.Text(line.file).Number(line.line);
  }
  return out.bytes();
}

AttemptResult DecodeAttempt(std::string_view bytes) {
  WireReader in(bytes);
  AttemptResult attempt{.coverage = static_cast<LineCoverage>(in.Number()),
                        .judged = DecodeJudged(in.Text()),
                        .is_search = in.Number() != 0,
                        .fuzzed_steps = in.Number(),
                        .cut_short = std::string(in.Text())};
  while (!in.at_end()) {
    attempt.reached.push_back(
        {std::string(in.Text()), static_cast<int>(in.Number())});
  }
  return attempt;
}

absl::StatusOr<AttemptResult> TrySettings(const Harness& harness,
                                          const Settings& settings,
                                          CheckOptions options) {
  options.max_states = kMostOtherStates;
  std::vector<Finding> found;
  options.on_finding = [&](Finding& finding) {
    found.push_back(finding);
    return absl::OkStatus();
  };
  absl::StatusOr<Result> searched =
      SearchForReview(*harness.patched, settings, options);
  if (absl::IsDeadlineExceeded(searched.status())) {
    return searched.status();
  }
  // A harness may refuse these settings, and the lines then stay unreached. If
  // only the base refuses them, every finding counts as new.
  absl::StatusOr<FindingJudge> judge =
      harness.JudgeOf(SeriesSide::kPatched, settings);
  if (!searched.ok() || !judge.ok()) {
    AttemptResult attempt;
    for (Finding& finding : found) {
      OnOtherSide on_other_side = OnOtherSide::kAbsent;
      if (judge.ok()) {
        CQ_ASSIGN_OR_RETURN(on_other_side, judge->TryOnOtherSide(finding));
      }
      attempt.judged.push_back({std::move(finding), on_other_side});
    }
    return attempt;
  }
  const Result& result = *searched;
  AttemptResult attempt{
      .reached = ReachedLines(result),
      .coverage = result.incomplete.empty() ? LineCoverage::kSearched
                                            : LineCoverage::kSampled,
      .is_search = true,
      .cut_short = WasCutShort(result, options) ? result.incomplete : ""};
  CQ_ASSIGN_OR_RETURN(attempt.judged, judge->JudgeSearch(result, nullptr));
  return attempt;
}

absl::StatusOr<AttemptResult> TryFuzzing(const Harness& harness,
                                         const Settings& settings,
                                         uint64_t seed, const Limits& limits) {
  CQ_ASSIGN_OR_RETURN(FindingJudge judge,
                      harness.JudgeOf(SeriesSide::kPatched, settings));
  RunPlayer& player = judge.here();
  RandomRuns runs(player, seed);
  // Two kinds of run take turns: the fuzzer's swarm runs, which fill the rings,
  // and runs with few context switches.
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<RunPlayer> swarmer,
                      RunPlayer::Create(*harness.patched, settings));
  Features features(swarmer->player());
  Walker walker(swarmer->player(), features, seed);
  AttemptResult attempt;
  ShortestRuns shortest;
  for (uint64_t swarm_steps = 0; attempt.fuzzed_steps < kFuzzSteps;
       attempt.fuzzed_steps = runs.effort() + swarm_steps) {
    if (Expired(limits)) {
      attempt.cut_short = "the time limit was reached";
      break;
    }
    if (swarm_steps < runs.effort()) {
      std::optional<Hang> hang;
      CQ_RETURN_IF_ERROR(features.Play([&] {
        walker.Swarm();
        hang = swarmer->LookForLoop();
      }));
      swarm_steps += swarmer->player().steps() + 1;
      KeepShortest(swarmer->LastRun(hang), shortest);
    } else {
      CQ_ASSIGN_OR_RETURN(const PlayedRun run, runs.Next());
      KeepShortest(run, shortest);
      CQ_RETURN_IF_ERROR(
          judge.LookForHiddenBugs(run, kMostFuzzedSamples, attempt.judged));
    }
  }

  for (const RunPlayer* one : {&player, swarmer.get()}) {
    CQ_ASSIGN_OR_RETURN(const std::vector<SourceLocation> lines,
                        ReachedLines(one->system()));
    std::ranges::copy(lines, std::back_inserter(attempt.reached));
  }
  for (const auto& [cause, run] : shortest) {
    CQ_ASSIGN_OR_RETURN(std::vector<Finding> findings,
                        player.FindingsOf(run.second, run.first));
    for (Finding& finding : findings) {
      if (RunCauseOf(finding) == cause) {
        CQ_ASSIGN_OR_RETURN(attempt.judged.emplace_back(),
                            JudgeRun(judge, std::move(finding), limits));
      }
    }
  }
  return attempt;
}

}  // namespace cq
