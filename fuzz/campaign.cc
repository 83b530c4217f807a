#include "fuzz/campaign.h"

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "checker/ranks/agreement.h"
#include "core/model_path.h"
#include "core/status_macros.h"
#include "core/trace_file.h"
#include "fuzz/libfuzzer.h"
#include "fuzz/outpost.h"
#include "fuzz/supervisor.h"

namespace cq {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kLeastMebibytesEach = 128;

absl::Status Validate(const Description& description,
                      const CampaignOptions& options) {
  for (const std::string& name : options.properties) {
    if (IndexOf(description.properties, name) < 0) {
      return UnknownName("property", name, NamesOf(description.properties));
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

absl::StatusOr<std::unique_ptr<System>> SystemToFuzz(
    const Model& model, const Settings& settings,
    const CampaignOptions& options) {
  CQ_ASSIGN_OR_RETURN(
      std::unique_ptr<System> system,
      model.Instantiate(Profile::kWide, settings, Purpose::kFuzz));
  CQ_RETURN_IF_ERROR(Validate(system->description(), options));
  if (options.cluster != nullptr) {
    CQ_ASSIGN_OR_RETURN(const Provenance provenance,
                        ProvenanceOf(model, *system, options.properties));
    CQ_RETURN_IF_ERROR(Agree(*options.cluster, provenance));
  }
  return system;
}

// A damaged seed is the user's to hear about, before the night begins.
absl::StatusOr<std::vector<Starter>> SeedsOf(const Model& model,
                                             const CampaignOptions& options) {
  std::vector<Starter> seeds;
  for (const fs::path& path : options.seeds) {
    CQ_ASSIGN_OR_RETURN(const std::vector<fs::path> files, FindTraces(path));
    for (const fs::path& file : files) {
      CQ_ASSIGN_OR_RETURN(const Trace trace, ReadTrace(file));
      if (SameModel(trace.model, model.name())) {
        seeds.push_back({file, Starter::Use::kSeed});
      }
    }
  }
  return seeds;
}

// Earlier findings come first: whether they are mended is the first question.
std::vector<Starter> StartersOf(const Folder& folder,
                                const std::vector<Starter>& seeds) {
  std::vector<Starter> starters;
  for (const auto& [path, use] :
       {std::pair(folder.findings(), Starter::Use::kReplay),
        std::pair(folder.findings(), Starter::Use::kSeed),
        std::pair(folder.faults(), Starter::Use::kSeed),
        std::pair(folder.corpus(), Starter::Use::kCorpus),
        std::pair(folder.retired(), Starter::Use::kSeed)}) {
    for (fs::path& file : Folder::OwnTraces(path)) {
      starters.push_back({std::move(file), use});
    }
  }
  starters.insert(starters.end(), seeds.begin(), seeds.end());
  return starters;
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
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<System> system,
                      SystemToFuzz(model, settings, options));
  CQ_ASSIGN_OR_RETURN(Relay relay, Relay::Connect(options.cluster));
  CQ_ASSIGN_OR_RETURN(const std::vector<Starter> seeds,
                      SeedsOf(model, options));
  // Loaded now, so that an edit during the night cannot mix two models. Whether
  // it takes these settings is for each search to find out.
  if (options.minimize) {
    model.Instantiate(Profile::kCompact, {}, Purpose::kCheck).IgnoreError();
  }
  std::vector<uint32_t> log(kLogWords);
  CQ_ASSIGN_OR_RETURN(const Rig rig, Rig::Create(*system, log));

  Settings given = settings;
  given.variant = system->configuration().settings.variant;
  CQ_ASSIGN_OR_RETURN(
      const std::unique_ptr<Folder> folder,
      Folder::Open(
          options.folder,
          {ModelAsStored(model.name(), options.folder), SettingsText(given),
           SettingsText(system->configuration().settings)}));
  if (options.on_start) {
    options.on_start();
  }
  Night& night = folder->file().night;
  const std::string length = absl::FormatDuration(options.time);
  if (night.finished || night.length != length) {
    night = {.length = length};
  }
  CQ_RETURN_IF_ERROR(folder->SaveFile());
  return Supervisor(model, options, rig, *folder, relay,
                    StartersOf(*folder, seeds))
      .Run();
}

absl::Status AssistCampaign(const Model& model, const Settings& settings,
                            const CampaignOptions& options) {
  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<System> system,
                      SystemToFuzz(model, settings, options));
  std::vector<uint32_t> log(kLogWords);
  CQ_ASSIGN_OR_RETURN(const Rig rig, Rig::Create(*system, log));
  return Outpost(model, options, rig).Run();
}

}  // namespace cq
