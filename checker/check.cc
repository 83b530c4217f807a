#include "checker/check.h"

#include <algorithm>
#include <bit>
#include <map>
#include <memory>

#include "absl/time/clock.h"
#include "checker/liveness/fair_cycles.h"
#include "checker/liveness/worst_count.h"
#include "checker/search/search.h"
#include "checker/verdicts.h"
#include "checker/visit.h"
#include "core/status_macros.h"

namespace cq {
namespace {

absl::StatusOr<Step> BreakingStep(Search& search,
                                  const Search::Sighting& sighting) {
  CQ_ASSIGN_OR_RETURN(
      const Inspection inspection,
      search.inspector().Inspect(search.store().KeyOf(sighting.state)));
  for (const Inspection::Transition& transition : inspection.transitions) {
    if (std::ranges::count(transition.violations, sighting.cause) > 0) {
      return search.inspector().StepOf(transition.label);
    }
  }
  return absl::InternalError(
      "the model is broken: it is not deterministic, since a violation of " +
      sighting.cause.property + " did not happen a second time");
}

absl::StatusOr<std::vector<Step>> StepsOf(Search& search,
                                          const Search::Sighting& sighting) {
  CQ_ASSIGN_OR_RETURN(std::vector<Step> steps, search.PathTo(sighting.state));
  if (sighting.symptom == Symptom::kOnStep) {
    CQ_ASSIGN_OR_RETURN(steps.emplace_back(), BreakingStep(search, sighting));
  }
  return steps;
}

absl::Status AddLassos(Search& search, const Description& description,
                       Verdicts& verdicts) {
  std::map<int, Lasso> lassos;
  absl::Status status = FindFairCycles(
      search, verdicts.DutiesOf(PropertyKind::kLiveness), lassos);
  for (const auto& [index, lasso] : lassos) {
    const DutyInfo& duty = description.duties[index];
    const Cause cause{description.properties[duty.property].name, duty.clause};
    CQ_ASSIGN_OR_RETURN(std::vector<Step> steps, search.PathTo(lasso.entry));
    const size_t loop_start = steps.size();
    steps.insert(steps.end(), lasso.loop.begin(), lasso.loop.end());
    if (verdicts.Sighted(cause, steps.size())) {
      CQ_RETURN_IF_ERROR(verdicts.Add(cause, steps, loop_start));
    }
  }
  return status;
}

absl::Status AddWorstCounts(Search& search, const Description& description,
                            Verdicts& verdicts) {
  for (DutySet duties = verdicts.DutiesOf(PropertyKind::kAdvisory); duties != 0;
       duties &= duties - 1) {
    const int duty = std::countr_zero(duties);
    PropertyResult& property =
        verdicts.property(description.duties[duty].property);
    int64_t count = 0;
    if (!property.findings.empty()) {
      CQ_ASSIGN_OR_RETURN(count, WorstCount(search, duty, property.info.name));
    }
    const int64_t before = property.worst_count.value_or(0);
    property.worst_count = std::min(before, count) == PropertyResult::kUnbounded
                               ? PropertyResult::kUnbounded
                               : std::max(before, count);
  }
  return absl::OkStatus();
}

absl::Status Explore(Search& search, const Description& description,
                     Verdicts& verdicts) {
  CQ_RETURN_IF_ERROR(
      VisitEveryState(search, verdicts, [&](const Search::Sighting& sighting) {
        return StepsOf(search, sighting);
      }));
  CQ_RETURN_IF_ERROR(AddLassos(search, description, verdicts));
  return AddWorstCounts(search, description, verdicts);
}

}  // namespace

absl::StatusOr<Result> Check(const Model& model, const Settings& settings,
                             const CheckOptions& options) {
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<System> system,
      model.Instantiate(Profile::kCompact, settings, Purpose::kCheck));
  const absl::Time start = absl::Now();  // After any compiler has run.
  CQ_ASSIGN_OR_RETURN(Verdicts verdicts,
                      Verdicts::For(model, *system, options));
  CQ_RETURN_IF_ERROR(verdicts.AddPrefix());
  if (verdicts.saw_fatal()) {
    return verdicts.Finish({}, "", /*every_state_seen=*/false);
  }

  const DutySet liveness = verdicts.DutiesOf(PropertyKind::kLiveness);
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<Search> search,
      Search::Start(*system, options.from, options.limits,
                    {.expander = options.expander,
                     .tuning = options.tuning,
                     .recorded_duties =
                         liveness | verdicts.DutiesOf(PropertyKind::kAdvisory),
                     .cycle_duties = liveness}));
  absl::Status status = Explore(*search, system->description(), verdicts);
  if (!status.ok() && !IsLimit(status)) {
    return status;
  }

  Result result = verdicts.Finish(
      search->coverage(), std::string(status.message()), search->finished());
  result.stats = StatsOf(*search, start);
  return result;
}

}  // namespace cq
