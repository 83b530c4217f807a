// A checkpoint's folder: a manifest, and a journal for each rank. A save adds
// to every journal and syncs it, and only then replaces the manifest, so a kill
// at any moment leaves either the old checkpoint or the new one.

#ifndef CQCHECK_CHECKER_CHECKPOINT_CHECKPOINT_H_
#define CQCHECK_CHECKER_CHECKPOINT_CHECKPOINT_H_

#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "checker/checkpoint/manifest.h"
#include "support/file_lock.h"

namespace cq {

struct CheckpointOptions {
  std::filesystem::path folder;  // Empty for no checkpoints.
  absl::Duration period = absl::Minutes(1);
  // Hears of a save that failed, and the search goes on. Without it, that ends
  // the search with the error.
  std::function<void(const absl::Status&)> on_error;
};

class Checkpoint {
 public:
  // Starts one if the folder has none. One that is in use, is damaged or is of
  // something else is InvalidArgument, and is left as it was.
  static absl::StatusOr<std::unique_ptr<Checkpoint>> Open(
      const CheckpointOptions& options, Provenance provenance, int ranks);

  const std::filesystem::path& folder() const { return options_.folder; }
  const Manifest& manifest() const { return manifest_; }

  // Keeps it for the next save, unless one like it came first.
  void Remember(const SearchDetection& detection);

  bool due() const { return absl::Now() - saved_at_ >= options_.period; }

  // Of the searches that were outdated, as restart.h makes them.
  const std::vector<std::string>& restarts() const { return restarts_; }
  // Forgets the states and sightings of one more. They stay on the disk until
  // the next save.
  void Restart(std::string record);

  // `save_states` saves every rank's journal.
  absl::Status Save(
      absl::FunctionRef<absl::StatusOr<std::vector<JournalMark>>()> save_states,
      uint64_t restart_at);

 private:
  Checkpoint(CheckpointOptions options, std::unique_ptr<FileLock> lock);

  absl::Status Adopt();
  absl::Status OpenRestarts();
  Column RestartsColumn();
  absl::Status SaveRestarts();
  absl::Status WriteManifest(const Manifest& manifest) const;

  const CheckpointOptions options_;
  const std::unique_ptr<FileLock> lock_;
  Manifest manifest_;
  std::vector<std::string> restarts_;
  std::unique_ptr<Journal> restarts_journal_;  // Once there are any.
  bool has_unsaved_restart_ = false;
  absl::Time saved_at_ = absl::Now();
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_CHECKPOINT_CHECKPOINT_H_
