// A small cache of the keys that one thread has lately sent to the store.
// Neighbouring states share many successors, and finding one here costs far
// less than a probe of the table, and needs no turn at it.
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

  // Moves the keys that it has not seen, and their hashes, to the front, in
  // order. Returns how many those are.
  size_t DropSeen(uint64_t* keys, std::span<uint64_t> hashes);

  size_t bytes() const { return slots_.size() * sizeof(uint64_t); }

 private:
  size_t words_;
  size_t slot_mask_;
  std::vector<uint64_t> slots_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_RECENT_KEYS_H_
