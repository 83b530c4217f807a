// The parent process of a campaign. It plays the opening, keeps each job busy
// with one shift of an engine after another, and writes down what comes back.
// A shift is a fresh process with the corpus as it then stands: that is how the
// engines share their discoveries, and why memory cannot creep up all night.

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
  // Carries on with the night in `folder`. The arguments must outlive it. There
  // is a rig for each of the campaign's settings.
  Supervisor(const Model& model, const CampaignOptions& options,
             std::span<const FuzzTarget> rigs, CampaignFolder& folder,
             RemoteJobs& relay, std::vector<Starter> starters,
             CorpusIndex index);

  CampaignResult Run();

 private:
  using Clock = std::chrono::steady_clock;

  // Seconds since Run() began.
  double Elapsed() const;
  std::vector<Child*> Children() const;
  // The relay's slots are numbered after this rank's own.
  bool Busy(size_t slot) const;
  bool AnyBusy() const;

  void CheckLimits();
  void Stop();
  void Abort(const std::string& reason);
  void StartWorkers();
  absl::Status StartShift(size_t slot);
  void StartPolishing();
  void Listen();
  void Hear(const Message& message);
  void HearTally(size_t settings, const std::string& counts);
  void HearFinding(const Message& message);
  void UpdateStats();
  void Save();
  void ShowInterim();
  void Require(const absl::Status& status);

  const Model& model_;
  const CampaignOptions& options_;
  const std::span<const FuzzTarget> rigs_;
  CampaignFolder& folder_;
  RemoteJobs& relay_;
  Night& night_ = folder_.file().night;
  const double earlier_seconds_ = night_.seconds;
  const Clock::time_point start_ = Clock::now();
  const uint64_t share_bytes_ = options_.BytesOfEachProcess();

  FindingStore ledger_{&folder_};
  StoredCorpus archive_{model_.name(), rigs_.front()};
  SharedWords stop_{1};
  Briefing briefing_;
  BackgroundMinimizer polisher_{model_, ledger_, share_bytes_};
  std::vector<Job> slots_;
  std::vector<int> shifts_;  // That each slot has begun, the relay's too.
  TimeShares rota_;
  SmallSettings small_rounds_;
  // Actions to keep away from, and until when.
  std::map<std::string, double> shunned_;

  const std::vector<Starter> starters_;
  CorpusIndex index_;
  size_t next_starter_ = 0;
  bool opening_was_partial_ = false;
  bool fuzzing_ = false;   // The opening is over.
  bool stopping_ = false;  // No more shifts.
  bool aborting_ = false;  // And no more waiting.
  double last_cause_ = 0;
  double last_save_ = 0;
  double next_interim_ = 0;
  double last_update_ = 0;
  CampaignResult campaign_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_JOBS_SUPERVISOR_H_
