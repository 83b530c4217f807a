#include "checker/check.h"

#include <algorithm>
#include <bit>
#include <map>
#include <memory>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "checker/local_traversal.h"
#include "checker/ranks/agreement.h"
#include "checker/ranks/ranked_traversal.h"
#include "checker/reduction_audit.h"
#include "checker/restart.h"
#include "checker/search/search.h"
#include "checker/verdicts.h"
#include "checker/visit.h"
#include "support/status_macros.h"

namespace cq {
namespace {

absl::StatusOr<Step> BreakingStep(Expander& inspector, const Key& state,
                                  const SearchDetection& detection) {
  CQ_ASSIGN_OR_RETURN(const Inspection inspection, inspector.Inspect(state));
  for (const Inspection::Transition& transition : inspection.transitions) {
    if (std::ranges::count(transition.violations, detection.cause) > 0) {
      return inspector.StepOf(transition.label);
    }
  }
  return absl::InternalError(
      "the model is broken: it is not deterministic, since a violation of " +
      detection.cause.property + " did not happen a second time");
}

absl::StatusOr<std::vector<Step>> StepsOf(Traversal& traversal,
                                          const SearchDetection& detection) {
  CQ_ASSIGN_OR_RETURN(const Key state, traversal.KeyOf(detection.state));
  CQ_ASSIGN_OR_RETURN(std::vector<Step> steps, traversal.PathTo(state));
  if (detection.symptom == Symptom::kOnStep) {
    CQ_ASSIGN_OR_RETURN(
        steps.emplace_back(),
        BreakingStep(traversal.search().inspector(), state, detection));
  }
  return steps;
}

absl::Status AddLassos(Traversal& traversal, const Description& description,
                       Verdicts& verdicts) {
  std::map<int, Traversal::Cycle> lassos;
  absl::Status status =
      traversal.FindCycles(verdicts.DutiesOf(PropertyKind::kLiveness), lassos);
  if (Learner* const learner = traversal.search().inspector().learner();
      learner != nullptr && !lassos.empty()) {
    learner->DistrustLoops();
    if (learner->is_outdated()) {
      return Outdated();
    }
  }
  for (const auto& [index, lasso] : lassos) {
    const DutyInfo& duty = description.duties[index];
    const Cause cause{description.properties[duty.property].name, duty.clause};
    CQ_ASSIGN_OR_RETURN(std::vector<Step> steps, traversal.PathTo(lasso.entry));
    const size_t loop_start = steps.size();
    steps.insert(steps.end(), lasso.loop.begin(), lasso.loop.end());
    CQ_RETURN_IF_ERROR(verdicts.Add(cause, steps, loop_start));
  }
  return status;
}

// The first hang of a duty may hide others that have nothing to do with it.
absl::Status AddOtherHangs(Traversal& traversal, const Description& description,
                           HangsBy by, Verdicts& verdicts) {
  const DutySet duties = verdicts.HangingDuties();
  if (duties == 0 || !verdicts.ReasonToStopAtFindings().empty()) {
    return absl::OkStatus();
  }
  CQ_ASSIGN_OR_RETURN(const std::vector<HangPath> hangs,
                      traversal.FindHangs(duties, by));
  for (const HangPath& hang : hangs) {
    const DutyInfo& duty = description.duties[hang.duty];
    CQ_ASSIGN_OR_RETURN(std::vector<Step> steps, traversal.PathTo(hang.start));
    const size_t stem = steps.size();
    steps.insert(steps.end(), hang.steps.begin(), hang.steps.end());
    CQ_RETURN_IF_ERROR(verdicts.Add(
        {description.properties[duty.property].name, duty.clause}, steps,
        hang.loop_start ? std::optional(stem + *hang.loop_start)
                        : std::nullopt));
  }
  return absl::OkStatus();
}

absl::Status AddWorstCounts(Traversal& traversal,
                            const Description& description,
                            Verdicts& verdicts) {
  std::vector<PropertyResult*> uncounted;
  for (DutySet duties = verdicts.DutiesOf(PropertyKind::kAdvisory); duties != 0;
       duties &= duties - 1) {
    const int duty = std::countr_zero(duties);
    PropertyResult& property =
        verdicts.property(description.duties[duty].property);
    std::optional<int64_t> count = 0;
    if (!property.findings.empty()) {
      CQ_ASSIGN_OR_RETURN(count,
                          traversal.CountWorst(duty, property.info.name));
    }
    if (!count) {
      uncounted.push_back(&property);
      continue;
    }
    const int64_t before = property.worst_count.value_or(0);
    property.worst_count =
        std::min(before, *count) == PropertyResult::kUnbounded
            ? PropertyResult::kUnbounded
            : std::max(before, *count);
  }
  for (PropertyResult* property : uncounted) {
    property->worst_count.reset();
  }
  return absl::OkStatus();
}

// Sets `judged` once every state has been seen, and all that they showed has
// been traced. A limit can come between the two.
absl::Status Explore(Traversal& traversal, const System& system,
                     Verdicts& verdicts, Checkpoint* checkpoint, bool& judged) {
  const Description& description = system.description();
  const auto steps_of = [&](const SearchDetection& detection) {
    return StepsOf(traversal, detection);
  };
  CQ_RETURN_IF_ERROR(
      VisitEveryState(traversal, verdicts, steps_of, checkpoint));
  judged = true;
  CQ_RETURN_IF_ERROR(AddLassos(traversal, description, verdicts));
  // In kernel code, hangs are told apart by the states that they end in.
  CQ_RETURN_IF_ERROR(AddOtherHangs(
      traversal, description,
      system.has_threads() ? HangsBy::kTag : HangsBy::kAction, verdicts));
  return AddWorstCounts(traversal, description, verdicts);
}

absl::StatusOr<Provenance> ProvenanceOfCheck(const Model& model,
                                             const System& system,
                                             const CheckOptions& options) {
  CQ_ASSIGN_OR_RETURN(Provenance provenance,
                      ProvenanceOf(model, system, options.properties));
  std::string from;
  for (const Step& step : options.from) {
    absl::StrAppend(&from, from.empty() ? "" : ", ", StepText(step));
  }
  provenance.push_back({"--from", from});
  provenance.push_back({"--no-reduce", options.expander.reduce ? "" : "given"});
  provenance.push_back({"the model's own Reduce()",
                        options.expander.own_reductions ? "used" : "unused"});
  return provenance;
}

Cluster* RanksOf(const CheckOptions& options) {
  return options.cluster != nullptr && options.cluster->size() > 1
             ? options.cluster
             : nullptr;
}

SearchOptions SearchOptionsOf(const CheckOptions& options, Verdicts& verdicts) {
  const DutySet liveness = verdicts.DutiesOf(PropertyKind::kLiveness);
  return {
      .expander = verdicts.AllowSymmetry(),
      .tuning = options.tuning,
      .recorded_duties = liveness | verdicts.DutiesOf(PropertyKind::kAdvisory),
      .cycle_duties = liveness,
      .cluster = RanksOf(options)};
}

// Checks that all ranks have the same job, and has each replay the checkpoint's
// restart records (restart.h). Only rank 0 has read those.
absl::Status Prepare(const Model& model, const System& system,
                     const CheckOptions& options,
                     std::vector<std::string> restarts, Verdicts& verdicts) {
  Cluster* const cluster = RanksOf(options);
  if (cluster != nullptr) {
    CQ_ASSIGN_OR_RETURN(const Provenance provenance,
                        ProvenanceOfCheck(model, system, options));
    CQ_RETURN_IF_ERROR(Agree(*cluster, provenance));
    CQ_RETURN_IF_ERROR(ShareWithAll(*cluster, restarts));
  }
  std::vector<Finding> findings;
  for (const std::string& record : restarts) {
    CQ_ASSIGN_OR_RETURN(findings, ReplayRestart(record, system, options));
  }
  return cluster == nullptr || cluster->leads()
             ? verdicts.Restore(std::move(findings))
             : absl::OkStatus();
}

std::unique_ptr<Traversal> NewTraversal(Search& search, const System& system,
                                        const SearchOptions& options) {
  if (options.cluster != nullptr) {
    return std::make_unique<RankedTraversal>(search, system, options);
  }
  return std::make_unique<LocalTraversal>(search);
}

absl::StatusOr<std::unique_ptr<Checkpoint>> OpenCheckpoint(
    const Model& model, const System& system, const CheckOptions& options) {
  if (options.checkpoint.folder.empty()) {
    return std::unique_ptr<Checkpoint>();
  }
  CQ_ASSIGN_OR_RETURN(const Provenance provenance,
                      ProvenanceOfCheck(model, system, options));
  return Checkpoint::Open(
      options.checkpoint, provenance,
      options.cluster != nullptr ? options.cluster->size() : 1);
}

}  // namespace

CheckOptions WithSoundReductions(CheckOptions options, const System& system) {
  bool& own = options.expander.own_reductions;
  own &= options.expander.reduce && system.description().has_own_reductions &&
         (system.reductions_are_tested() || options.trust_reductions);
  // Other faults are left to the search, which finds their shortest steps.
  if (own && !system.reductions_are_tested() && options.audited_states > 0) {
    const absl::Status audit =
        AuditReduction(system, options.audited_states, options.from);
    own = !absl::IsAborted(audit);
    if (!own && options.on_unsound_reduction) {
      options.on_unsound_reduction(std::string(audit.message()));
    }
  }
  return options;
}

absl::StatusOr<Result> Check(const Model& model, const Settings& settings,
                             CheckOptions options) {
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<System> system,
      model.Instantiate(Profile::kCompact, settings, Purpose::kCheck));
  const absl::Time start = absl::Now();  // After any compiler has run.
  options = WithSoundReductions(std::move(options), *system);
  CQ_ASSIGN_OR_RETURN(Verdicts verdicts,
                      Verdicts::For(model, *system, options));
  CQ_RETURN_IF_ERROR(verdicts.AddPrefix());
  if (verdicts.saw_fatal()) {
    return verdicts.Finish({}, verdicts.FatalReason(),
                           /*every_state_seen=*/false);
  }

  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Checkpoint> checkpoint,
                      OpenCheckpoint(model, *system, options));
  CQ_RETURN_IF_ERROR(Prepare(model, *system, options,
                             checkpoint != nullptr ? checkpoint->restarts()
                                                   : std::vector<std::string>(),
                             verdicts));
  const SearchOptions searching = SearchOptionsOf(options, verdicts);
  for (double parallel_seconds = 0;;) {
    CQ_ASSIGN_OR_RETURN(
        const std::unique_ptr<Search> search,
        Search::Start(*system, options.from, options.limits, searching));
    const std::unique_ptr<Traversal> traversal =
        NewTraversal(*search, *system, searching);
    bool judged = false;
    absl::Status status =
        Explore(*traversal, *system, verdicts, checkpoint.get(), judged);
    if (!status.ok() && !IsLimit(status) && !IsOutdated(status)) {
      return status;
    }
    const Coverage coverage = traversal->coverage();
    system->AddMarks(coverage.marks);
    parallel_seconds += traversal->stats().parallel_seconds;
    // Only a loop can outdate a search that has been judged.
    traversal->End(/*restarts=*/IsOutdated(status), /*has_loop=*/judged);
    if (!IsOutdated(status)) {
      Result result = verdicts.Finish(coverage, std::string(status.message()),
                                      /*every_state_seen=*/judged);
      result.stats = StatsOf(*traversal, start);
      result.stats.parallel_seconds = parallel_seconds;
      CQ_RETURN_IF_ERROR(system->AddFacts(result));
      return result;
    }
    const std::vector<Finding> findings = verdicts.Restart();
    if (checkpoint != nullptr) {
      checkpoint->Restart(RecordOfRestart(*search, judged, findings));
    }
    EndOutdatedSearch(*search, judged);
  }
}

absl::Status AssistCheck(const Model& model, const Settings& settings,
                         CheckOptions options) {
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<System> system,
      model.Instantiate(Profile::kCompact, settings, Purpose::kCheck));
  options = WithSoundReductions(std::move(options), *system);
  CQ_ASSIGN_OR_RETURN(Verdicts verdicts,
                      Verdicts::For(model, *system, options));
  CQ_RETURN_IF_ERROR(Prepare(model, *system, options, {}, verdicts));
  const SearchOptions searching = SearchOptionsOf(options, verdicts);
  while (true) {
    CQ_ASSIGN_OR_RETURN(
        const std::unique_ptr<Search> search,
        Search::Start(*system, options.from, options.limits, searching));
    CQ_ASSIGN_OR_RETURN(const RankRequest end,
                        RankWorker(*options.cluster, *search).Serve());
    if (end.numbers.at(0) == 0) {
      return absl::OkStatus();
    }
    EndOutdatedSearch(*search, /*has_loop=*/end.numbers.at(1) != 0);
  }
}

}  // namespace cq
