// The parent process of a campaign. It first has the startup traces played.
// Then it keeps each job busy with one task after another, and saves what comes
// back. Each task is a fresh process that starts from the current corpus, so
// the engines share their discoveries and leaked memory does not build up.

#ifndef CQCHECK_FUZZ_JOBS_SUPERVISOR_H_
#define CQCHECK_FUZZ_JOBS_SUPERVISOR_H_

#include <chrono>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "core/campaign.h"
#include "core/system.h"
#include "fuzz/campaign.h"
#include "fuzz/jobs/background_minimizer.h"
#include "fuzz/jobs/job.h"
#include "fuzz/jobs/remote_jobs.h"
#include "fuzz/jobs/small_settings.h"
#include "fuzz/jobs/time_shares.h"
#include "fuzz/jobs/worker.h"
#include "fuzz/runs/fuzz_target.h"
#include "fuzz/store/campaign_folder.h"
#include "fuzz/store/corpus_index.h"
#include "fuzz/store/finding_store.h"
#include "fuzz/store/stored_corpus.h"
#include "support/child.h"

namespace cq {

class Supervisor {
 public:
  // Carries on with the campaign in `folder`. The arguments must outlive it.
  // There is a target for each of the campaign's settings.
  Supervisor(const Model& model, const CampaignOptions& options,
             std::span<const FuzzTarget> targets, CampaignFolder& folder,
             RemoteJobs& remote, std::vector<StartupTrace> startup,
             CorpusIndex index);

  CampaignResult Run();

 private:
  using Clock = std::chrono::steady_clock;

  // Seconds since Run() began.
  double Elapsed() const;
  std::vector<Child*> Children() const;
  // Remote jobs are numbered after this rank's own.
  bool Busy(size_t job) const;
  bool AnyBusy() const;

  void CheckLimits();
  void Stop();
  void Abort(const std::string& reason);
  void StartWorkers();
  absl::Status StartTask(size_t job);
  void StartMinimizing();
  void Listen();
  void Handle(const Message& message);
  void HandleCounters(size_t settings, const std::string& counts);
  void HandleFinding(const Message& message);
  void UpdateStats();
  void Save();
  void ShowInterim();
  void Require(const absl::Status& status);

  const Model& model_;
  const CampaignOptions& options_;
  const std::span<const FuzzTarget> targets_;
  CampaignFolder& folder_;
  RemoteJobs& remote_;
  CampaignProgress& progress_ = folder_.file().progress;
  const double earlier_seconds_ = progress_.seconds;
  const Clock::time_point start_ = Clock::now();
  const uint64_t share_bytes_ = options_.BytesOfEachProcess();

  FindingStore findings_{&folder_};
  StoredCorpus corpus_{model_.name(), targets_.front()};
  SharedWords stop_{1};
  WorkerContext context_;
  BackgroundMinimizer minimizer_{model_, findings_, share_bytes_};
  std::vector<Job> jobs_;
  std::vector<int> tasks_;  // Begun by each job, remote ones too.
  TimeShares time_shares_;
  SmallSettings small_settings_;
  // Actions to keep away from, and until when.
  std::map<std::string, double> shunned_;

  const std::vector<StartupTrace> startup_;
  CorpusIndex index_;
  size_t next_startup_ = 0;
  bool startup_was_partial_ = false;
  bool fuzzing_ = false;   // Startup is over.
  bool stopping_ = false;  // Start no more tasks.
  bool aborting_ = false;  // Do not wait for workers either.
  double last_cause_ = 0;
  double last_save_ = 0;
  double next_interim_ = 0;
  double last_update_ = 0;
  CampaignResult campaign_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_JOBS_SUPERVISOR_H_
