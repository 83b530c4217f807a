// A set of long keys that stores each part of a key only once.
//
// A key lists a model's components one after another, and each of those takes
// few values beside the whole. So keys are cut into parts of three words, each
// position has a set of its own, and a key is kept as the numbers of its parts.
// Cutting at fixed places saves as much as cutting between components does, and
// needs no help from the model.

#ifndef CQCHECK_CHECKER_SEARCH_PARTED_KEY_SET_H_
#define CQCHECK_CHECKER_SEARCH_PARTED_KEY_SET_H_

#include <cstddef>
#include <cstdint>
#include <deque>
#include <optional>
#include <span>
#include <vector>

#include "checker/search/key_set.h"
#include "checker/search/memory.h"
#include "checker/search/sharded_adder.h"

namespace cq {

// StateStore documents the functions.
class PartedKeySet {
 public:
  static constexpr size_t kPartWords = 3;

  PartedKeySet(size_t key_words, MemoryBudget& budget, uint64_t hash_mask);

  StateId size() const { return records_.size(); }
  uint64_t bytes() const;

  // Only the size of each batch's `hashes` is used.
  [[nodiscard]] bool Add(std::span<const KeyBatch> batches,
                         ShardedAdder& adder);
  std::optional<StateId> Find(const uint64_t* key) const;
  void ReadKeys(StateId first, StateId end, std::vector<uint64_t>& keys) const;

 private:
  // A batch's keys for one of the sets.
  struct alignas(64) Pieces {
    std::vector<uint64_t> parts;
    std::vector<uint64_t> records;
    std::vector<uint64_t> hashes;
  };

  // Notes the numbers of the part before, and gives the batch for this one. The
  // records come after the last.
  KeyBatch Prepare(const KeyBatch& batch, size_t part, Pieces& pieces) const;

  const size_t words_;
  std::deque<KeySet> parts_;
  // A record has the number of each part, two to a word.
  KeySet records_;
  std::vector<Pieces> pieces_;
  std::vector<KeyBatch> prepared_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_PARTED_KEY_SET_H_
