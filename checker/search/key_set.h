// A set of keys of one length, stored exactly and numbered in order of arrival.
//
// Keys lie back to back in an arena, at their packed length. The hash table
// holds only a key's number and a one-byte tag, twelve to a cache line. To
// grow, it is cleared and rebuilt from the arena, so it needs no size in
// advance, and two tables never exist at once.

#ifndef CQCHECK_CHECKER_SEARCH_KEY_SET_H_
#define CQCHECK_CHECKER_SEARCH_KEY_SET_H_

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "checker/search/memory.h"
#include "checker/search/thread_pool.h"

namespace cq {

using StateId = uint32_t;

// Hashes each of the keys, which lie back to back, and keeps the bits in
// `mask`.
void HashKeys(const uint64_t* keys, size_t words, uint64_t mask,
              std::span<uint64_t> hashes);

// Keys to be added, back to back, and where their numbers go.
struct KeyBatch {
  const uint64_t* keys = nullptr;
  std::span<const uint64_t> hashes;
  StateId* ids = nullptr;
};

// The const functions may run on several threads at once.
class KeySet {
 public:
  static constexpr StateId kAbsent = UINT32_MAX;

  // Only the hash's bits in `hash_mask` are used.
  KeySet(int key_bits, MemoryBudget& budget, uint64_t hash_mask);

  StateId size() const { return size_; }
  int key_words() const { return words_; }
  uint64_t bytes() const {
    return arena_.bytes() + buckets_.size() * sizeof(Bucket);
  }

  void Hash(const uint64_t* keys, std::span<uint64_t> hashes) const {
    HashKeys(keys, words_, hash_mask_, hashes);
  }

  // Returns false if there is no memory, or no numbers are left.
  [[nodiscard]] bool MakeRoom(size_t more, ThreadPool& pool);

  // Adds those that are new, in order, and gives each its number. There must be
  // room for all.
  void Add(const KeyBatch& batch);

  // The same in parts, for several threads. FindAll() gives kAbsent for a new
  // key. Place() adds the keys at `indices`, which have consecutive numbers,
  // and none of which the set may have. Extend() then counts all that have been
  // placed.
  void FindAll(const KeyBatch& batch) const;
  void Place(const KeyBatch& batch, std::span<const uint32_t> indices);
  void Extend(size_t count) { size_ += count; }

  std::optional<StateId> Find(const uint64_t* key) const;

  // Replaces `keys` with those numbered from `first` up to `end`.
  void ReadKeys(StateId first, StateId end, std::vector<uint64_t>& keys) const;
  // Writes the key of each number, `stride` words apart. Keys must be whole
  // words.
  void Gather(std::span<const StateId> ids, uint64_t* keys,
              size_t stride) const;

 private:
  static constexpr int kSlots = 12;

  struct alignas(64) Bucket {
    std::array<uint8_t, kSlots> tags;
    uint32_t used;
    std::array<StateId, kSlots> ids;

    // The set of used slots that have this tag.
    uint32_t Matching(uint8_t tag) const;

    void Append(uint8_t tag, StateId id) {
      const uint32_t slot = used++;
      tags[slot] = tag;
      ids[slot] = id;
    }
    // Safe while other threads append. Returns false if the bucket is full.
    bool TryAppend(uint8_t tag, StateId id);
  };

  // Words is the type that WithKeyWords() gives.
  template <typename Words>
  class Prober;

  void Rebuild(ThreadPool& pool);
  void Reinsert(StateId start, StateId end, bool is_alone);

  const int words_;
  const size_t key_bytes_;
  const uint64_t last_word_mask_;
  const uint64_t hash_mask_;
  MemoryBudget& budget_;
  Pages arena_;
  BudgetedVector<Bucket> buckets_;
  StateId size_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_KEY_SET_H_
