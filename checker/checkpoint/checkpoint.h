// A checkpoint's folder: a manifest, and a journal for each rank. A save adds
// to every journal and syncs it, and only then replaces the manifest, so a kill
// at any moment leaves either the old checkpoint or the new one.
//
// The manifest keeps the state that showed each cause, not its trace, so a
// resumed run builds and replays its traces as a first run does. The folder
// also has `lock`, an empty file, and the journal `restarts` (restart.h).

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
  // Called when a save fails, and the search goes on. If it is not set, a
  // failed save ends the search with the error.
  std::function<void(const absl::Status&)> on_error;
};

class Checkpoint {
 public:
  // Starts a checkpoint if the folder has none. One that is in use, is damaged
  // or belongs to another check is InvalidArgument, and is left unchanged.
  static absl::StatusOr<std::unique_ptr<Checkpoint>> Open(
      const CheckpointOptions& options, Provenance provenance, int ranks);

  const std::filesystem::path& folder() const { return options_.folder; }
  const Manifest& manifest() const { return manifest_; }

  // Keeps `detection` for the next save, unless one like it came first.
  void Remember(const SearchDetection& detection);

  bool due() const { return absl::Now() - saved_at_ >= options_.period; }

  // A record of each search that had to start again (restart.h).
  const std::vector<std::string>& restarts() const { return restarts_; }
  // Adds such a record, and forgets that search's states and detections. They
  // stay on the disk until the next save.
  void Restart(std::string record);

  // `save_states` saves every rank's journal.
  absl::Status Save(
      absl::FunctionRef<absl::StatusOr<std::vector<JournalMark>>()> save_states,
      uint64_t restart_at);

 private:
  Checkpoint(CheckpointOptions options, std::unique_ptr<FileLock> lock);

  absl::Status Adopt();
  absl::Status OpenRestarts();
  JournalColumn RestartsColumn();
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
