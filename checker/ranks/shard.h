// One rank's share of a breadth-first search: the states whose hash names it.
//
// The ranks go in rounds. Each expands a few batches of the level, and sends
// every successor to its owner, which adds them in order of sender. So for one
// number of ranks, states get the same numbers on any number of threads.

#ifndef CQCHECK_CHECKER_RANKS_SHARD_H_
#define CQCHECK_CHECKER_RANKS_SHARD_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/search/search.h"
#include "cluster/cluster.h"

namespace cq {

class Shard {
 public:
  using Rank = uint16_t;

  struct Round {
    std::vector<SearchSighting> sightings;
    // A limit, or a fault in the model. No round can follow one that has this,
    // on any rank, for it may have lost states.
    absl::Status trouble;
    Key culprit;  // The state that shows the fault.
  };

  static absl::StatusOr<std::unique_ptr<Shard>> Start(
      Cluster& cluster, const System& system, std::span<const Step> from,
      const Limits& limits, const SearchOptions& options);

  // Every rank calls this together. An error means that one has left.
  absl::StatusOr<Round> PlayRound(bool new_level);

  // The round that found a state, if this rank has it.
  std::optional<size_t> RoundOf(const Key& state) const;
  // One of this rank's states of that round that leads to `child`; or empty.
  absl::StatusOr<Key> ParentIn(size_t round, const Key& child);

  // As for a Search, but a position counts the levels that have been begun.
  // `rewound` gives them as they were before the latest round.
  std::vector<Column> Columns(bool rewound);
  Position position(bool rewound) const;
  void Resume(const Position& position);

  // A level's states run from its start up to that of the next.
  StateId LevelStart(size_t level) const;
  size_t round_states() const { return batch_states_ * batches_.size(); }

  const Key& root() const { return root_; }
  const StateStore& store() const { return store_; }
  const KeyCodec& codec() const { return codec_; }
  // Its edges lead to states of the ranks that EdgeRanks() gives.
  const DutyGraph& graph() const { return graph_; }
  std::span<const Rank> EdgeRanks(StateId state) const;
  MemoryBudget& budget() { return budget_; }
  Expander& inspector() { return *inspector_; }

 private:
  struct Batch {
    StateId first = 0;
    std::vector<uint64_t> parents;
    Expansion expansion;
    std::vector<uint64_t> hashes;
    absl::Status status;
  };

  struct Extent {
    Position position;
    size_t states = 0;
    size_t rounds = 0;
  };

  Shard(Cluster& cluster, std::unique_ptr<Expander> inspector,
        const Limits& limits, const SearchOptions& options);

  Rank OwnerOf(uint64_t hash) const;
  bool Begin(bool new_level);
  bool AddRoot();
  size_t Expand(Round& round);
  void Prepare(int thread, StateId first, StateId end, Batch& batch);
  std::vector<std::string> Route(std::span<const Batch> batches);
  bool ChargeBuffers(std::span<const std::string> arrivals);
  bool Admit(std::vector<std::string>& arrivals);
  bool RecordDuties(std::span<const Batch> batches);
  bool RecordEdges(std::span<const Batch> batches,
                   std::span<const std::string> answers);

  Cluster& cluster_;
  const SearchOptions options_;
  const size_t ranks_;
  MemoryBudget budget_;
  std::unique_ptr<Expander> inspector_;
  const KeyCodec codec_;
  const size_t batch_states_;
  std::vector<std::unique_ptr<Expander>> expanders_;
  std::vector<RecentKeys> recent_;  // For each thread, or for none.
  Key root_;
  StateStore store_;
  DutyGraph graph_;
  BudgetedVector<Rank> edge_ranks_;
  BudgetedVector<Lineage> rounds_;
  BudgetedVector<StateId> level_starts_;
  std::vector<Batch> batches_;
  std::vector<std::vector<uint64_t>> outgoing_;  // Keys, for each rank.
  uint64_t buffer_bytes_ = 0;
  Position position_;
  Extent before_round_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_RANKS_SHARD_H_
