// The supervisor's corpus, and its files. Runs are stored as named steps, so
// they outlive edits to the model. Each run is played again here, always in the
// same way, so a campaign that reads its files gets its coverage back.
//
// A file from an earlier command is never deleted. It may add nothing now, but
// be needed after the next edit of the model.

#ifndef CQCHECK_FUZZ_STORE_STORED_CORPUS_H_
#define CQCHECK_FUZZ_STORE_STORED_CORPUS_H_

#include <set>
#include <string>
#include <utility>

#include "absl/status/status.h"
#include "fuzz/runs/fuzz_target.h"
#include "fuzz/store/campaign_folder.h"
#include "fuzz/store/corpus.h"
#include "fuzz/store/corpus_index.h"

namespace cq {

class StoredCorpus {
 public:
  StoredCorpus(std::string model, const FuzzTarget& target)
      : model_(std::move(model)),
        target_(target),
        corpus_(target.features->count()) {}

  Corpus& corpus() { return corpus_; }

  // `moves` are encoded, and a worker has played them with no fault. Returns
  // whether the run is kept.
  bool Offer(const std::string& moves, const std::string& file);

  // Writes the new runs, and only then deletes those of its own that they
  // replace.
  absl::Status Save(const CampaignFolder& folder);

  // Records what has become of each file, as of the last Save().
  void Update(CorpusIndex& index) const;

 private:
  const std::string model_;
  const FuzzTarget& target_;
  Corpus corpus_;
  std::set<std::string> own_files_;
  std::set<std::string> spare_files_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_STORE_STORED_CORPUS_H_
