// A fuzz campaign: supervised worker processes, a corpus and findings on disk,
// and a summary. The caller must have no other threads running.
//
//   CQ_ASSIGN_OR_RETURN(
//       CampaignResult campaign,
//       RunCampaign(model, {.variant = "v2"}, {.folder = "out"}));

#ifndef CQCHECK_FUZZ_CAMPAIGN_H_
#define CQCHECK_FUZZ_CAMPAIGN_H_

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/time/time.h"
#include "cluster/cluster.h"
#include "core/campaign.h"
#include "core/configuration.h"
#include "core/system.h"
#include "core/trace.h"
#include "support/file_lock.h"

namespace cq {

enum class Engine : uint8_t { kWalks, kLibFuzzer, kUniform };

// "walks", "libfuzzer" or "uniform".
const char* EngineName(Engine engine);

// The walks, and libFuzzer if this build has it.
std::vector<Engine> DefaultEngines();

struct CampaignOptions {
  std::filesystem::path folder;
  // From CampaignFolder::Lock(), if the caller needs it for longer than the
  // campaign.
  std::shared_ptr<const FileLock> lock;
  // The length of the campaign, which may be spread over several calls.
  absl::Duration time = absl::Minutes(1);
  // Ends the campaign after about this many steps. With one job and a seed, the
  // same runs are then played on any machine.
  uint64_t effort = UINT64_MAX;
  // Ends this call early, as an interrupt does.
  absl::Duration max_time = absl::InfiniteDuration();
  const std::atomic<bool>* interrupted = nullptr;

  // Rank 0 calls RunCampaign(), and the others AssistCampaign(). All must then
  // leave the cluster. Each rank has its own jobs and memory.
  Cluster* cluster = nullptr;
  int jobs = 1;
  std::vector<Engine> engines = DefaultEngines();  // Workers take turns.
  uint64_t seed = 0;
  // Traces to start from; those of other models are passed over.
  std::vector<std::filesystem::path> seeds;
  std::vector<std::string> properties;  // Empty for all.
  bool stop_at_first = false;
  bool minimize = true;
  uint64_t max_memory_bytes = uint64_t{4} << 30;
  // A worker that says nothing for this long is killed.
  absl::Duration max_silence = absl::Seconds(30);

  // Whether the cause that a trace expects is listed without failing the run.
  std::function<bool(const Trace&)> is_known;
  // Called if an unfinished campaign is not resumed, because the model may have
  // changed.
  std::function<void()> on_other_model;
  // Called once for each cause. `stats` has no rings or sequences yet.
  std::function<void(const Trace&, const CampaignStats& stats)> on_cause;
  // Called a few times a second.
  std::function<void(const CampaignStats& stats)> on_progress;
  // Called with the summary so far, every few seconds if that costs little.
  std::function<void(const CampaignResult&)> on_interim;
  // Called if an error, such as a full disk, stops the campaign. RunCampaign()
  // still returns what was found.
  std::function<void(const absl::Status&)> on_error;

  // The workers, their parent and the minimiser have equal shares.
  uint64_t BytesOfEachProcess() const { return max_memory_bytes / (jobs + 2); }
};

// InvalidArgument is bad input, or a folder that cannot be used. A folder that
// is in use is Unavailable.
absl::StatusOr<CampaignResult> RunCampaign(const Model& model,
                                           const Settings& settings,
                                           const CampaignOptions& options);

// Returns once rank 0 has left, with its reason, or on an error.
absl::Status AssistCampaign(const Model& model, const Settings& settings,
                            const CampaignOptions& options);

}  // namespace cq

#endif  // CQCHECK_FUZZ_CAMPAIGN_H_
