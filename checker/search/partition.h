// How successors travel between ranks. A hash of each state names the rank that
// stores and expands it.
//
// A successor travels with its place in the order of the slice, and its owner
// adds it in that order. The ranks then tell each other the places of their new
// states. So every state gets the number that it has in one process.
//
// A successor costs its key and 8 bytes, and for liveness 4 more for its number
// in return. A new state's place costs 8 bytes to every rank. Keys of kernel
// code also carry the stacks and memory that they stand for.

#ifndef CQCHECK_CHECKER_SEARCH_PARTITION_H_
#define CQCHECK_CHECKER_SEARCH_PARTITION_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/search/batch.h"
#include "checker/search/memory.h"
#include "checker/search/paths.h"
#include "checker/search/portable_keys.h"
#include "checker/search/record.h"
#include "checker/search/state_store.h"
#include "cluster/cluster.h"

namespace cq {

using NumberedKeys = std::vector<std::pair<StateNumber, Key>>;

std::string EncodeNumbered(const NumberedKeys& states,
                           const PortableKeys& portable);
// Each message comes from EncodeNumbered(). The result is sorted by number.
absl::StatusOr<NumberedKeys> DecodeNumbered(
    std::span<const std::string> messages, const PortableKeys& portable);

class Partition {
 public:
  // The arguments must outlive it.
  Partition(Cluster& cluster, const PortableKeys& portable, StateStore& store,
            BudgetedVector<ParentRange>& parent_ranges, MemoryBudget& budget)
      : cluster_(cluster),
        portable_(portable),
        store_(store),
        parent_ranges_(parent_ranges),
        numbers_(budget),
        level_starts_(budget) {}

  StateNumber NumberOf(StateId state) const { return numbers_[state]; }
  // How many of this rank's states have a lower number.
  StateId CountBelow(StateNumber number) const;
  // This rank's states of a level run from its start up to that of the next.
  StateId LevelStart(size_t level) const;

  // These two return false if there is no memory.
  [[nodiscard]] bool AddRoot(const Key& root);
  [[nodiscard]] bool BeginLevel(const SearchPosition& position);

  // All ranks call the next two together. An error means that one has left.

  // Gives every rank the states of all. Nothing, if there is no memory.
  absl::StatusOr<std::optional<NumberedKeys>> Share(const NumberedKeys& own);

  // Adds the successors of the slice from `position.expanded` up to `end`, and
  // returns how many are new on all ranks. Nothing, if any rank has no memory
  // or `has_failed`; the store may then have states with no number.
  absl::StatusOr<std::optional<uint64_t>> Deliver(
      std::span<Batch> batches, const SearchPosition& position, StateNumber end,
      bool wants_ids, bool has_failed);

  size_t size() const { return numbers_.size(); }
  uint64_t buffer_bytes() const { return buffer_bytes_; }
  std::vector<JournalColumn> Columns(const SearchPosition& position);

 private:
  // The parent's index in the slice, above the successor's index in its batch.
  using SuccessorPlace = uint64_t;

  // What the other ranks have sent, in order.
  struct Arrivals {
    std::vector<SuccessorPlace> places;
    std::vector<Rank> senders;
    std::vector<uint64_t> keys;
    std::vector<StateId> ids;
  };

  Rank OwnerOf(uint64_t hash) const {
    return (hash >> 32) * cluster_.size() >> 32;
  }
  std::vector<std::string> Route(std::span<Batch> batches, StateNumber first);
  bool Merge(std::span<const std::string> messages, size_t parents);
  // Stores the arrivals, and appends the places of the new ones.
  bool Admit(std::vector<SuccessorPlace>& new_places);
  uint64_t Number(std::span<const SuccessorPlace> own,
                  std::span<const std::vector<SuccessorPlace>> all,
                  const SearchPosition& position);

  Cluster& cluster_;
  const PortableKeys& portable_;
  StateStore& store_;
  BudgetedVector<ParentRange>& parent_ranges_;
  BudgetedVector<StateNumber> numbers_;
  BudgetedVector<StateId> level_starts_;
  Arrivals arrivals_;
  uint64_t buffer_bytes_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_PARTITION_H_
