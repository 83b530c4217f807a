// The small text file that says what a checkpoint is of, and how much of each
// journal counts. Replacing it is what makes a save take effect.

#ifndef CQCHECK_CHECKER_CHECKPOINT_MANIFEST_H_
#define CQCHECK_CHECKER_CHECKPOINT_MANIFEST_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/checkpoint/journal.h"
#include "checker/checkpoint/provenance.h"
#include "checker/search/record.h"

namespace cq {

inline constexpr int kCheckpointVersion = 2;

struct Manifest {
  Provenance provenance;
  std::vector<JournalMark> marks;  // For each rank.
  std::vector<SearchDetection> detections;
  JournalMark restarts;
  // An outdated search starts again once it has more states than this.
  uint64_t restart_at = UINT64_MAX;
};

std::string FormatManifest(const Manifest& manifest);

// An error's message is a phrase about "the manifest". It is Unimplemented for
// another version of the format.
absl::StatusOr<Manifest> ParseManifest(const std::string& text);

}  // namespace cq

#endif  // CQCHECK_CHECKER_CHECKPOINT_MANIFEST_H_
