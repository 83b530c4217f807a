// Which files of a corpus were of use to the last campaign. The corpus keeps
// every file, and this keeps a campaign's start from slowing as it grows. It is
// only a hint: without it, every file is played.

#ifndef CQCHECK_FUZZ_STORE_CORPUS_INDEX_H_
#define CQCHECK_FUZZ_STORE_CORPUS_INDEX_H_

#include <filesystem>
#include <set>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "fuzz/store/campaign_folder.h"

namespace cq {

struct CorpusIndex {
  std::string fingerprint;  // As in CampaignProgress.
  std::set<std::string> needed;
  // Files that reach nothing that the needed ones do not.
  std::set<std::string> spare;

  absl::Status Save(const CampaignFolder& folder) const;
};

// What a campaign plays before it fuzzes.
struct CorpusPlan {
  std::vector<std::filesystem::path> needed;
  // Not known to be spare for this model; the newest come first.
  std::vector<std::filesystem::path> others;
  CorpusIndex index;  // What is still known.
};

CorpusPlan PlanCorpus(const CampaignFolder& folder,
                      const std::string& fingerprint);

}  // namespace cq

#endif  // CQCHECK_FUZZ_STORE_CORPUS_INDEX_H_
