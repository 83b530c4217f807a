#include "kernel/search/reference_counts.h"

#include <algorithm>

namespace cq::kernel {

void AddCountUse(const CountUse& use, std::vector<CountUse>& uses) {
  const auto same = std::ranges::find(uses, use.address, &CountUse::address);
  if (same == uses.end()) {
    uses.push_back(use);
  } else {
    same->lowest = std::min(same->lowest, use.lowest);
  }
}

void ReferenceCounts::Classify(std::span<Access> accesses,
                               std::vector<CountUse>& uses) {
  for (Access& access : accesses) {
    const int effects = access.effects;
    if ((effects & (CQ_GETS | CQ_PUTS | CQ_TESTS_SIGN)) == 0 ||
        access.kind == AccessKind::kTouch || access.bytes != sizeof(int32_t) ||
        access.address % sizeof(int32_t) != 0) {
      continue;
    }
    if ((effects & CQ_TESTS_SIGN) != 0) {
      access.kind = AccessKind::kSign;
      continue;
    }
    if (plain_.contains(access.address)) {
      continue;
    }
    access.kind =
        (effects & CQ_GETS) != 0 ? AccessKind::kGet : AccessKind::kPut;
    if ((effects & CQ_WRITES) != 0) {
      const auto before = static_cast<int32_t>(access.before);
      const int32_t lowest =
          access.kind == AccessKind::kPut && before > 0 ? before - 1 : before;
      AddCountUse({access.address, before, lowest}, uses);
      if (lowest < 1 || before > CQ_MOST_REFERENCES / 2) {
        MakePlain(access.address);
      }
    }
  }
}

void ReferenceCounts::Check(std::span<const CountUse> uses) {
  for (const CountUse& use : uses) {
    int32_t count = use.before;
    for (const CountUse& other : uses) {
      count -= other.address == use.address ? other.before - other.lowest : 0;
    }
    if (count < 1) {
      MakePlain(use.address);
    }
  }
}

void ReferenceCounts::MakePlain(uint32_t address) {
  if (!plain_.contains(address) && !to_be_plain_.contains(address)) {
    gate_.NoteChange();
    to_be_plain_.insert(address);
  }
}

}  // namespace cq::kernel
