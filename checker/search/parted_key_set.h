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
#include <vector>

#include "checker/search/key_set.h"
#include "checker/search/memory.h"

namespace cq {

// Its functions are as in KeySet.
class PartedKeySet {
 public:
  static constexpr size_t kPartWords = 3;

  PartedKeySet(size_t key_words, MemoryBudget& budget, uint64_t hash_mask);

  StateId size() const { return records_.size(); }
  uint64_t bytes() const;

  [[nodiscard]] bool Add(const uint64_t* keys, size_t count, StateId* ids);
  std::optional<StateId> Find(const uint64_t* key) const;
  void ReadKeys(StateId first, StateId end, std::vector<uint64_t>& keys) const;

 private:
  const size_t words_;
  std::deque<KeySet> parts_;
  // A record has the number of each part, two to a word.
  KeySet records_;
  std::vector<uint64_t> new_parts_;
  std::vector<uint64_t> new_records_;
  std::vector<uint64_t> hashes_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_PARTED_KEY_SET_H_
