// What the liveness check needs of the graph: the duties that are pending in
// each expanded state, and its successors.
//
// An edge takes four bytes. Expanding every state again later would save that
// memory, but would about double the time of a check.

#ifndef CQCHECK_CHECKER_SEARCH_DUTY_GRAPH_H_
#define CQCHECK_CHECKER_SEARCH_DUTY_GRAPH_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "checker/search/batch.h"
#include "checker/search/memory.h"
#include "checker/search/record.h"
#include "checker/search/thread_pool.h"
#include "core/system.h"

namespace cq {

class DutyGraph {
 public:
  // Edges are recorded only if there are `cycle_duties`. With ranks, only the
  // states in which one of those is pending get edges.
  DutyGraph(MemoryBudget& budget, DutySet recorded_duties, DutySet cycle_duties,
            bool has_ranks)
      : duties(budget),
        fair_counts(budget),
        recorded_duties_(recorded_duties),
        cycle_duties_(cycle_duties),
        has_ranks_(has_ranks),
        edge_ends_(budget),
        edges_(budget),
        owners_(budget) {}

  bool has_edges() const { return cycle_duties_ != 0; }

  // Returns false if there is no memory for Record().
  [[nodiscard]] bool Reserve(std::span<const Batch> batches);
  // Overwrites each batch's `ids` and `expansion.ends`.
  void Record(std::span<Batch> batches, ThreadPool& pool);
  // Adds states with no duty and no successor, until there are `states`.
  [[nodiscard]] bool Pad(size_t states);

  // The successors by fair steps come first.
  std::span<const StateId> Successors(StateId state) const {
    return edges_.span().subspan(FirstEdge(state),
                                 edge_ends_[state] - FirstEdge(state));
  }
  std::span<const StateId> FairSuccessors(StateId state) const {
    return Successors(state).first(fair_counts[state]);
  }
  // The rank that owns each successor.
  std::span<const Rank> Owners(StateId state) const {
    return owners_.span().subspan(FirstEdge(state), Successors(state).size());
  }

  std::vector<JournalColumn> Columns();

  BudgetedVector<DutySet> duties;
  BudgetedVector<uint32_t> fair_counts;

 private:
  uint32_t FirstEdge(StateId state) const {
    return state == 0 ? 0 : edge_ends_[state - 1];
  }
  void Compact(Batch& batch);

  const DutySet recorded_duties_;
  const DutySet cycle_duties_;
  const bool has_ranks_;
  BudgetedVector<uint32_t> edge_ends_;
  BudgetedVector<StateId> edges_;
  BudgetedVector<Rank> owners_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_DUTY_GRAPH_H_
