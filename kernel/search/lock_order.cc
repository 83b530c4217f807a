#include "kernel/search/lock_order.h"

namespace cq::kernel {

bool LockOrder::Leads(uint32_t from, uint32_t to,
                      std::set<uint32_t>& seen) const {
  if (from == to || !seen.insert(from).second) {
    return from == to;
  }
  for (auto nesting = nestings_.lower_bound({from, 0, 0});
       nesting != nestings_.end() && std::get<0>(*nesting) == from; ++nesting) {
    if (Leads(std::get<1>(*nesting), to, seen)) {
      return true;
    }
  }
  return false;
}

void LockOrder::Add(uint32_t outer, uint32_t point, uint32_t inner) {
  if (nestings_.contains({outer, inner, point})) {
    return;
  }
  gate_.NoteChange();
  nestings_.insert({outer, inner, point});
  std::set<uint32_t> seen;
  if (!Leads(inner, outer, seen)) {
    return;
  }
  for (const auto& [first, second, where] : nestings_) {
    seen.clear();
    if (Leads(second, first, seen)) {
      points_.Raise(where, ConflictLevel::kRacing);
    }
  }
}

}  // namespace cq::kernel
