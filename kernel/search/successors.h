// The states that follow a state, and what is wrong there, for one search.

#ifndef CQCHECK_KERNEL_SEARCH_SUCCESSORS_H_
#define CQCHECK_KERNEL_SEARCH_SUCCESSORS_H_

#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "core/system.h"
#include "kernel/run/machine.h"
#include "kernel/search/key_codec.h"
#include "kernel/search/lookahead.h"
#include "kernel/search/races.h"
#include "kernel/search/transaction_table.h"

namespace cq::kernel {

class Successors {
 public:
  // The arguments must outlive this. A walk's steps are single transactions.
  Successors(const Program& program, Races& races, bool is_walk);

  // All that follows belongs inside this call.
  absl::Status Use(absl::FunctionRef<void()> call);

  // Appends one parent's entries.
  void Expand(const uint64_t* parent, Expansion& out);
  // `state` is as Memory::Save() makes it.
  Key KeyOf(std::string_view state);

  // What each thread's step from the unpacked state is made of.
  std::span<const Chain> Chains() { return lookahead_.Plan(); }
  // Runs one of those on the state in memory, as Transaction::Run() would.
  Transaction::End Run(int thread, const Chain& chain, Witness& witness,
                       const std::function<void()>& before_step);

  // Puts what has been learnt into effect at once, as only a walk may.
  void Adopt() {
    races_.Adopt();
    table_.Forget();
  }

  KeyCodec& codec() { return codec_; }
  Machine& machine() { return machine_; }
  Races& races() { return races_; }
  Coverage coverage() const {
    return {machine_.exercised, table_.thread_ran()};
  }
  uint64_t bytes() const;

 private:
  struct Status {
    Machine::Holders holders = {};
    uint32_t alive = 0;
    uint32_t working = 0;
    bool is_stuck = true;
  };

  void AddChain(int thread, const Chain& chain, Status& status, Expansion& out);
  void SightCauses(uint32_t causes, bool reorders, Expansion& out);
  void SightDeadlock(Expansion& out);
  void SightHangs(DutySet pending, Expansion& out);
  void Sight(const Cause& cause, Symptom symptom, bool reorders,
             Expansion& out);

  const Program& program_;
  Races& races_;
  Machine machine_;
  KeyCodec codec_;
  TransactionTable table_;
  Lookahead lookahead_;
  const size_t words_;
  uint64_t last_use_ = 0;  // Machine::uses(), when memory was left as loaded.
  // A cause is sighted once more if it turns out to need no reordering.
  std::set<std::tuple<Cause, Symptom, bool>> sighted_;
  // Twice a number for TransactionTable::CausesAt(), plus 1 after a reordering.
  std::vector<bool> sighted_lists_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_SUCCESSORS_H_
