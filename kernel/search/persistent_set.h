// Finds threads whose steps a search may leave for later. The others are then a
// persistent set, in Godefroid's terms.
//
// A thread is put off if all that it can do by itself ends in a wait or an
// exit, commutes with what the others do next, and shows nothing: it breaks no
// property, wakes nobody, waits for no thread and leaves no new duty. It can
// then do the same after any of those steps.
//
// A loop of the others may put it off for ever, so a search that finds a fair
// loop is made again without this.

#ifndef CQCHECK_KERNEL_SEARCH_PERSISTENT_SET_H_
#define CQCHECK_KERNEL_SEARCH_PERSISTENT_SET_H_

#include <cstdint>
#include <span>
#include <vector>

#include "kernel/search/key_codec.h"
#include "kernel/search/relations.h"
#include "kernel/search/transaction_chain.h"
#include "kernel/search/transaction_table.h"

namespace cq::kernel {

class PersistentSet {
 public:
  // The arguments must outlive this.
  PersistentSet(std::span<TransactionChain> chains, KeyCodec& codec,
                TransactionTable& table, Relations& relations)
      : chains_(chains), codec_(codec), table_(table), relations_(relations) {}

  // The chains are those of the codec's unpacked state, and have only their
  // first transactions. Returns whether it has put any off.
  bool Shrink();

 private:
  using Outcome = TransactionTable::Outcome;

  struct Condition {
    int thread;  // It is blocked.
    uint32_t footprint;
  };

  // These say whether `thread_` may still be put off, and leave the unpacked
  // state as it was.
  bool RunsAlone(uint32_t cuts);
  bool RunsAloneAfter(uint32_t footprint, std::span<PartChange> changes);
  bool StaysBlocked(int thread);
  bool LeavesNoDuty(bool is_working);
  bool CommutesWithOthers(uint32_t footprint);
  // Adds the cuts that keep its early steps from briefly waking a thread.
  uint32_t WithCutsFor(uint32_t footprint, uint32_t cuts);

  const std::span<TransactionChain> chains_;
  KeyCodec& codec_;
  TransactionTable& table_;
  Relations& relations_;

  // These describe the thread that is being tried.
  int thread_ = 0;
  int steps_left_ = 0;
  DutySet request_duties_ = 0;  // In the state itself.
  TransactionChain future_;
  // What the blocked threads look at, in the state and in that future.
  std::vector<Condition> conditions_;
  // For each step left, the words of its row, which the table does not keep.
  std::vector<std::vector<uint32_t>> rows_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_PERSISTENT_SET_H_
