// The set of states seen. They are stored exactly, so no hash collision can
// lose one, and numbered in order of arrival, so the set is also the queue.
//
// It starts with whole keys, which is fastest. Past 256 MiB, or a quarter of
// the memory limit, it tries keeping long keys in parts (parted_key_set.h), and
// keeps that form if it is a quarter smaller.

#ifndef CQCHECK_CHECKER_SEARCH_STATE_STORE_H_
#define CQCHECK_CHECKER_SEARCH_STATE_STORE_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "checker/search/key_set.h"
#include "checker/search/memory.h"
#include "checker/search/parted_key_set.h"
#include "checker/search/sharded_adder.h"
#include "checker/search/thread_pool.h"
#include "core/system.h"

namespace cq {

// The const functions may run on several threads at once.
class StateStore {
 public:
  // Only the hash's bits in `hash_mask` are used.
  StateStore(int key_bits, MemoryBudget& budget, ThreadPool& pool,
             uint64_t hash_mask);

  StateId size() const { return size_; }
  int key_words() const { return words_; }

  void Hash(const uint64_t* keys, std::span<uint64_t> hashes) const {
    HashKeys(keys, words_, hash_mask_, hashes);
  }

  // Adds those that are new, in order, and gives each its number. Returns
  // false, and adds nothing, if there is no memory or no numbers left.
  [[nodiscard]] bool Add(std::span<const KeyBatch> batches);
  // The same for keys that lie back to back. It replaces `ids`.
  [[nodiscard]] bool Add(std::span<const uint64_t> keys,
                         std::vector<StateId>& ids);

  // What it holds outside the budget.
  uint64_t buffer_bytes() const { return adder_.bytes(); }

  std::optional<StateId> Find(const Key& key) const;

  // Replaces `keys` with those of the states from `first` up to `end`.
  void ReadKeys(StateId first, StateId end, std::vector<uint64_t>& keys) const;
  Key KeyOf(StateId id) const;

 private:
  void TryParts();
  std::vector<KeyBatch> Split(std::span<const uint64_t> keys,
                              std::vector<uint64_t>& hashes,
                              std::vector<StateId>& ids);

  const int words_;
  const uint64_t hash_mask_;
  MemoryBudget& budget_;
  uint64_t try_parts_at_bytes_;
  ShardedAdder adder_;
  // Exactly one of these exists.
  std::unique_ptr<KeySet> whole_;
  std::unique_ptr<PartedKeySet> parted_;
  StateId size_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_STATE_STORE_H_
