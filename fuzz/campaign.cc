#include "fuzz/campaign.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "checker/ranks/agreement.h"
#include "checker/searches/plan.h"
#include "core/model_path.h"
#include "core/trace_file.h"
#include "fuzz/jobs/fuzz_rank.h"
#include "fuzz/jobs/supervisor.h"
#include "fuzz/runs/libfuzzer.h"
#include "fuzz/store/corpus_index.h"
#include "fuzz/summary.h"
#include "support/digest.h"
#include "support/status_macros.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kLeastMebibytesEach = 128;

// A system and a target for each of a campaign's settings.
struct FuzzTargets {
  std::vector<std::unique_ptr<System>> systems;
  // The supervisor plays only the first settings' runs, so one log will do.
  std::vector<uint32_t> log = std::vector<uint32_t>(kLogWords);
  std::vector<FuzzTarget> targets;
};

absl::Status Validate(const std::vector<PropertyInfo>& properties,
                      const CampaignOptions& options) {
  for (const std::string& name : options.properties) {
    if (IndexOf(properties, name) < 0) {
      return UnknownName("property", name, NamesOf(properties));
    }
  }
  if (options.jobs < 1 || options.engines.empty()) {
    return absl::InvalidArgumentError("a campaign needs a job and an engine");
  }
  if (!HasLibFuzzer() &&
      std::ranges::count(options.engines, Engine::kLibFuzzer) > 0) {
    return absl::InvalidArgumentError(
        "this cqcheck was built without libFuzzer, which needs clang");
  }
  const uint64_t least = kLeastMebibytesEach * (options.jobs + 2);
  if (options.max_memory_bytes < least << 20) {
    return absl::InvalidArgumentError(absl::StrCat(
        "a campaign with that many jobs needs --max-memory ", least, "M"));
  }
  return absl::OkStatus();
}

absl::Status Add(const Model& model, const Settings& settings,
                 FuzzTargets& all) {
  CQ_ASSIGN_OR_RETURN(
      all.systems.emplace_back(),
      model.Instantiate(Profile::kWide, settings, Purpose::kFuzz));
  CQ_ASSIGN_OR_RETURN(all.targets.emplace_back(),
                      FuzzTarget::Create(*all.systems.back(), all.log));
  return absl::OkStatus();
}

absl::Status AddFurther(const Model& model, const Settings& settings,
                        FuzzTargets& all) {
  const System& system = *all.systems.front();
  // Kernel code has too many default searches to fuzz them all, so its harness
  // names the settings.
  const bool as_checked = !system.folds_steps();
  if (!as_checked && system.description().also_fuzzed.empty()) {
    return absl::OkStatus();
  }
  CQ_ASSIGN_OR_RETURN(const std::vector<Settings> further,
                      as_checked ? PlanFuzzingAsChecked(model, settings)
                                 : PlanFurtherFuzzing(model, settings));
  for (const Settings& one : further) {
    CQ_RETURN_IF_ERROR(Add(model, one, all));
    all.targets.back().is_as_checked = as_checked;
  }
  return absl::OkStatus();
}

absl::Status Prepare(const Model& model, const Settings& settings,
                     const CampaignOptions& options, FuzzTargets& all) {
  CQ_RETURN_IF_ERROR(Add(model, settings, all));
  const System& system = *all.systems.front();
  if (std::ranges::count(options.engines, Engine::kWalks) > 0) {
    CQ_RETURN_IF_ERROR(AddFurther(model, settings, all));
  }
  CQ_RETURN_IF_ERROR(Validate(PropertiesOf(all.targets), options));
  if (options.cluster != nullptr) {
    CQ_ASSIGN_OR_RETURN(const Provenance provenance,
                        ProvenanceOf(model, system, options.properties));
    CQ_RETURN_IF_ERROR(Agree(*options.cluster, provenance));
  }
  return absl::OkStatus();
}

// Reads every seed now, so that a damaged one is reported before fuzzing
// starts.
absl::StatusOr<std::vector<StartupTrace>> SeedsOf(
    const Model& model, const CampaignOptions& options) {
  std::vector<StartupTrace> seeds;
  for (const fs::path& path : options.seeds) {
    CQ_ASSIGN_OR_RETURN(const std::vector<fs::path> files, FindTraces(path));
    for (const fs::path& file : files) {
      CQ_ASSIGN_OR_RETURN(const Trace trace, ReadTrace(file));
      if (SameModel(trace.model, model.name())) {
        seeds.push_back({file, StartupTrace::Use::kSeed});
      }
    }
  }
  return seeds;
}

// A digest of all that decides what a run does and what it is checked for.
// Empty if the model's code cannot be identified.
std::string FingerprintOf(const Model& model, const System& system,
                          const CampaignOptions& options) {
  const absl::StatusOr<Provenance> provenance =
      ProvenanceOf(model, system, options.properties);
  if (!provenance.ok()) {
    return "";
  }
  std::string text;
  for (const NamedValue& fact : *provenance) {
    absl::StrAppend(&text, fact.name, "=", fact.value, "\n");
  }
  return ShortDigestOf(text);
}

// Earlier findings come first: the user wants to know soon whether they are
// fixed.
std::vector<StartupTrace> StartupTracesOf(
    const CampaignFolder& folder, const CorpusPlan& corpus,
    const std::vector<StartupTrace>& seeds) {
  using enum StartupTrace::Use;
  const std::vector<fs::path> findings =
      CampaignFolder::OwnTraces(folder.findings());
  const std::vector<fs::path> faults =
      CampaignFolder::OwnTraces(folder.faults());
  // The edit that retired these may have been undone.
  const std::vector<fs::path> retired =
      CampaignFolder::OwnTraces(folder.retired());
  std::vector<StartupTrace> startup;
  for (const auto& [files, use] : {std::pair(&findings, kReplay),
                                   {&retired, kReplay},
                                   {&findings, kSeed},
                                   {&faults, kSeed},
                                   {&corpus.needed, kCorpus},
                                   {&retired, kSeed},
                                   {&corpus.others, kCorpusIfTime}}) {
    for (const fs::path& file : *files) {
      startup.push_back({file, use});
    }
  }
  startup.insert(startup.end(), seeds.begin(), seeds.end());
  return startup;
}

}  // namespace

const char* EngineName(Engine engine) {
  constexpr std::array kNames = {"walks", "libfuzzer", "uniform"};
  return kNames[static_cast<int>(engine)];
}

std::vector<Engine> DefaultEngines() {
  if (HasLibFuzzer()) {
    return {Engine::kWalks, Engine::kLibFuzzer};
  }
  return {Engine::kWalks};
}

absl::StatusOr<CampaignResult> RunCampaign(const Model& model,
                                           const Settings& settings,
                                           const CampaignOptions& options) {
  FuzzTargets all;
  CQ_RETURN_IF_ERROR(Prepare(model, settings, options, all));
  const System* const system = all.systems.front().get();
  CQ_ASSIGN_OR_RETURN(RemoteJobs remote, RemoteJobs::Connect(options.cluster));
  CQ_ASSIGN_OR_RETURN(const std::vector<StartupTrace> seeds,
                      SeedsOf(model, options));
  // Load the compact profile now, so that an edit during the campaign cannot
  // mix two models. Each search finds out later whether it accepts the
  // settings.
  if (options.minimize) {
    model.Instantiate(Profile::kCompact, {}, Purpose::kCheck).IgnoreError();
  }

  Settings given = settings;
  given.variant = system->configuration().settings.variant;
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<CampaignFolder> folder,
      CampaignFolder::Open(
          options.folder,
          {ModelAsStored(model.name(), options.folder), SettingsText(given),
           SettingsText(system->configuration().settings)},
          options.lock));
  CampaignProgress& progress = folder->file().progress;
  const std::string length = absl::FormatDuration(options.time);
  const std::string fingerprint = FingerprintOf(model, *system, options);
  const bool time_left = !progress.finished && progress.length == length;
  if (!time_left || fingerprint.empty() ||
      progress.fingerprint != fingerprint) {
    if (time_left && options.on_other_model) {
      options.on_other_model();
    }
    progress = {.length = length, .fingerprint = fingerprint};
  }
  CQ_RETURN_IF_ERROR(folder->SaveFile());
  CorpusPlan corpus = PlanCorpus(*folder, fingerprint);
  std::vector<StartupTrace> startup = StartupTracesOf(*folder, corpus, seeds);
  return Supervisor(model, options, all.targets, *folder, remote,
                    std::move(startup), std::move(corpus.index))
      .Run();
}

absl::Status AssistCampaign(const Model& model, const Settings& settings,
                            const CampaignOptions& options) {
  FuzzTargets all;
  CQ_RETURN_IF_ERROR(Prepare(model, settings, options, all));
  return FuzzRank(model, options, all.targets).Run();
}

}  // namespace cq
