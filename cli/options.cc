#include "cli/options.h"

#include <algorithm>
#include <memory>
#include <thread>
#include <utility>

#include "absl/strings/str_format.h"
#include "absl/time/clock.h"
#include "cli/interim_saver.h"
#include "cli/resources.h"
#include "cli/signals.h"
#include "reports/text/page.h"

namespace cq {
namespace {

// Memory that is kept back from the search, for code
// that has not run yet, replays and the report.
constexpr uint64_t kReserveBytes = 4 << 20;

absl::StatusOr<bool> ParseAssume(const std::string& text) {
  if (text != "stated") {
    return absl::InvalidArgumentError("valid: stated");
  }
  return true;
}

std::string ProgressText(const Progress& progress, absl::Duration elapsed) {
  return absl::StrFormat("%s: depth %d, %s, %s, %s, %d s", progress.phase,
                         progress.depth, Counted(progress.states, "state"),
                         Counted(progress.queued, "queued", "queued"),
                         ByteCount(progress.memory_bytes),
                         absl::ToInt64Seconds(elapsed));
}

}  // namespace

void SettingsOptions::Declare(Arguments& arguments) {
  arguments.Value("--variant", "V", "The revision of the model", given.variant,
                  ParseText);
  arguments.Values("--set", "NAME=VALUE", "Set a parameter (repeatable)",
                   given.set, ParseSetting);
  arguments.Values("--without", "NAME", "Drop an assumption (repeatable)",
                   given.without, ParseText);
  arguments.Value("--assume", "stated",
                  "Drop assumptions that the vendor has not confirmed",
                  only_stated, ParseAssume);
}

absl::StatusOr<Settings> SettingsOptions::Resolve(const Model& model,
                                                  Settings base) const {
  if (!given.variant.empty()) {
    base.variant = given.variant;
  }
  base.set.insert(base.set.end(), given.set.begin(), given.set.end());
  base.without.insert(base.without.end(), given.without.begin(),
                      given.without.end());
  if (only_stated) {
    CQ_ASSIGN_OR_RETURN(const std::unique_ptr<System> system,
                        model.Instantiate(Profile::kWide, {}, Purpose::kCheck));
    for (const AssumptionInfo& assumption : system->description().assumptions) {
      if (assumption.evidence != Evidence::kStated) {
        base.without.push_back(assumption.name);
      }
    }
  }
  return base;
}

void KernelOptions::Declare(Arguments& arguments) {
  arguments.Value("--kernel", "DIR", "Run the C of this kernel source tree",
                  tree, ParseText);
  arguments.Values("--patch", "FILE",
                   "Apply this to a private copy of it (repeatable)", patches,
                   ParseText);
}

void LimitOptions::Declare(Arguments& arguments) {
  arguments.Value("--threads", "N", "Threads to use (default: every core)",
                  threads, ParseThreads);
  arguments.Value("--max-time", "TIME", "Give up after this long, as in 10m",
                  max_time, ParseTime);
  arguments.Value("--max-memory", "SIZE",
                  "As in 2G (default: 75% of the machine's)", max_memory_bytes,
                  ParseSize);
  arguments.Value("--seed", "N", "Seeds random choices; a search makes none",
                  seed, ParseUnsigned);
}

Limits LimitOptions::Resolve(Session& session) const {
  const int sharers =
      session.cluster() != nullptr ? session.cluster()->ranks_here() : 1;
  const uint64_t total = max_memory_bytes.value_or(DefaultMemoryBytes(sharers));
  // A launcher may have bound each rank to its own cores, or not.
  const int cores = std::clamp(
      static_cast<int>(std::thread::hardware_concurrency()) / sharers, 1,
      UsableCores());
  const absl::Time start = absl::Now();
  return {.threads = threads.value_or(cores),
          .max_memory_bytes =
              total - std::min(total, ResidentBytes() + kReserveBytes),
          .deadline = start + max_time,
          .interrupted = &Interrupted(),
          .on_progress = [&session, start](const Progress& progress) {
            session.console().ShowProgress(
                ProgressText(progress, absl::Now() - start));
          }};
}

void CheckFlags::Declare(Arguments& arguments) {
  arguments.Values("--property", "P", "Check only this property (repeatable)",
                   properties, ParseText);
  arguments.Values("--known", "DIR",
                   "Causes with a trace here do not fail the run", known,
                   ParseText);
  arguments.Flag("--first", "Stop at the first violation", first);
  arguments.Flag("--no-reduce", "Turn off every reduction", no_reduce);
  arguments.Flag("--trust-reductions",
                 "Use a model file's own Reduce(), which can hide a bug",
                 trust_reductions);
  limits.Declare(arguments);
}

absl::StatusOr<CheckOptions> CheckFlags::Resolve(
    Session& session, const std::vector<const Model*>& models,
    const std::vector<Step>& from) const {
  KnownCauses causes;
  for (const Model* model : models) {
    CQ_RETURN_IF_ERROR(causes.Read(*model, known));
  }
  const auto interim = std::make_shared<InterimSaver>(session);
  CheckOptions options{
      .limits = limits.Resolve(session),
      .properties = properties,
      .from = from,
      .stop_at = first ? StopAt::kFirstViolation : StopAt::kEnd,
      .expander = {.reduce = !no_reduce},
      .trust_reductions = trust_reductions};
  options.on_unsound_reduction = [&session](const std::string& reason) {
    if (session.leads()) {
      session.console().Say(
          "searching without the model's own Reduce(), since it changes "
          "what can happen: " +
          reason);
    }
  };
  options.on_finding = [&session, causes, from, models,
                        interim](Finding& finding) mutable {
    finding.known =
        causes.Contains(finding.trace.model, finding.trace.settings,
                        finding.cause, HasReordering(finding.trace.steps));
    session.Save(finding, from);
    const auto model =
        std::ranges::find(models, finding.trace.model, &Model::name);
    if (model != models.end()) {
      interim->Add(**model, finding);
    }
    return absl::OkStatus();
  };
  options.limits.on_progress = [show = options.limits.on_progress,
                                interim](const Progress& progress) {
    show(progress);
    interim->SaveIfDue();
  };
  return options;
}

}  // namespace cq
