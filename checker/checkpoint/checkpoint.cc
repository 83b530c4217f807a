#include "checker/checkpoint/checkpoint.h"

#include <algorithm>
#include <string>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/files.h"
#include "core/status_macros.h"

namespace cq {
namespace {

constexpr char kManifestFile[] = "manifest";

}  // namespace

Checkpoint::Checkpoint(CheckpointOptions options,
                       std::unique_ptr<LockedFile> lock)
    : options_(std::move(options)), lock_(std::move(lock)) {}

absl::StatusOr<std::unique_ptr<Checkpoint>> Checkpoint::Open(
    const CheckpointOptions& options, Provenance provenance, int ranks) {
  CQ_ASSIGN_OR_RETURN(std::unique_ptr<LockedFile> lock,
                      LockedFile::Open(options.folder / "lock"));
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
               : WriteManifest();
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
  return absl::OkStatus();
}

void Checkpoint::Remember(const SearchSighting& sighting) {
  if (std::ranges::none_of(manifest_.sightings, [&](const SearchSighting& old) {
        return old.cause == sighting.cause && old.symptom == sighting.symptom;
      })) {
    manifest_.sightings.push_back(sighting);
  }
}

absl::Status Checkpoint::Commit(
    absl::StatusOr<std::vector<JournalMark>> marks) {
  absl::Status status = marks.status();
  if (status.ok()) {
    manifest_.marks = *std::move(marks);
    status = WriteManifest();
  }
  saved_at_ = absl::Now();
  // Every failure of a file has this code.
  if (absl::IsInvalidArgument(status) && options_.on_error) {
    options_.on_error(status);
    return absl::OkStatus();
  }
  return status;
}

absl::Status Checkpoint::WriteManifest() const {
  return WriteFileAtomically(folder() / kManifestFile,
                             FormatManifest(manifest_));
}

}  // namespace cq
