// Joins each thread's next transactions into one step, for as long as they
// commute with what the other threads do next in this very state. This is the
// Cartesian reduction of Gueta, Flanagan, Yahav and Sagiv.
//
// Only the last transactions of two threads' chains may conflict. In any run,
// the first thread to finish its chain could therefore have run all of it
// first. A chain ends wherever a transaction has to, as at a fulfilled duty,
// and a choice or a violation is a chain by itself.
//
// Where a first transaction would run past a conflict, it is cut short in this
// state alone. So a rare race costs no new search.

#ifndef CQCHECK_KERNEL_SEARCH_LOOKAHEAD_H_
#define CQCHECK_KERNEL_SEARCH_LOOKAHEAD_H_

#include <cstdint>
#include <span>
#include <vector>

#include "kernel/search/key_codec.h"
#include "kernel/search/persistent_set.h"
#include "kernel/search/races.h"
#include "kernel/search/relations.h"
#include "kernel/search/transaction_chain.h"
#include "kernel/search/transaction_table.h"

namespace cq::kernel {

class Lookahead {
 public:
  static constexpr int kLongestChain = 16;

  // The arguments must outlive this.
  Lookahead(int threads, KeyCodec& codec, TransactionTable& table, Races& races,
            bool joins);

  // Returns each thread's chain from the codec's unpacked state. Without
  // `joins`, a cut takes effect only in the next search.
  std::span<const TransactionChain> Plan();

  uint64_t bytes() const { return relations_.bytes(); }

 private:
  void Begin(int thread);
  void BeginIfQuiet();
  // Compares the first transactions. Returns the threads that have to begin
  // again.
  uint32_t CompareFirsts();
  uint32_t Cut(std::span<const Races::Cut> needed);
  void Extend(int thread);
  void PutOffQueueing();
  void CheckCounts();
  const TransactionTable::Row& FindNext(int thread);
  // Returns whether the chain has grown.
  bool Join(const TransactionTable::Outcome& outcome, TransactionChain& chain);

  KeyCodec& codec_;
  TransactionTable& table_;
  Races& races_;
  const bool joins_;
  std::vector<TransactionChain> chains_;
  Relations relations_{table_, races_, joins_};
  PersistentSet persistent_set_{chains_, codec_, table_, relations_};
  uint32_t growing_ = 0;   // The threads whose chains may yet get longer.
  int quiet_thread_ = -1;  // One that runs because no other can.
  std::vector<PartChange> joined_;
  std::vector<CountUse> all_uses_;
  std::vector<CountUse> chain_uses_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_LOOKAHEAD_H_
