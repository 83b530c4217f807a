// Says which of the tree's accesses may get their address or their value from
// which others, through registers, calls and returns.
// kernel/llvm/dependencies.h makes the graph.

#ifndef CQCHECK_KERNEL_DEPENDENCIES_H_
#define CQCHECK_KERNEL_DEPENDENCIES_H_

#include <compare>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace cq::kernel {

// Use it only within Machine::Use().
class Dependencies {
 public:
  Dependencies() = default;
  explicit Dependencies(std::string_view section);

  bool Flows(uint32_t from, uint32_t to) const;
  // Whether the same nodes flow straight into both.
  bool HaveSameSources(uint32_t one, uint32_t other) const;

  // Equal for equal graphs.
  std::string Bytes() const;

 private:
  struct Edge {
    uint32_t from;
    uint32_t to;

    auto operator<=>(const Edge&) const = default;
  };

  absl::flat_hash_set<uint32_t> Reached(uint32_t start) const;

  const std::vector<uint32_t>& SourcesOf(uint32_t node) const;

  std::vector<Edge> edges_;  // Sorted.
  mutable std::map<uint32_t, std::vector<uint32_t>> sources_;
  mutable absl::flat_hash_map<uint32_t, absl::flat_hash_set<uint32_t>> reached_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_DEPENDENCIES_H_
