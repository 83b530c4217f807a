// Numbers lists, so that a list can be stored and compared as one word.

#ifndef CQCHECK_CHECKER_SYMBOLIC_LISTS_H_
#define CQCHECK_CHECKER_SYMBOLIC_LISTS_H_

#include <cstdint>
#include <deque>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/types/span.h"

namespace cq {

// Id is an enum. The empty list is Id{}.
template <typename Id, typename Element>
class Lists {
 public:
  Lists() { Intern({}); }

  Id Intern(absl::Span<const Element> list) {
    if (const auto found = ids_.find(list); found != ids_.end()) {
      return found->second;
    }
    const auto id = static_cast<Id>(lists_.size());
    ids_.emplace(lists_.emplace_back(list.begin(), list.end()), id);
    return id;
  }

  // The reference stays valid.
  const std::vector<Element>& operator[](Id id) const {
    return lists_[static_cast<uint32_t>(id)];
  }

 private:
  std::deque<std::vector<Element>> lists_;
  absl::flat_hash_map<absl::Span<const Element>, Id> ids_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_LISTS_H_
