// The supervisor's corpus, and its files. Runs are stored as named steps, so
// they outlive edits to the model. Each run is played again here, always in the
// same way, so a campaign that reads its files gets its coverage back.

#ifndef CQCHECK_FUZZ_ARCHIVE_H_
#define CQCHECK_FUZZ_ARCHIVE_H_

#include <string>
#include <utility>

#include "absl/status/status.h"
#include "fuzz/corpus.h"
#include "fuzz/folder.h"
#include "fuzz/rig.h"

namespace cq {

class Archive {
 public:
  Archive(std::string model, const Rig& rig)
      : model_(std::move(model)), rig_(rig), corpus_(rig.features->count()) {}

  Corpus& corpus() { return corpus_; }

  // `moves` are encoded, and a worker has played them with no fault. Returns
  // whether the run is kept.
  bool Offer(const std::string& moves, const std::string& file);

  // Writes the new runs, and only then deletes those that they replace.
  absl::Status Save(const Folder& folder);

 private:
  const std::string model_;
  const Rig& rig_;
  Corpus corpus_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_ARCHIVE_H_
