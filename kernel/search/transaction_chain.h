// One thread's step from a state: the transactions that it is made of.

#ifndef CQCHECK_KERNEL_SEARCH_TRANSACTION_CHAIN_H_
#define CQCHECK_KERNEL_SEARCH_TRANSACTION_CHAIN_H_

#include <cstdint>
#include <vector>

#include "kernel/search/key_codec.h"
#include "kernel/search/transaction_table.h"

namespace cq::kernel {

struct TransactionChain {
  TransactionTable::Row first = {};
  uint32_t cuts = 0;  // For TransactionTable::CutsAt().
  int length = 0;     // 0 if the thread has ended.
  // The whole chain's changes, for each outcome that has any.
  std::vector<PartChange> changes;
  std::vector<uint32_t> change_ends;
  // These two leave out the outcomes that reorder, which need never happen.
  bool changes_in_order = false;
  bool ends_path = false;
  // The search does not take it: see lock_queues.h and persistent_set.h.
  bool is_put_off = false;
  bool may_go_on = false;  // After its first transaction.
  // Its first transaction conflicts with none but those of blocked threads.
  bool commutes_with_running = false;
  // One for each transaction; or for each outcome, if the first has choices. A
  // thread outside the persistent set has those of all that it can do.
  std::vector<uint32_t> footprints;
  std::vector<uint32_t> counts;  // Likewise, for TransactionTable::CountsAt().

  void Add(const TransactionTable::Outcome& outcome) {
    footprints.push_back(outcome.footprint);
    if (outcome.counts != 0) {
      counts.push_back(outcome.counts);
    }
  }
  // Whether the chain changes the state, beyond joining a lock's queue. An
  // optional step does not count: putting a thread off for one would lose the
  // state before it, in which all threads are blocked.
  bool goes_on() const {
    return !is_put_off && !first.is_optional && first.queue == 0 &&
           changes_in_order;
  }
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_TRANSACTION_CHAIN_H_
