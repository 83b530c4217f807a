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
absl::StatusOr<JudgedFinding> JudgeRun(Judge& judge, Finding finding,
                                       Limits limits) {
  CQ_ASSIGN_OR_RETURN(Standing standing, judge.StandingOf(finding));
  if (standing != Standing::kShared) {
    limits.deadline =
        std::min(limits.deadline, absl::Now() + kMostShrinkingTime);
    CQ_ASSIGN_OR_RETURN(finding, Shrink(judge.here().model(), finding, limits));
    CQ_ASSIGN_OR_RETURN(Judge smaller, judge.Under(finding.trace.settings));
    CQ_ASSIGN_OR_RETURN(standing, smaller.StandingOf(finding));
  }
  return JudgedFinding{std::move(finding), standing};
}

}  // namespace

std::string Encode(const Attempt& attempt) {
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

Attempt DecodeAttempt(std::string_view bytes) {
  WireReader in(bytes);
  Attempt attempt{.coverage = static_cast<LineCoverage>(in.Number()),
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

absl::StatusOr<Attempt> TrySettings(const Harness& harness,
                                    const Settings& settings,
                                    CheckOptions options) {
  options.max_states = kMostOtherStates;
  std::vector<Finding> heard;
  options.on_finding = [&](Finding& finding) {
    heard.push_back(finding);
    return absl::OkStatus();
  };
  absl::StatusOr<Result> searched =
      SearchForReview(*harness.patched, settings, options);
  if (absl::IsDeadlineExceeded(searched.status())) {
    return searched.status();
  }
  // A harness need not support such settings. The lines then stay unreached.
  // It may well refuse them only before the series, and then all is new.
  absl::StatusOr<Judge> judge = harness.JudgeOf(Version::kPatched, settings);
  if (!searched.ok() || !judge.ok()) {
    Attempt attempt;
    for (Finding& finding : heard) {
      Standing standing = Standing::kOwn;
      if (judge.ok()) {
        CQ_ASSIGN_OR_RETURN(standing, judge->StandingOf(finding));
      }
      attempt.judged.push_back({std::move(finding), standing});
    }
    return attempt;
  }
  const Result& result = *searched;
  Attempt attempt{
      .reached = ReachedLines(result),
      .coverage = result.incomplete.empty() ? LineCoverage::kSearched
                                            : LineCoverage::kSampled,
      .is_search = true,
      .cut_short = WasCutShort(result, options) ? result.incomplete : ""};
  CQ_ASSIGN_OR_RETURN(attempt.judged, judge->JudgeSearch(result, nullptr));
  return attempt;
}

absl::StatusOr<Attempt> TryFuzzing(const Harness& harness,
                                   const Settings& settings, uint64_t seed,
                                   const Limits& limits) {
  CQ_ASSIGN_OR_RETURN(Judge judge,
                      harness.JudgeOf(Version::kPatched, settings));
  RunPlayer& player = judge.here();
  RandomRuns runs(player, seed);
  // The swarm fills rings, and the other runs switch seldom.
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<RunPlayer> swarmer,
                      RunPlayer::Create(*harness.patched, settings));
  Features features(swarmer->player());
  Walker walker(swarmer->player(), features, seed);
  Attempt attempt;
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
