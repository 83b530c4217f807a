#include "checker/checkpoint/checkpoint.h"

#include <algorithm>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "support/files.h"
#include "support/status_macros.h"

namespace cq {
namespace {

constexpr char kManifestFile[] = "manifest";

}  // namespace

Checkpoint::Checkpoint(CheckpointOptions options,
                       std::unique_ptr<FileLock> lock)
    : options_(std::move(options)), lock_(std::move(lock)) {}

absl::StatusOr<std::unique_ptr<Checkpoint>> Checkpoint::Open(
    const CheckpointOptions& options, Provenance provenance, int ranks) {
  CQ_ASSIGN_OR_RETURN(std::unique_ptr<FileLock> lock,
                      LockCheckpointFile(options.folder / "lock"));
  std::unique_ptr<Checkpoint> checkpoint(
      new Checkpoint(options, std::move(lock)));
  provenance.push_back({"the number of ranks", absl::StrCat(ranks)});
  checkpoint->manifest_ = {std::move(provenance),
                           std::vector<JournalMark>(ranks)};
  CQ_RETURN_IF_ERROR(checkpoint->Adopt());
  return checkpoint;
}

absl::Status Checkpoint::Adopt() {
  std::error_code error;
  if (!std::filesystem::exists(folder() / kManifestFile, error) && !error) {
    // The first manifest is written before any journal.
    return std::filesystem::exists(JournalPath(folder(), 0), error)
               ? DamagedCheckpoint(folder(), "the manifest is missing")
               : WriteManifest(manifest_);
  }
  CQ_ASSIGN_OR_RETURN(const std::string text,
                      ReadFile(folder() / kManifestFile));
  absl::StatusOr<Manifest> found = ParseManifest(text);
  std::string reason(found.status().message());
  if (absl::IsInvalidArgument(found.status())) {
    return DamagedCheckpoint(folder(), reason);
  }
  if (found.ok()) {
    reason = Difference(found->provenance, manifest_.provenance);
  }
  if (!reason.empty()) {
    return absl::InvalidArgumentError(absl::StrCat(
        "the checkpoint ", folder().native(), " is not of this check: ", reason,
        "; give another --checkpoint"));
  }
  if (found->marks.size() != manifest_.marks.size()) {
    return DamagedCheckpoint(folder(), "the manifest does not list each rank");
  }
  manifest_ = *std::move(found);
  return manifest_.restarts.bytes == 0 ? absl::OkStatus() : OpenRestarts();
}

JournalColumn Checkpoint::RestartsColumn() {
  return {
      .item_bytes = SIZE_MAX,
      .items = restarts_.size(),
      .read = [this](size_t first, size_t /*end*/) { return restarts_[first]; },
      .append =
          [this](std::string_view record) {
            restarts_.emplace_back(record);
            return std::optional<size_t>(1);
          }};
}

absl::Status Checkpoint::OpenRestarts() {
  CQ_ASSIGN_OR_RETURN(restarts_journal_, Journal::Open(folder() / "restarts"));
  return restarts_journal_
      ->Load(manifest_.restarts, std::vector{RestartsColumn()}, Limits())
      .status();
}

void Checkpoint::Restart(std::string record) {
  restarts_.push_back(std::move(record));
  has_unsaved_restart_ = true;
  std::ranges::fill(manifest_.marks, JournalMark());
  manifest_.detections.clear();
  manifest_.restart_at = UINT64_MAX;
}

// The old states must be out of the manifest before any is overwritten.
absl::Status Checkpoint::SaveRestarts() {
  if (restarts_journal_ == nullptr) {
    CQ_RETURN_IF_ERROR(OpenRestarts());
  }
  CQ_ASSIGN_OR_RETURN(
      manifest_.restarts,
      restarts_journal_->Save(std::vector{RestartsColumn()}, ""));
  CQ_RETURN_IF_ERROR(WriteManifest({.provenance = manifest_.provenance,
                                    .marks = manifest_.marks,
                                    .restarts = manifest_.restarts}));
  has_unsaved_restart_ = false;
  return absl::OkStatus();
}

void Checkpoint::Remember(const SearchDetection& detection) {
  if (std::ranges::none_of(
          manifest_.detections, [&](const SearchDetection& old) {
            return old.cause == detection.cause &&
                   old.symptom == detection.symptom &&
                   old.needs_reordering == detection.needs_reordering;
          })) {
    manifest_.detections.push_back(detection);
  }
}

absl::Status Checkpoint::Save(
    absl::FunctionRef<absl::StatusOr<std::vector<JournalMark>>()> save_states,
    uint64_t restart_at) {
  absl::Status status = [&]() -> absl::Status {
    if (has_unsaved_restart_) {
      CQ_RETURN_IF_ERROR(SaveRestarts());
    }
    CQ_ASSIGN_OR_RETURN(manifest_.marks, save_states());
    manifest_.restart_at = restart_at;
    return WriteManifest(manifest_);
  }();
  saved_at_ = absl::Now();
  // Every file error is InvalidArgument.
  if (absl::IsInvalidArgument(status) && options_.on_error) {
    options_.on_error(status);
    return absl::OkStatus();
  }
  return status;
}

absl::Status Checkpoint::WriteManifest(const Manifest& manifest) const {
  return WriteFileAtomically(folder() / kManifestFile,
                             FormatManifest(manifest));
}

}  // namespace cq
