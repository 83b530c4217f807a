#include "review/judge.h"

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "core/result_wire.h"
#include "core/wire.h"
#include "review/follow.h"
#include "review/random_runs.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// These count steps, so that the answer is the same on any machine.
constexpr uint64_t kSamplingEffort = 100'000;
constexpr uint64_t kEffortForOtherOrders = 1'000'000;
constexpr int kMostSamplesOfCause = 12;

// What a run shows of one property. Naming its hangs takes a replay.
absl::StatusOr<std::vector<PlayedRun::Shown>> ShownOf(
    RunPlayer& player, const PlayedRun& run, const std::string& property,
    bool names_hangs) {
  const auto is_other = [&](const PlayedRun::Shown& shown) {
    return shown.cause.property != property;
  };
  std::vector<PlayedRun::Shown> all = run.shown;
  std::erase_if(all, is_other);
  if (names_hangs && !all.empty()) {
    const int steps = static_cast<int>(run.moves.size());
    CQ_ASSIGN_OR_RETURN(const std::vector<Finding> findings,
                        player.FindingsOf(run, steps));
    all.clear();
    for (const Finding& finding : findings) {
      all.push_back({finding.cause, steps});
    }
    std::erase_if(all, is_other);
  }
  return all;
}

}  // namespace

bool HasSameTrace(const Result& result, const Finding& finding) {
  const PropertyResult* const property =
      FindProperty(result, finding.cause.property);
  return property != nullptr &&
         std::ranges::any_of(property->findings, [&](const Finding& other) {
           return other.cause == finding.cause &&
                  other.trace.steps == finding.trace.steps;
         });
}

std::string Encode(const std::vector<JudgedFinding>& judged) {
  WireWriter out;
  for (const JudgedFinding& one : judged) {
    out.Text(Encode(one.finding))
        .Number(static_cast<uint64_t>(one.on_other_side));
  }
  return out.bytes();
}

std::vector<JudgedFinding> DecodeJudged(std::string_view bytes) {
  std::vector<JudgedFinding> judged;
  for (WireReader in(bytes); !in.at_end();) {
    judged.push_back(
        {DecodeFinding(in.Text()), static_cast<OnOtherSide>(in.Number())});
  }
  return judged;
}

absl::StatusOr<FindingJudge> FindingJudge::Create(const Model& here,
                                                  const Model& there,
                                                  const Settings& settings,
                                                  UniqueNames names) {
  FindingJudge judge;
  CQ_ASSIGN_OR_RETURN(judge.here_, RunPlayer::Create(here, settings));
  CQ_ASSIGN_OR_RETURN(judge.there_, RunPlayer::Create(there, settings));
  judge.names_ = std::move(names);
  return judge;
}

absl::StatusOr<FindingJudge> FindingJudge::Under(
    const Settings& settings) const {
  return Create(here_->model(), there_->model(), settings, names_);
}

absl::StatusOr<bool> FindingJudge::Shows(const PlayedRun& run,
                                         const Cause& cause, bool names_hangs) {
  CQ_ASSIGN_OR_RETURN(const std::vector<PlayedRun::Shown> all,
                      ShownOf(*there_, run, cause.property, names_hangs));
  if (std::ranges::count(all, cause, &PlayedRun::Shown::cause) > 0) {
    return true;
  }
  for (const PlayedRun::Shown& shown : all) {
    if (MayBeSameCause(cause, shown.cause, names_)) {
      if (absl::StatusOr<bool> is_gone =
              IsGoneHere(run, shown, cause, names_hangs);
          is_gone.value_or(true)) {
        return is_gone;
      }
    }
  }
  return false;
}

// If the other revision's run still shows its own cause here, that was not
// renamed, and `cause` is a second bug.
absl::StatusOr<bool> FindingJudge::IsGoneHere(const PlayedRun& run,
                                              const PlayedRun::Shown& old,
                                              const Cause& cause,
                                              bool names_hangs) {
  CQ_ASSIGN_OR_RETURN(const Scenario scenario,
                      ScenarioOf(*there_, there_->TraceOf(run, old.steps)));
  bool remains = false;
  const auto shows_either = [&](const PlayedRun& back) -> absl::StatusOr<bool> {
    CQ_ASSIGN_OR_RETURN(const std::vector<PlayedRun::Shown> all,
                        ShownOf(*here_, back, cause.property, names_hangs));
    remains = std::ranges::count(all, old.cause, &PlayedRun::Shown::cause) > 0;
    return remains ||
           std::ranges::count(all, cause, &PlayedRun::Shown::cause) > 0;
  };
  CQ_ASSIGN_OR_RETURN(const bool shows,
                      FollowScenario(scenario, *here_, shows_either));
  return shows && !remains;
}

absl::StatusOr<OnOtherSide> FindingJudge::TryOnOtherSide(
    const Finding& finding) {
  CQ_ASSIGN_OR_RETURN(
      const Scenario scenario,
      ScenarioOf(*here_, here_->system().Unfolded(finding.trace)));
  std::optional<bool> crashes;  // In the closest run.
  const auto shows_it = [&](const PlayedRun& run) {
    crashes = crashes.value_or(run.crashed);
    return Shows(run, finding.cause, finding.trace.loop_start.has_value());
  };
  CQ_ASSIGN_OR_RETURN(const bool is_shared,
                      FollowScenario(scenario, *there_, shows_it));
  return is_shared                 ? OnOtherSide::kPresent
         : crashes.value_or(false) ? OnOtherSide::kCrashesFirst
                                   : OnOtherSide::kAbsent;
}

absl::StatusOr<std::vector<JudgedFinding>> FindingJudge::JudgeSearch(
    const Result& result, const Result* other) {
  std::vector<JudgedFinding> judged;
  for (const PropertyResult& property : result.properties) {
    for (const Finding& finding : property.findings) {
      OnOtherSide on_other_side = OnOtherSide::kPresent;
      if (other == nullptr || !HasSameTrace(*other, finding)) {
        CQ_ASSIGN_OR_RETURN(on_other_side, TryOnOtherSide(finding));
      }
      judged.push_back({finding, on_other_side});
      if (on_other_side != OnOtherSide::kPresent) {
        own_causes_.insert(RunCauseOf(finding));
      }
    }
  }
  const bool may_hide = std::ranges::count(judged, OnOtherSide::kPresent,
                                           &JudgedFinding::on_other_side) > 0;
  for (RandomRuns runs(*here_, /*seed=*/0);
       may_hide && runs.effort() < kSamplingEffort;) {
    CQ_ASSIGN_OR_RETURN(const PlayedRun run, runs.Next());
    CQ_RETURN_IF_ERROR(LookForHiddenBugs(run, kMostSamplesOfCause, judged));
  }
  return judged;
}

absl::Status FindingJudge::LookForHiddenBugs(
    const PlayedRun& run, int most, std::vector<JudgedFinding>& judged) {
  for (const PlayedRun::Shown& shown : run.shown) {
    std::set<std::string>& samples = samples_[shown.cause];
    if (std::ssize(samples) >= most || own_causes_.contains(shown.cause) ||
        !samples.insert(EncodeMoves(std::span(run.moves).first(shown.steps)))
             .second) {
      continue;
    }
    CQ_ASSIGN_OR_RETURN(const bool is_new, IsNewBug(run, shown));
    if (!is_new) {
      continue;
    }
    own_causes_.insert(shown.cause);
    CQ_ASSIGN_OR_RETURN(std::vector<Finding> findings,
                        here_->FindingsOf(run, shown.steps));
    const auto finding = std::ranges::find(findings, shown.cause, RunCauseOf);
    if (finding != findings.end()) {
      judged.push_back({std::move(*finding), OnOtherSide::kAbsent});
    }
  }
  return absl::OkStatus();
}

// Some random runs meet an old bug only because a patch has changed the timing.
// So this is stricter than TryOnOtherSide(). The other revision must get
// through the closest run without a crash, and must not show the cause in any
// sampled order that has the same choices and no more preemptions.
absl::StatusOr<bool> FindingJudge::IsNewBug(const PlayedRun& run,
                                            const PlayedRun::Shown& shown) {
  CQ_ASSIGN_OR_RETURN(const Scenario scenario,
                      ScenarioOf(*here_, here_->TraceOf(run, shown.steps)));
  bool is_closest = true;
  const auto crashes_or_shows_it = [&](const PlayedRun& other) {
    return std::exchange(is_closest, false) && other.crashed
               ? true
               : Shows(other, shown.cause, /*names_hangs=*/false);
  };
  CQ_ASSIGN_OR_RETURN(bool is_old,
                      FollowScenario(scenario, *there_, crashes_or_shows_it));
  for (RandomRuns orders(*there_, /*seed=*/0);
       !is_old && orders.effort() < kEffortForOtherOrders;) {
    CQ_ASSIGN_OR_RETURN(const PlayedRun other, orders.Next(&scenario));
    CQ_ASSIGN_OR_RETURN(is_old,
                        Shows(other, shown.cause, /*names_hangs=*/false));
  }
  return !is_old;
}

}  // namespace cq
