// Strongly connected components, by Tarjan's algorithm with one number for each
// node and explicit stacks, all within the memory budget.

#ifndef CQCHECK_CHECKER_LIVENESS_COMPONENTS_H_
#define CQCHECK_CHECKER_LIVENESS_COMPONENTS_H_

#include <algorithm>
#include <cstdint>
#include <limits>
#include <span>

#include "absl/status/status.h"
#include "checker/search/memory.h"
#include "checker/search/progress_tracker.h"
#include "support/status_macros.h"

namespace cq {

// Graph has
//   uint32_t size();
//   bool Has(uint32_t node);                     false leaves the node out
//   uint32_t Degree(uint32_t node);
//   uint32_t Successor(uint32_t node, uint32_t index);
template <typename Graph>
class ComponentFinder {
 public:
  // One finder can be used again and again, as the graph changes.
  ComponentFinder(const Graph& graph, MemoryBudget& budget)
      : graph_(graph), order_(budget), path_(budget), open_(budget) {}

  // Calls `visit(std::span<uint32_t>)` for each component, after all those that
  // it can reach, until that returns an error.
  template <typename Visit>
  absl::Status ForEach(Visit visit) {
    path_.Truncate(0);
    open_.Truncate(0);
    if (!order_.ReserveMore(graph_.size())) {
      return OutOfMemory();
    }
    std::fill_n(order_.data(), graph_.size(), 0);
    // Most edges of a breadth-first graph lead to higher numbers. Going from
    // the top keeps paths short and memory accesses close together.
    for (uint32_t root = graph_.size(); root-- > 0;) {
      if (order_[root] != 0 || !graph_.Has(root)) {
        continue;
      }
      if (!Enter(root)) {
        return OutOfMemory();
      }
      while (!path_.empty()) {
        CQ_RETURN_IF_ERROR(Continue(visit));
      }
    }
    return absl::OkStatus();
  }

 private:
  static constexpr uint32_t kDone = std::numeric_limits<uint32_t>::max();

  struct Frame {
    uint32_t node;
    uint32_t next_edge;
    uint32_t place;  // In `open_`, counting from 1: the node's own order.
  };

  bool Enter(uint32_t node) {
    order_[node] = static_cast<uint32_t>(open_.size()) + 1;
    return open_.Push(node) && path_.Push({node, 0, order_[node]});
  }

  // Descends from the innermost node, or finishes it.
  template <typename Visit>
  absl::Status Continue(Visit& visit) {
    Frame& frame = path_.back();
    uint32_t& lowest = order_[frame.node];
    for (const uint32_t degree = graph_.Degree(frame.node);
         frame.next_edge < degree; ++frame.next_edge) {
      const uint32_t next = graph_.Successor(frame.node, frame.next_edge);
      if (order_[next] != 0) {
        lowest = std::min(lowest, order_[next]);
      } else if (graph_.Has(next)) {
        return Enter(next) ? absl::OkStatus() : OutOfMemory();
      }
    }
    const uint32_t place = frame.place;
    path_.Truncate(path_.size() - 1);
    if (lowest < place) {
      return absl::OkStatus();
    }
    const std::span<uint32_t> component = open_.span().subspan(place - 1);
    for (const uint32_t node : component) {
      order_[node] = kDone;
    }
    open_.Truncate(place - 1);
    return visit(component);
  }

  const Graph& graph_;
  // 0 until a node is entered; then the lowest place that it is known to reach.
  BudgetedVector<uint32_t> order_;
  BudgetedVector<Frame> path_;
  BudgetedVector<uint32_t> open_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_LIVENESS_COMPONENTS_H_
