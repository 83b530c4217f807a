#include "checker/searches/searches.h"

#include <algorithm>
#include <deque>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "checker/searches/finding_filter.h"
#include "checker/searches/merge.h"
#include "checker/searches/plan.h"
#include "checker/searches/side_by_side.h"
#include "checker/vacuity.h"
#include "support/status_macros.h"

namespace cq {
namespace {

constexpr uint64_t kMostOptionalStates = 2'000'000;

bool StartsFromTrace(const Settings& settings, const CheckOptions& options) {
  return settings.stored || !options.from.empty();
}

bool IsWanted(const PropertyInfo& info, const std::vector<std::string>& named) {
  return info.checked &&
         (named.empty() || std::ranges::count(named, info.name) > 0);
}

std::string ChangesOf(const SearchPlan& plan, size_t index) {
  return absl::StrJoin(
      ChangedSettings(plan.searches[0].settings, plan.searches[index].settings),
      " ");
}

// An optional search's findings count, but not finishing it only adds a note.
void ForgiveIncomplete(const std::string& changes, Result& result) {
  result.notes.push_back(absl::StrCat(
      "The search with ", changes,
      " was too large to finish: ", std::exchange(result.incomplete, ""),
      ". Each of those was searched by itself."));
  for (PropertyResult& property : result.properties) {
    if (property.verdict == Verdict::kInconclusive) {
      property.verdict = Verdict::kNotChecked;
    }
  }
}

SearchSummary SummaryOf(const Result& result) {
  SearchSummary summary{result.configuration, result.stats,
                        result.incomplete.empty()};
  for (const PropertyResult& property : result.properties) {
    for (const Finding& finding : property.findings) {
      summary.causes.push_back(finding.cause);
    }
  }
  return summary;
}

// Why no further search is wanted, or an empty string.
std::string ReasonToSkipTheRest(const Result& result,
                                const CheckOptions& options) {
  if (options.stop_at == StopAt::kFirstViolation &&
      OverallVerdict(result) == Verdict::kViolated) {
    return "the search stopped at the first violation";
  }
  const auto is_violated = [&](const std::string& name) {
    return FindProperty(result, name)->verdict == Verdict::kViolated;
  };
  if (options.stop_at == StopAt::kAllViolated && !options.properties.empty() &&
      std::ranges::all_of(options.properties, is_violated)) {
    return "the search stopped once every property was violated";
  }
  return "";
}

// Makes inconclusive each property that the skipped search could have broken.
void Skip(const SearchPlan::Search& search, const CheckOptions& options,
          const std::string& reason, Result& total) {
  for (PropertyResult& property : total.properties) {
    const int index =
        IndexOf(search.description.properties, property.info.name);
    if (property.verdict != Verdict::kViolated && index >= 0 &&
        IsWanted(search.description.properties[index], options.properties)) {
      property.verdict = Verdict::kInconclusive;
    }
  }
  if (total.incomplete.empty()) {
    total.incomplete = reason;
  }
}

}  // namespace

// Leaves out the later searches that could decide nothing that is asked.
absl::StatusOr<SearchPlan> PlanFor(const Model& model, const Settings& settings,
                                   const CheckOptions& options,
                                   Purpose purpose) {
  CQ_ASSIGN_OR_RETURN(SearchPlan plan, PlanSearches(model, settings, purpose));
  const auto is_idle = [&](const SearchPlan::Search& search) {
    return !options.from.empty() ||
           std::ranges::none_of(search.description.properties,
                                [&](const PropertyInfo& info) {
                                  return IsWanted(info, options.properties);
                                });
  };
  plan.searches.erase(
      std::remove_if(plan.searches.begin() + 1, plan.searches.end(), is_idle),
      plan.searches.end());
  return plan;
}

CheckOptions OptionsOfSearch(const SearchPlan& plan, size_t index,
                             CheckOptions options) {
  options.allow_unexercised = true;
  if (plan.searches[index].optional) {
    options.max_states = kMostOptionalStates;
  }
  if (index > 0 && !options.checkpoint.folder.empty()) {
    options.checkpoint.folder /= absl::StrCat("search-", index + 1);
  }
  return plan.searches.size() == 1
             ? options
             : Labelled(absl::StrCat(index + 1, "/", plan.searches.size()),
                        std::move(options));
}

void AddSearch(const SearchPlan& plan, size_t index, Result result,
               Result& total) {
  SearchSummary summary = SummaryOf(result);
  if (plan.searches[index].optional &&
      result.stats.states > kMostOptionalStates && !result.incomplete.empty()) {
    ForgiveIncomplete(ChangesOf(plan, index), result);
  }
  if (index == 0) {
    total = std::move(result);
    total.refused = plan.refused;
  } else {
    MergeResult(std::move(result), total);
  }
  total.searches.push_back(std::move(summary));
}

Result Unsearched(const Model& model, const SearchPlan::Search& search,
                  const std::string& reason,
                  const std::vector<std::string>& properties) {
  Result result{.command = "check",
                .model = model.name(),
                .description = search.description,
                .configuration = Configure(search.description, search.settings)
                                     .value_or(Configuration()),
                .incomplete = reason};
  for (const PropertyInfo& info : search.description.properties) {
    result.properties.push_back({.info = info,
                                 .verdict = IsWanted(info, properties)
                                                ? Verdict::kInconclusive
                                                : Verdict::kNotChecked});
  }
  return result;
}

absl::StatusOr<Result> RunSearches(const Model& model, const Settings& settings,
                                   const CheckOptions& options, Purpose purpose,
                                   SearchEngine engine) {
  CQ_ASSIGN_OR_RETURN(const SearchPlan plan,
                      PlanFor(model, settings, options, purpose));
  FindingFilter filter(plan, options);
  Result total;
  for (size_t index = 0; index < plan.searches.size(); ++index) {
    const SearchPlan::Search& search = plan.searches[index];
    if (const std::string reason =
            index == 0 ? "" : ReasonToSkipTheRest(total, options);
        !reason.empty()) {
      Skip(search, options, reason, total);
      continue;
    }
    CheckOptions own = OptionsOfSearch(plan, index, options);
    own.on_finding = [&](Finding& finding) {
      return filter.Report(index, finding);
    };
    absl::StatusOr<Result> result = engine(search.settings, own);
    if (index > 0 && absl::IsInternal(result.status())) {
      return absl::InternalError(absl::StrCat(result.status().message(),
                                              "\nin the default search with ",
                                              ChangesOf(plan, index)));
    }
    CQ_RETURN_IF_ERROR(result.status());
    AddSearch(plan, index, *std::move(result), total);
  }
  if (!options.allow_unexercised) {
    RequireExercised(total, options.properties,
                     /*all=*/!StartsFromTrace(settings, options));
  }
  return total;
}

absl::StatusOr<Result> CheckAll(const Model& model, const Settings& settings,
                                const CheckOptions& options) {
  CQ_ASSIGN_OR_RETURN(std::deque<absl::StatusOr<Result>> made,
                      MakeSideBySide(model, settings, options));
  return RunSearches(model, settings, options, Purpose::kCheck,
                     [&](const Settings& one, const CheckOptions& own) {
                       if (made.empty()) {
                         return Check(model, one, own);
                       }
                       absl::StatusOr<Result> result = std::move(made.front());
                       made.pop_front();
                       return result;
                     });
}

absl::Status AssistCheckAll(const Model& model, const Settings& settings,
                            const CheckOptions& options) {
  CQ_ASSIGN_OR_RETURN(const SearchPlan plan,
                      PlanFor(model, settings, options, Purpose::kCheck));
  for (size_t index = 0; index < plan.searches.size(); ++index) {
    CQ_RETURN_IF_ERROR(AssistCheck(model, plan.searches[index].settings,
                                   OptionsOfSearch(plan, index, options)));
  }
  return options.cluster->Receive(0).status();
}

CheckOptions Labelled(const std::string& label, CheckOptions options) {
  if (options.limits.on_progress) {
    options.limits.on_progress =
        [label, show = options.limits.on_progress](Progress progress) {
          const std::string phase = absl::StrCat(label, ", ", progress.phase);
          progress.phase = phase.c_str();
          show(progress);
        };
  }
  return options;
}

}  // namespace cq
