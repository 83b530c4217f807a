#include "kernel/search/relations.h"

#include <utility>

namespace cq::kernel {
namespace {

constexpr size_t kMostPairs = 4 << 20;

}  // namespace

Relation Relations::Compare(uint64_t pair) {
  Races::Comparison comparison = races_.Compare(
      table_.FootprintAt(pair >> 32), table_.FootprintAt(pair & UINT32_MAX));
  Relation relation =
      comparison.order_matters ? Relation::kConflict : Relation::kCommute;
  if (makes_cuts_ && !comparison.cuts.empty()) {
    cuts_[pair] = std::move(comparison.cuts);
    relation = Relation::kNeedCuts;
  } else {
    for (const Races::Cut& cut : comparison.cuts) {
      races_.points.Raise(cut.point, ConflictLevel::kRacing);
    }
  }
  if (pairs_.size() < std::min(64 * table_.footprint_count(), kMostPairs)) {
    pairs_.assign(4 * pairs_.size(), 0);
  }
  SlotOf(pair) = pair | static_cast<uint64_t>(relation) << kRelationShift;
  return relation;
}

}  // namespace cq::kernel
