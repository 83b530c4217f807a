// The outcome of a fuzz campaign as plain data. Counts cover the whole
// campaign, however often it was resumed.

#ifndef CQCHECK_CORE_CAMPAIGN_H_
#define CQCHECK_CORE_CAMPAIGN_H_

#include <cstdint>
#include <string>
#include <vector>

#include "core/result.h"

namespace cq {

// Rings of one kind, such as each QP's send queue, are counted together.
struct RingUse {
  std::string name;
  uint64_t length = 0;
  uint64_t peak = 0;
  uint64_t full_runs = 0;
  // Runs in which more entries passed through it than it holds.
  uint64_t wrapped_runs = 0;
  bool is_measured = true;  // False if its occupancy is unknown.

  bool operator==(const RingUse&) const = default;
};

struct SequenceUse {
  std::string name;
  uint64_t wrapped_runs = 0;
};

// Settings that got a share of the campaign, beside those that were given.
struct FurtherSettings {
  std::vector<std::string> changes;  // Each is NAME=VALUE.
  uint64_t runs = 0;
  uint64_t steps = 0;
  bool is_as_checked = false;  // A default search of `check` has them.
};

struct CoveragePoint {
  double seconds = 0;
  uint64_t coverage = 0;
};

// A crash, an endless loop or a failed assertion in the model's own code.
struct ModelFault {
  std::string message;
  size_t steps = 0;
  std::string path;  // Of its trace; empty if that could not be saved.
};

struct CampaignStats {
  std::vector<std::string> engines;
  int jobs = 0;  // On all ranks together.
  int ranks = 1;
  double seconds = 0;
  double worker_cpu_seconds = 0;
  double minimize_cpu_seconds = 0;
  uint64_t runs = 0;
  uint64_t steps = 0;
  // Edges of the model's code, plus abstract states, that the corpus reaches.
  uint64_t coverage = 0;
  uint64_t edges = 0;
  uint64_t initial_coverage = 0;  // When this command began to fuzz.
  uint64_t corpus_runs = 0;
  uint64_t causes = 0;
  uint64_t lost_workers = 0;
  std::vector<std::string> deaths;  // Each distinct way that a worker died.
  bool resumed = false;
  std::vector<CoveragePoint> history;
  std::vector<FurtherSettings> further;
  std::vector<RingUse> rings;
  std::vector<SequenceUse> sequences;
};

struct CampaignResult {
  // Each property is violated, not-found, not-checked or inconclusive.
  Result result;
  CampaignStats stats;
  std::vector<ModelFault> faults;
  // Where earlier findings that no longer happen have been moved.
  std::vector<std::string> retired;
};

}  // namespace cq

#endif  // CQCHECK_CORE_CAMPAIGN_H_
