// Remembers how pairs of footprints compare, since the same few meet in many
// states.

#ifndef CQCHECK_KERNEL_SEARCH_RELATIONS_H_
#define CQCHECK_KERNEL_SEARCH_RELATIONS_H_

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernel/search/races.h"
#include "kernel/search/transaction_table.h"

namespace cq::kernel {

enum class Relation : uint8_t { kCommute, kConflict, kNeedCuts };

class Relations {
 public:
  // The arguments must outlive this. Unless the caller `makes_cuts` in each
  // state, a cut is a lesson for the next search.
  Relations(const TransactionTable& table, Races& races, bool makes_cuts)
      : table_(table), races_(races), makes_cuts_(makes_cuts) {}

  // Both take numbers for TransactionTable::FootprintAt().
  Relation Of(uint32_t one, uint32_t other) {
    const uint64_t pair = PairOf(one, other);
    if (pair >> 32 == 0) {
      return Relation::kCommute;
    }
    const uint64_t slot = SlotOf(pair);
    return (slot ^ pair) << (64 - kRelationShift) == 0
               ? static_cast<Relation>(slot >> kRelationShift)
               : Compare(pair);
  }
  std::span<const Races::Cut> CutsOf(uint32_t one, uint32_t other) const {
    return cuts_.at(PairOf(one, other));
  }

  uint64_t bytes() const { return pairs_.size() * sizeof(uint64_t); }

 private:
  static constexpr int kRelationShift = 62;

  static uint64_t PairOf(uint32_t one, uint32_t other) {
    return uint64_t{std::min(one, other)} << 32 | std::max(one, other);
  }
  uint64_t& SlotOf(uint64_t pair) {
    return pairs_[pair * 0x9e3779b97f4a7c15 >> 32 & (pairs_.size() - 1)];
  }
  Relation Compare(uint64_t pair);

  const TransactionTable& table_;
  Races& races_;
  const bool makes_cuts_;
  // Each slot has a pair and its relation. A new pair evicts the old one.
  std::vector<uint64_t> pairs_ = std::vector<uint64_t>(1 << 10);
  absl::flat_hash_map<uint64_t, std::vector<Races::Cut>> cuts_;  // By pair.
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_RELATIONS_H_
