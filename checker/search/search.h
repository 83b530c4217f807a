// Breadth-first search, in slices of one level at a time.
//
// A slice is a run of states of one level. The workers expand it in batches
// (workers.h), ranks send each successor to its owner (partition.h), and the
// successors are added in the order of their parents (sharded_adder.h). States
// so get the numbers of a sequential search, at most 2^32 in a process, and
// counts and traces depend on neither threads nor ranks.
//
// No parent is stored, which saves four bytes a state. To build a trace, the
// few states among which the parent must be are expanded again (paths.h).
//
// A violation is an output of a step, never part of a state, so one search
// decides every property and finds every cause.

#ifndef CQCHECK_CHECKER_SEARCH_SEARCH_H_
#define CQCHECK_CHECKER_SEARCH_SEARCH_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/search/duty_graph.h"
#include "checker/search/limits.h"
#include "checker/search/memory.h"
#include "checker/search/partition.h"
#include "checker/search/paths.h"
#include "checker/search/portable_keys.h"
#include "checker/search/progress_tracker.h"
#include "checker/search/record.h"
#include "checker/search/state_store.h"
#include "checker/search/workers.h"
#include "cluster/cluster.h"
#include "core/system.h"

namespace cq {

struct SearchOptions {
  ExpanderOptions expander;
  Tuning tuning;
  // The duties to record in the DutyGraph, and those that also need edges.
  DutySet recorded_duties = 0;
  DutySet cycle_duties = 0;
  // If there is one, the search holds only this rank's share of the states.
  Cluster* cluster = nullptr;
};

class Search {
 public:
  // Starts from the state after `from`. `system` and `limits` must outlive it.
  static absl::StatusOr<std::unique_ptr<Search>> Start(
      const System& system, std::span<const Step> from, const Limits& limits,
      const SearchOptions& options);
  // The same, for states that are not a System's own.
  static absl::StatusOr<std::unique_ptr<Search>> Start(
      const ExpanderFactory& new_expander, std::span<const Step> from,
      const Limits& limits, const SearchOptions& options);

  // Expands some more of one level, and appends what that shows, in order of
  // state. All ranks call it together. No call can follow an error or a limit
  // on any of them, but what has been found can still be read.
  absl::Status ExpandSlice(std::vector<SearchDetection>& detections);
  // The state that has shown a fault in the model.
  std::optional<StateNumber> faulty_state() const { return faulty_state_; }

  // Everything that a checkpoint saves; the keys come last. To resume, fill a
  // new search's columns, and then call Resume().
  std::vector<JournalColumn> Columns();
  const SearchPosition& position() const { return position_; }
  Coverage coverage() const;
  void Resume(const SearchPosition& position, Coverage coverage);

  // In place of a search from the start: Admit() some states, and then expand
  // just those. Their other successors count as having no duty. No state then
  // has a path.
  absl::Status Admit(const NumberedKeys& states);
  absl::Status ExpandAdmitted();

  StateNumber NumberOf(StateId state) const {
    return partition_ ? partition_->NumberOf(state) : state;
  }
  // How many of this process's states have a lower number.
  StateId CountBelow(StateNumber number) const {
    return partition_ ? partition_->CountBelow(number) : number;
  }

  // The range that holds the first parent of `state`. State 0 has none.
  absl::StatusOr<std::pair<StateNumber, StateNumber>> ParentsOf(
      StateId state) const;
  // The first of this process's states in such a range that leads to `child`.
  absl::StatusOr<std::optional<StateId>> ParentIn(
      std::pair<StateNumber, StateNumber> range, const Key& child);

  // These two need all states in this process. The steps are those after
  // `from`, of the first shortest path.
  absl::StatusOr<StateId> ParentOf(StateId state);
  absl::StatusOr<std::vector<Step>> PathTo(StateId state);

  Progress progress() const;

  const Key& root() const { return root_; }
  const std::vector<Step>& from() const { return from_; }
  const StateStore& store() const { return store_; }
  const DutyGraph& graph() const { return graph_; }
  const PortableKeys& portable() const { return portable_; }
  const Partition& partition() const { return *partition_; }
  MemoryBudget& budget() { return budget_; }
  ProgressTracker& tracker() { return tracker_; }
  Workers& workers() { return *workers_; }
  // An expander for looking at single states. The workers have their own.
  Expander& inspector() { return *inspector_; }

 private:
  Search(std::unique_ptr<Workers> workers, std::unique_ptr<Expander> inspector,
         const Limits& limits, const SearchOptions& options);

  bool Begin(SearchPosition& next);
  // Keeps the first fault or limit in `failure`. An error means that a rank has
  // left.
  absl::Status LearnFromDeferred(std::span<Batch> batches,
                                 absl::Status& failure);
  bool Reserve(std::span<const Batch> batches);
  // Returns how many are new; or nothing, with no memory.
  std::optional<uint64_t> AddSuccessors(std::span<Batch> batches);
  void NoteInformative();
  JournalColumn InformativeColumn();

  MemoryBudget budget_;
  ProgressTracker tracker_;
  const std::unique_ptr<Workers> workers_;
  const std::unique_ptr<Expander> inspector_;
  const PortableKeys portable_;
  // How many parents share a ParentRange, at most.
  const size_t parent_range_states_;
  std::vector<Step> from_;
  Key root_;
  StateStore store_;
  DutyGraph graph_;
  BudgetedVector<ParentRange> parent_ranges_;
  std::unique_ptr<Partition> partition_;
  SearchPosition position_;
  // The learner's count after the last complete slice. What a failed slice has
  // taught is not saved, or its detections would be lost.
  size_t informative_count_ = 0;
  std::optional<StateNumber> faulty_state_;
  uint64_t buffer_bytes_ = 0;
  bool has_admitted_ = false;  // Another search then pays for the tables.
  Coverage resumed_coverage_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_SEARCH_H_
