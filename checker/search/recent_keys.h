// A small cache of the keys that one thread has lately sent to the store.
// Neighbouring states share many successors, and finding one here costs far
// less than a probe of the table.
//
// A thread's batches reach the store in the order in which it made them, so a
// key that is dropped here would have changed nothing there.

#ifndef CQCHECK_CHECKER_SEARCH_RECENT_KEYS_H_
#define CQCHECK_CHECKER_SEARCH_RECENT_KEYS_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "core/system.h"

namespace cq {

class RecentKeys {
 public:
  // `stored` is any key that the store has; it fills the empty slots.
  explicit RecentKeys(const Key& stored);

  // Leaves only the successors that it has not seen, and their hashes.
  void DropSeen(Expansion& expansion, std::vector<uint64_t>& all_hashes);

  size_t bytes() const { return slots_.size() * sizeof(uint64_t); }

 private:
  size_t words_;
  size_t slot_mask_;
  std::vector<uint64_t> slots_;
  std::vector<uint32_t> kept_before_;  // For each successor.
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_RECENT_KEYS_H_
