#include "checker/minimize/minimize.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "absl/time/clock.h"
#include "checker/check.h"
#include "checker/minimize/shrink.h"
#include "checker/replay/replay.h"
#include "support/status_macros.h"

namespace cq {
namespace {

int Length(const Finding& finding) {
  return static_cast<int>(finding.trace.steps.size());
}

bool IsLasso(const Finding& finding) {
  return finding.trace.loop_start.value_or(Length(finding)) < Length(finding);
}

class ShortestTraceFinder {
 public:
  ShortestTraceFinder(const Model& model, const Limits& limits,
                      std::function<void(const Finding&)> on_better)
      : model_(model), limits_(limits), on_better_(std::move(on_better)) {}

  // Looks under `settings` for each cause, as deep as its present trace is
  // long.
  absl::Status Search(const Settings& settings,
                      const std::vector<Finding*>& group) const {
    CheckOptions options = OptionsFor(group);
    options.on_finding = [&](const Finding& found) {
      return Adopt(found, group, found.trace.loop_start.has_value());
    };
    options.deep_enough = [&](int steps) {
      MarkShortest(settings, group, steps);
      // Loops are looked for only once every state is known.
      return std::ranges::all_of(group, [&](const Finding* finding) {
        return Length(*finding) <= steps && !finding->trace.loop_start;
      });
    };
    const absl::StatusOr<Result> result = Check(model_, settings, options);
    if (result.ok()) {
      // A search that ran out of states has seen runs of every length.
      MarkShortest(settings, group,
                   result->stats.depth + (result->incomplete.empty() ? 1 : 0));
    }
    return FaultOf(result);
  }

  // A search counts other steps than a folded trace has, so it proves nothing.
  // Its first run for each cause is one more to shrink.
  absl::Status SearchFolded(const Settings& settings,
                            const std::vector<Finding*>& group) const {
    std::set<Cause> found_causes;
    CheckOptions options = OptionsFor(group);
    options.on_finding = [&](const Finding& found) {
      found_causes.insert(found.cause);
      return Adopt(found, group, /*shrinks=*/true);
    };
    options.deep_enough = [&](int /*steps*/) {
      return std::ranges::all_of(group, [&](const Finding* finding) {
        return found_causes.contains(finding->cause);
      });
    };
    return FaultOf(Check(model_, settings, options));
  }

  // Tiny bounds can give a cause another meaning, such as a window of sequence
  // numbers that is smaller than the ring. So they may not shorten a trace.
  absl::Status TightenAndProve(Finding& finding) const {
    CQ_ASSIGN_OR_RETURN(Finding tight, Tighten(model_, finding, limits_));
    if (tight.trace.settings == finding.trace.settings) {
      return absl::OkStatus();
    }
    CQ_RETURN_IF_ERROR(ShortestTraceFinder(model_, limits_, nullptr)
                           .Search(Settings(tight.trace.settings), {&tight}));
    if (tight.minimality == Minimality::kShortest &&
        Length(tight) == Length(finding)) {
      finding = std::move(tight);
      Announce(finding);
    }
    return absl::OkStatus();
  }

 private:
  CheckOptions OptionsFor(const std::vector<Finding*>& group) const {
    CheckOptions options{.limits = limits_};
    for (const Finding* finding : group) {
      options.properties.push_back(finding->cause.property);
    }
    return options;
  }

  // Bounds that are too large for the search are no error.
  static absl::Status FaultOf(const absl::StatusOr<Result>& result) {
    return absl::IsInternal(result.status()) ? result.status()
                                             : absl::OkStatus();
  }

  void Announce(const Finding& finding) const {
    if (on_better_) {
      on_better_(finding);
    }
  }

  absl::Status Adopt(Finding found, const std::vector<Finding*>& group,
                     bool shrinks) const {
    for (Finding* finding : group) {
      if (finding->cause != found.cause) {
        continue;
      }
      found.minimality = Minimality::kIrreducible;
      if (shrinks) {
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
  void MarkShortest(const Settings& settings,
                    const std::vector<Finding*>& group, int steps) const {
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

struct FindingGroup {
  Settings settings;
  bool is_folded = false;
  std::vector<Finding*> findings;
};

absl::StatusOr<std::vector<FindingGroup>> GroupByDefaults(
    const Model& model, std::vector<Finding>& findings) {
  std::vector<FindingGroup> groups;
  for (Finding& finding : findings) {
    CQ_ASSIGN_OR_RETURN(
        const std::unique_ptr<System> system,
        model.Instantiate(Profile::kWide, finding.trace.settings,
                          Purpose::kCheck));
    const Settings settings = AtMostDefaults(*system);
    auto group = std::ranges::find(groups, settings, &FindingGroup::settings);
    if (group == groups.end()) {
      group = groups.insert(group, {settings, system->folds_steps()});
    }
    group->findings.push_back(&finding);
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
  CQ_ASSIGN_OR_RETURN(const std::vector<FindingGroup> groups,
                      GroupByDefaults(model, findings));
  std::vector<Finding*> provable;
  for (const auto& [settings, is_folded, group] : groups) {
    const ShortestTraceFinder finder(model, first, on_better);
    if (is_folded) {
      CQ_RETURN_IF_ERROR(finder.SearchFolded(settings, group));
    } else {
      CQ_RETURN_IF_ERROR(finder.Search(settings, group));
      provable.insert(provable.end(), group.begin(), group.end());
    }
  }
  const ShortestTraceFinder finder(model, limits, on_better);
  for (Finding* finding : provable) {
    if (!Expired(limits) && !IsLasso(*finding)) {
      CQ_RETURN_IF_ERROR(finder.TightenAndProve(*finding));
    }
  }
  for (Finding* finding : provable) {
    const Settings settings = finding->trace.settings;
    const bool searched =
        std::ranges::count(groups, settings, &FindingGroup::settings) > 0;
    if (!Expired(limits) && !searched &&
        finding->minimality != Minimality::kShortest) {
      CQ_RETURN_IF_ERROR(finder.Search(settings, {finding}));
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
