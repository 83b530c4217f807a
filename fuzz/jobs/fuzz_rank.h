// A rank of a campaign other than rank 0. It runs the shifts that it is given,
// on its own copy of the corpus and the findings, and passes on what its
// workers say. It touches no file.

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
           std::span<const FuzzTarget> rigs);

  // Returns when rank 0 has left, with its reason, or on an error of its own.
  absl::Status Run();

 private:
  absl::Status TakeOrders();
  absl::Status Obey(const Message& message);
  absl::Status Listen();
  void Tell(const Message& message);

  const CampaignOptions& options_;
  Cluster& cluster_ = *options_.cluster;
  FindingStore ledger_{nullptr};
  StoredCorpus archive_;
  SharedWords stop_{1};
  std::map<std::string, double> shunned_;
  Briefing briefing_;
  std::vector<Job> slots_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_JOBS_FUZZ_RANK_H_
