// Consecutive states that one thread expands at once, and their successors.

#ifndef CQCHECK_CHECKER_SEARCH_BATCH_H_
#define CQCHECK_CHECKER_SEARCH_BATCH_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "checker/search/key_set.h"
#include "core/system.h"

namespace cq {

using Rank = uint16_t;

struct alignas(64) Batch {
  StateId first = 0;
  StateId end = 0;
  std::vector<uint64_t> parents;
  Expansion expansion;
  absl::Status status;
  // For each successor: the store's hash; with ranks, the one that owns it; and
  // its number in that store.
  std::vector<uint64_t> hashes;
  std::vector<Rank> owners;
  std::vector<StateId> ids;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_BATCH_H_
