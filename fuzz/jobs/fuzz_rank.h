// A rank of a campaign other than rank 0. It runs the tasks that it is given,
// on its own copy of the corpus and the findings, and forwards its workers'
// messages. It touches no file.

#ifndef CQCHECK_FUZZ_JOBS_FUZZ_RANK_H_
#define CQCHECK_FUZZ_JOBS_FUZZ_RANK_H_

#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "cluster/cluster.h"
#include "fuzz/campaign.h"
#include "fuzz/jobs/job.h"
#include "fuzz/jobs/worker.h"
#include "fuzz/runs/fuzz_target.h"
#include "fuzz/store/finding_store.h"
#include "fuzz/store/stored_corpus.h"

namespace cq {

class FuzzRank {
 public:
  // The arguments must outlive it.
  FuzzRank(const Model& model, const CampaignOptions& options,
           std::span<const FuzzTarget> targets);

  // Returns when rank 0 has left, with its reason, or on an error of its own.
  absl::Status Run();

 private:
  absl::Status ReceiveFromRankZero();
  absl::Status Handle(const Message& message);
  absl::Status Listen();
  void SendToRankZero(const Message& message);

  const CampaignOptions& options_;
  Cluster& cluster_ = *options_.cluster;
  FindingStore findings_{nullptr};
  StoredCorpus corpus_;
  SharedWords stop_{1};
  std::map<std::string, double> shunned_;
  WorkerContext context_;
  std::vector<Job> jobs_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_JOBS_FUZZ_RANK_H_
