#include "checker/liveness/worst_count.h"

#include <algorithm>

#include "checker/liveness/components.h"
#include "checker/liveness/subgraph.h"
#include "core/result.h"
#include "support/status_macros.h"

namespace cq {

absl::StatusOr<int64_t> WorstCount(Search& search, int duty,
                                   const std::string& property) {
  BudgetedVector<StateId> states(search.budget());
  for (StateId state = 0; state < search.graph().duties.size(); ++state) {
    if ((search.graph().duties[state] >> duty & 1) != 0 &&
        !states.Push(state)) {
      return OutOfMemory();
    }
  }
  Subgraph graph(search);
  CQ_RETURN_IF_ERROR(graph.Build(states.span(), property));
  graph.KeepOnly(duty);

  // The worst count from each node, plus one; 0 until its component is done.
  BudgetedVector<int64_t> worst_from(search.budget());
  if (!worst_from.AssignZeroes(graph.size())) {
    return OutOfMemory();
  }
  int64_t worst = 0;
  bool unbounded = false;
  const auto visit = [&](std::span<const uint32_t> component) {
    int64_t count = 0;
    for (const uint32_t node : component) {
      for (const Subgraph::Edge& edge : graph.Edges(node)) {
        const int64_t beyond =
            edge.target == Subgraph::kOutside ? 1 : worst_from[edge.target];
        unbounded |= beyond == 0 && edge.violations > 0;
        count = std::max(count, edge.violations + beyond - 1);
      }
    }
    for (const uint32_t node : component) {
      worst_from[node] = count + 1;
    }
    worst = std::max(worst, count);
    return absl::OkStatus();
  };
  CQ_RETURN_IF_ERROR(ComponentFinder(graph, search.budget()).ForEach(visit));
  return unbounded ? PropertyResult::kUnbounded : worst;
}

}  // namespace cq
