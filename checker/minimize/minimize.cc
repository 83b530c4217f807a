#include "checker/minimize/minimize.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "absl/time/clock.h"
#include "checker/check.h"
#include "checker/minimize/shrink.h"
#include "checker/replay/replay.h"
#include "core/status_macros.h"

namespace cq {
namespace {

int Length(const Finding& finding) {
  return static_cast<int>(finding.trace.steps.size());
}

bool IsLasso(const Finding& finding) {
  return finding.trace.loop_start.value_or(Length(finding)) < Length(finding);
}

class Searcher {
 public:
  Searcher(const Model& model, const Limits& limits,
           std::function<void(const Finding&)> on_better)
      : model_(model), limits_(limits), on_better_(std::move(on_better)) {}

  // Looks under `settings` for each cause, as deep as its present trace is
  // long.
  absl::Status Search(const Settings& settings,
                      const std::vector<Finding*>& group) const {
    CheckOptions options{.limits = limits_};
    for (const Finding* finding : group) {
      options.properties.push_back(finding->cause.property);
    }
    options.on_finding = [&](const Finding& found) {
      return Adopt(found, group);
    };
    options.deep_enough = [&](int steps) {
      Prove(settings, group, steps);
      // Loops are looked for only once every state is known.
      return std::ranges::all_of(group, [&](const Finding* finding) {
        return Length(*finding) <= steps && !finding->trace.loop_start;
      });
    };
    const absl::StatusOr<Result> result = Check(model_, settings, options);
    if (result.ok()) {
      // A search that ran out of states has seen runs of every length.
      Prove(settings, group,
            result->stats.depth + (result->incomplete.empty() ? 1 : 0));
    }
    // Bounds that are too large for the search are no error.
    return absl::IsInternal(result.status()) ? result.status()
                                             : absl::OkStatus();
  }

  // Tiny bounds can give a cause another meaning, such as a window of sequence
  // numbers that is smaller than the ring. So they may not shorten a trace.
  absl::Status TightenAndProve(Finding& finding) const {
    CQ_ASSIGN_OR_RETURN(Finding tight, Tighten(model_, finding, limits_));
    if (tight.trace.settings == finding.trace.settings) {
      return absl::OkStatus();
    }
    CQ_RETURN_IF_ERROR(Searcher(model_, limits_, nullptr)
                           .Search(Settings(tight.trace.settings), {&tight}));
    if (tight.minimality == Minimality::kShortest &&
        Length(tight) == Length(finding)) {
      finding = std::move(tight);
      Announce(finding);
    }
    return absl::OkStatus();
  }

 private:
  void Announce(const Finding& finding) const {
    if (on_better_) {
      on_better_(finding);
    }
  }

  absl::Status Adopt(Finding found, const std::vector<Finding*>& group) const {
    for (Finding* finding : group) {
      if (finding->cause != found.cause) {
        continue;
      }
      found.minimality = Minimality::kIrreducible;
      if (found.trace.loop_start) {
        CQ_ASSIGN_OR_RETURN(found, Shrink(model_, found, limits_));
      }
      if (Length(found) <= Length(*finding)) {
        *finding = found;
        Announce(*finding);
      }
    }
    return absl::OkStatus();
  }

  // Every run of fewer than `steps` steps has been checked under `settings`.
  void Prove(const Settings& settings, const std::vector<Finding*>& group,
             int steps) const {
    for (Finding* finding : group) {
      if (finding->minimality != Minimality::kShortest && !IsLasso(*finding) &&
          finding->trace.settings == settings && Length(*finding) <= steps) {
        finding->minimality = Minimality::kShortest;
        Announce(*finding);
      }
    }
  }

  const Model& model_;
  const Limits limits_;
  const std::function<void(const Finding&)> on_better_;
};

using Group = std::pair<Settings, std::vector<Finding*>>;

absl::StatusOr<std::vector<Group>> GroupByDefaults(
    const Model& model, std::vector<Finding>& findings) {
  std::vector<Group> groups;
  for (Finding& finding : findings) {
    CQ_ASSIGN_OR_RETURN(
        const std::unique_ptr<System> system,
        model.Instantiate(Profile::kWide, finding.trace.settings,
                          Purpose::kCheck));
    const Settings settings = AtMostDefaults(*system);
    const auto group = std::ranges::find(groups, settings, &Group::first);
    (group == groups.end() ? groups.emplace_back(settings, Group::second_type())
                           : *group)
        .second.push_back(&finding);
  }
  return groups;
}

// Makes `trace` expect its first violation, advisories coming last.
absl::Status ExpectFirstViolation(const Model& model, Trace& trace) {
  CQ_ASSIGN_OR_RETURN(const Replayed replayed,
                      Replay(model, trace, Snapshots::kNone));
  std::optional<std::pair<bool, int>> first;
  for (const PropertyResult& property : replayed.result.properties) {
    for (const Finding& finding : property.findings) {
      const std::pair rank(property.info.kind == PropertyKind::kAdvisory,
                           Length(finding));
      if (!first || rank < *first) {
        first = rank;
        trace.expect = finding.trace.expect;
        trace.cause = finding.trace.cause;
      }
    }
  }
  if (!first && replayed.blocked_at) {
    return absl::FailedPreconditionError(replayed.result.incomplete);
  }
  return first ? absl::OkStatus()
               : absl::NotFoundError("the steps break no property");
}

}  // namespace

absl::Status SearchForShortest(
    const Model& model, std::vector<Finding>& findings, const Limits& limits,
    const std::function<void(const Finding&)>& on_better) {
  // The defaults come first, so that no trace is longer than that of `check`.
  // They leave some time for the smaller searches.
  Limits first = limits;
  first.deadline -= limits.deadline == absl::InfiniteFuture()
                        ? absl::ZeroDuration()
                        : (limits.deadline - absl::Now()) / 4;
  CQ_ASSIGN_OR_RETURN(const std::vector<Group> groups,
                      GroupByDefaults(model, findings));
  for (const auto& [settings, group] : groups) {
    CQ_RETURN_IF_ERROR(
        Searcher(model, first, on_better).Search(settings, group));
  }
  const Searcher searcher(model, limits, on_better);
  for (Finding& finding : findings) {
    if (!Expired(limits) && !IsLasso(finding)) {
      CQ_RETURN_IF_ERROR(searcher.TightenAndProve(finding));
    }
  }
  for (Finding& finding : findings) {
    const bool searched =
        std::ranges::count(groups, finding.trace.settings, &Group::first) > 0;
    if (!Expired(limits) && !searched &&
        finding.minimality != Minimality::kShortest) {
      CQ_RETURN_IF_ERROR(
          searcher.Search(Settings(finding.trace.settings), {&finding}));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Result> Minimize(const Model& model, Trace trace,
                                const MinimizeOptions& options) {
  const absl::Time start = absl::Now();
  if (trace.expect.empty() || trace.expect_holds) {
    CQ_RETURN_IF_ERROR(ExpectFirstViolation(model, trace));
  }
  std::vector<Finding> findings(1);
  Finding& finding = findings.front();
  CQ_ASSIGN_OR_RETURN(finding, Confirm(model, trace));
  CQ_ASSIGN_OR_RETURN(finding, Shrink(model, finding, options.limits));
  Limits limits = options.limits;
  limits.deadline =
      std::min(limits.deadline, absl::Now() + options.search_time);
  CQ_RETURN_IF_ERROR(SearchForShortest(model, findings, limits));

  CQ_ASSIGN_OR_RETURN(Replayed replayed,
                      Replay(model, finding.trace, Snapshots::kNone));
  Result& result = replayed.result;
  result.command = "minimize";
  result.stats.seconds = absl::ToDoubleSeconds(absl::Now() - start);
  if (finding.minimality == Minimality::kUnfinished) {
    result.incomplete = "minimising was cut short";
  }
  for (PropertyResult& property : result.properties) {
    const bool broken = property.info.name == finding.cause.property;
    property.verdict = broken ? Verdict::kViolated : Verdict::kNotChecked;
    property.findings = broken ? findings : std::vector<Finding>();
  }
  return std::move(result);
}

}  // namespace cq
