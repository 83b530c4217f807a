#include "checker/symbolic/prove.h"

#include <memory>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "checker/local_traversal.h"
#include "checker/search/search.h"
#include "checker/searches/merge.h"
#include "checker/searches/searches.h"
#include "checker/symbolic/concrete_steps.h"
#include "checker/symbolic/symbolic_expander.h"
#include "checker/verdicts.h"
#include "checker/visit.h"
#include "core/runtime/kit_model.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// Null lifts the limits, so that a detection gets its trace even after a limit.
void ApplyLimits(ProofContext& proof, const Limits* limits) {
  proof.tables.solver.set_limits(limits);
  proof.charging = limits != nullptr;
}

absl::Status ExplainFault(ProofContext& proof) {
  const ProofContext::Fault fault = *proof.fault;
  ApplyLimits(proof, nullptr);
  const absl::StatusOr<std::vector<Step>> steps = ConcreteSteps(proof, fault);
  if (!steps.ok()) {
    return fault.status;
  }
  std::string message = absl::StrCat(
      fault.status.message(),
      steps->empty() ? "\nin the initial state" : "\nwith these steps:");
  for (const Step& step : *steps) {
    absl::StrAppend(&message, "\n  ", StepText(step));
  }
  return {fault.status.code(), message};
}

absl::Status Explore(ProofContext& proof, const Limits& limits,
                     Verdicts& verdicts) {
  ApplyLimits(proof, &limits);
  LocalTraversal traversal(*proof.search);
  const absl::Status status = VisitEveryState(
      traversal, verdicts, [&](const SearchDetection& detection) {
        ApplyLimits(proof, nullptr);
        absl::StatusOr<std::vector<Step>> steps =
            ConcreteSteps(proof, detection);
        ApplyLimits(proof, &limits);
        return steps;
      });
  return absl::IsInternal(status) && proof.fault ? ExplainFault(proof) : status;
}

absl::StatusOr<std::unique_ptr<Executor>> NewExecutor(
    const Model& model, const System& system, const ExpanderOptions& options,
    ProofTables& tables) {
  CQ_ASSIGN_OR_RETURN(std::unique_ptr<Instance> instance,
                      NewKitInstance(system));
  if (!instance->context().chooses_seq) {
    return absl::InvalidArgumentError(absl::StrCat(
        model.name(),
        " has no symbolic values (it never calls cq::ChooseSeq), so `cqcheck "
        "check` already covers it"));
  }
  return Executor::Create(std::move(instance), options, tables);
}

// The symbolic search shows one hang of each clause. If that one is known, it
// could hide a new one, so a concrete search tells the others apart.
absl::Status AddHangsBehindKnownOnes(const Model& model, CheckOptions options,
                                     Result& result) {
  options.properties.clear();
  for (const PropertyResult& property : result.properties) {
    if (property.info.kind == PropertyKind::kLiveness &&
        std::ranges::any_of(property.findings, &Finding::known)) {
      options.properties.push_back(property.info.name);
    }
  }
  if (options.properties.empty()) {
    return absl::OkStatus();
  }
  CQ_ASSIGN_OR_RETURN(Result checked,
                      Check(model, result.configuration.settings, options));
  checked.sampled.clear();
  checked.reductions.clear();
  MergeResult(std::move(checked), result);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Result> Prove(const Model& model, const Settings& settings,
                             const CheckOptions& given,
                             const SolverOptions& solver) {
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<System> system,
      model.Instantiate(Profile::kSymbolic, settings, Purpose::kProve));
  const absl::Time start = absl::Now();  // After any compiler has run.
  CheckOptions options = given;
  options.audited_states = 0;  // The audit needs concrete states.
  options = WithSoundReductions(std::move(options), *system);
  CQ_ASSIGN_OR_RETURN(Verdicts verdicts,
                      Verdicts::For(model, *system, options));
  ProofTables tables(solver);
  CQ_ASSIGN_OR_RETURN(std::unique_ptr<Executor> executor,
                      NewExecutor(model, *system, options.expander, tables));
  if (!solver.dump_folder.empty()) {
    CQ_RETURN_IF_ERROR(PrepareDumpFolder(solver.dump_folder));
  }

  ProofContext proof(tables, std::move(executor));
  proof.liveness = verdicts.DutiesOf(PropertyKind::kLiveness);
  Limits limits = options.limits;
  limits.threads = 1;
  const auto new_expander = [&](const ExpanderOptions& /*options*/)
      -> absl::StatusOr<std::unique_ptr<Expander>> {
    return NewSymbolicExpander(proof);
  };
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<Search> search,
                      Search::Start(new_expander, options.from, limits,
                                    {.tuning = options.tuning}));
  proof.search = search.get();
  absl::Status status = Explore(proof, limits, verdicts);
  if (!status.ok() && !IsLimit(status)) {
    return status;
  }

  // The search may have finished with a detection that Z3 found no values for.
  Result result =
      verdicts.Finish(search->coverage(), std::string(status.message()),
                      /*every_state_seen=*/status.ok());
  result.command = "prove";
  result.stats = StatsOf(LocalTraversal(*search), start);
  result.proof = proof.executor->Scope();
  result.proof->queries = tables.solver.queries();
  for (PropertyResult& property : result.properties) {
    property.stuck_states_only =
        property.info.kind == PropertyKind::kLiveness &&
        property.verdict != Verdict::kNotChecked;
  }
  CQ_RETURN_IF_ERROR(AddHangsBehindKnownOnes(model, given, result));
  return result;
}

absl::StatusOr<Result> ProveAll(const Model& model, const Settings& settings,
                                const CheckOptions& options,
                                const SolverOptions& solver) {
  int searches = 0;
  return RunSearches(model, settings, options, Purpose::kProve,
                     [&](const Settings& one, const CheckOptions& own) {
                       SolverOptions its = solver;
                       if (++searches > 1 && !its.dump_folder.empty()) {
                         its.dump_folder += absl::StrCat("/search-", searches);
                       }
                       return Prove(model, one, own, its);
                     });
}

}  // namespace cq
