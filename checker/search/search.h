// Breadth-first search, in slices of one level at a time.
//
// All workers expand a slice, and its successors are added in the order of
// their parents. States therefore get the numbers that a plain sequential
// search would give them, so counts and traces depend on neither threads nor
// ranks. No parent is stored for a state: the few states among which it must be
// are expanded again when a trace is wanted.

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
  using Detection = SearchDetection;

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
  absl::Status ExpandSlice(std::vector<Detection>& detections);
  // The state that has shown a fault in the model.
  std::optional<StateNumber> culprit() const { return culprit_; }

  // All that it has done; the keys come last. To carry on, fill a new search's
  // columns, and then Resume() it.
  std::vector<Column> Columns();
  const Position& position() const { return position_; }
  Coverage coverage() const;
  void Resume(const Position& position, Coverage coverage);

  // In place of a search from the start: Admit() some states, and then expand
  // just those. Their other successors count as having no duty. No state then
  // has a path.
  absl::Status Admit(const NumberedKeys& states);
  absl::Status ExpandAdmitted();

  StateNumber NumberOf(StateId state) const {
    return partition_ ? partition_->NumberOf(state) : state;
  }
  // How many of this process's states come before that one.
  StateId CountBelow(StateNumber number) const {
    return partition_ ? partition_->CountBelow(number) : number;
  }

  // The first state that leads to `state` is among these. State 0 has none.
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
  ProgressTracker& pace() { return pace_; }
  Workers& workers() { return *workers_; }
  // For looking at single states; not one of those that search.
  Expander& inspector() { return *inspector_; }

 private:
  Search(std::unique_ptr<Workers> workers, std::unique_ptr<Expander> inspector,
         const Limits& limits, const SearchOptions& options);

  bool Begin(Position& next);
  // Keeps the first fault or limit in `trouble`. An error means that a rank has
  // left.
  absl::Status LearnFromDeferred(std::span<Batch> batches,
                                 absl::Status& trouble);
  bool Reserve(std::span<const Batch> batches);
  // Returns how many are new; or nothing, with no memory.
  std::optional<uint64_t> AddSuccessors(std::span<Batch> batches);
  void NoteInformative();
  Column InformativeColumn();

  MemoryBudget budget_;
  ProgressTracker pace_;
  const std::unique_ptr<Workers> workers_;
  const std::unique_ptr<Expander> inspector_;
  const PortableKeys portable_;
  // The parents that share a parents, where fewer than a batch do.
  const size_t parent_range_states_;
  std::vector<Step> from_;
  Key root_;
  StateStore store_;
  DutyGraph graph_;
  BudgetedVector<ParentRange> parent_ranges_;
  std::unique_ptr<Partition> partition_;
  Position position_;
  // What a failed slice has taught is not saved, or its sightings would be
  // lost.
  size_t informative_count_ = 0;
  std::optional<StateNumber> culprit_;
  uint64_t buffer_bytes_ = 0;
  bool has_admitted_ = false;  // Another search then pays for the tables.
  Coverage resumed_coverage_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_SEARCH_H_
