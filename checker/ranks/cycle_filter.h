// Rules out, on all ranks together, nearly every state that is on no cycle of
// pending duties, so that one rank has room to judge the rest.
//
// It takes the levels from the deepest up. A level's *flood* is all that its
// states can reach and that no earlier flood has taken. The states of a cycle
// reach each other, so they are all in one flood. Within it, a state that no
// edge enters is on no cycle, and is *peeled* off with its edges, until none
// is left. Each edge is sent at most twice.

#ifndef CQCHECK_CHECKER_RANKS_CYCLE_FILTER_H_
#define CQCHECK_CHECKER_RANKS_CYCLE_FILTER_H_

#include <cstdint>

#include "absl/status/statusor.h"
#include "checker/search/search.h"
#include "cluster/cluster.h"

namespace cq {

class CycleFilter {
 public:
  // The search must have finished, with `duties` among its cycle duties.
  CycleFilter(Cluster& cluster, Search& search, DutySet duties);

  // Returns false if there is no memory. Nothing later allocates from the
  // budget.
  [[nodiscard]] bool Reserve();

  // After either of these, all ranks Step() together until none is busy.
  void StartFlood(int level);
  void StartPeeling();
  absl::Status Step();
  bool busy() const { return next_ < (peeling_ ? peeled_ : flood_).size(); }

  // Once every level has been flooded and peeled.
  bool MayBeOnCycle(StateId state) const { return entries_[state] > kFlooded; }

 private:
  // An entry is kFlooded plus the number of edges that enter the state.
  static constexpr uint32_t kOut = 0;
  static constexpr uint32_t kWaiting = 1;
  static constexpr uint32_t kFlooded = 2;
  // For a state that an earlier flood kept, or whose count has overflowed.
  static constexpr uint32_t kKept = UINT32_MAX;

  void Reach(StateId state);
  void Release(StateId state);

  Cluster& cluster_;
  Search& search_;
  const DutySet duties_;
  BudgetedVector<uint32_t> entries_;
  BudgetedVector<StateId> flood_;
  BudgetedVector<StateId> peeled_;
  bool peeling_ = false;
  size_t next_ = 0;  // In whichever of those two is being worked through.
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_RANKS_CYCLE_FILTER_H_
