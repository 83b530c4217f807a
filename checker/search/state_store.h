// The set of states seen, stored exactly and numbered in order of arrival, so
// that it is also the search's queue.
//
// It starts with whole keys, which is fastest. Once long keys take much memory,
// it tries keeping them in parts, and stays with that if it is clearly smaller.

#ifndef CQCHECK_CHECKER_SEARCH_STATE_STORE_H_
#define CQCHECK_CHECKER_SEARCH_STATE_STORE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <shared_mutex>
#include <span>
#include <vector>

#include "checker/search/key_set.h"
#include "checker/search/memory.h"
#include "checker/search/parted_key_set.h"
#include "core/system.h"

namespace cq {

// One thread at a time may add. Hash() and ReadKeys() may run beside it.
class StateStore {
 public:
  // Only the hash's bits in `hash_mask` are used.
  StateStore(int key_bits, MemoryBudget& budget, uint64_t hash_mask);

  StateId size() const { return size_; }
  int key_words() const { return words_; }

  // Hashes each of the keys, which lie back to back.
  void Hash(const uint64_t* keys, std::span<uint64_t> hashes) const {
    HashKeys(keys, words_, hash_mask_, hashes);
  }

  // Adds those that are new, in order, and writes the number of each to `ids`.
  // Returns false, and adds nothing, if there is no memory or no numbers left.
  [[nodiscard]] bool Add(const uint64_t* keys, std::span<const uint64_t> hashes,
                         StateId* ids);

  std::optional<StateId> Find(const Key& key) const;

  // Replaces `keys` with those of the states from `first` up to `end`.
  void ReadKeys(StateId first, StateId end, std::vector<uint64_t>& keys) const;
  Key KeyOf(StateId id) const;

 private:
  void TryParts();

  const int words_;
  const uint64_t hash_mask_;
  MemoryBudget& budget_;
  uint64_t try_parts_at_bytes_;
  // Exactly one of these exists. Readers on other threads hold the mutex.
  std::unique_ptr<KeySet> whole_;
  std::unique_ptr<PartedKeySet> parted_;
  mutable std::shared_mutex mutex_;
  StateId size_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_STATE_STORE_H_
