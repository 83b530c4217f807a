// Computes each state's successors and violations, for one search.

#ifndef CQCHECK_KERNEL_SEARCH_SUCCESSORS_H_
#define CQCHECK_KERNEL_SEARCH_SUCCESSORS_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "core/system.h"
#include "kernel/run/machine.h"
#include "kernel/search/key_codec.h"
#include "kernel/search/key_export.h"
#include "kernel/search/lookahead.h"
#include "kernel/search/races.h"
#include "kernel/search/transaction_table.h"

namespace cq::kernel {

class Successors final : public Learner {
 public:
  // The arguments must outlive this. A walk's steps are single transactions.
  Successors(const KernelProgram& program, Races& races, bool is_walk);

  size_t informative_count() const override { return informative_count_; }
  std::vector<uint64_t> InformativeStates(size_t first,
                                          size_t end) const override;
  bool is_outdated() const override { return races_.lesson_count() != 0; }
  void DistrustLoops() override { races_.DistrustLoops(); }
  void NoteSize(uint64_t states) override { races_.searched_states = states; }

  KeyTranslator& translator() { return exporter_; }
  int key_bits() const { return tables_.key_bits(); }
  Coverage coverage() const {
    return {.exercised = machine_.exercised,
            .action_ran = table_.thread_ran(),
            .marks = program_.marks};
  }

  // Call the methods below only inside `call`. Without `learns`, any change to
  // what has been learnt throws. Only one process may learn, and only while the
  // others are idle.
  absl::Status Use(bool learns, absl::FunctionRef<void()> call);

  // Appends one parent's entries. If the parent teaches something and the gate
  // is closed, the parent is deferred.
  void Expand(const uint64_t* parent, Expansion& out);
  void ReportBytes(Expansion& out);
  // `state` is as Memory::Save() makes it.
  Key KeyOf(std::string_view state);

  // What each thread's step from the unpacked state is made of.
  std::span<const TransactionChain> Chains() { return lookahead_.Plan(); }
  // Runs one of those on the state in memory, as Transaction::Run() would.
  Transaction::End Run(int thread, const TransactionChain& chain,
                       StepHandler& handler,
                       const std::function<void()>& before_step);

  // Puts what has been learnt into effect at once, as only a walk may.
  void Adopt() {
    races_.Adopt();
    table_.cache().Clear();
  }

  KeyCodec& codec() { return codec_; }
  Machine& machine() { return machine_; }
  Races& races() { return races_; }

 private:
  struct ThreadStatus {
    Machine::Holders holders = {};
    uint32_t alive = 0;
    uint32_t working = 0;
    bool is_stuck = true;
  };

  // Expands again the states from which another process has learnt.
  void CatchUp();
  // Returns whether it has learnt anything.
  bool Learn(const uint64_t* parent, Expansion& out);
  void AddParent(const uint64_t* parent, Expansion& out);
  void AddChain(int thread, const TransactionChain& chain, ThreadStatus& status,
                Expansion& out);
  void DetectCauses(uint32_t causes, bool reorders, Expansion& out);
  void DetectDeadlock(Expansion& out);
  void DetectHangs(DutySet pending, Expansion& out);
  void Detect(const Cause& cause, Symptom symptom, bool reorders,
              Expansion& out);

  const KernelProgram& program_;
  Races& races_;
  Machine machine_;
  SharedArena arena_;
  KeyTables tables_;
  KeyCodec codec_;
  KeyExporter exporter_;
  TransactionTable table_;
  Lookahead lookahead_;
  const size_t words_;
  // Each informative state's key, and then the gate's count of changes.
  SharedArray<uint64_t> informative_;
  std::atomic<uint64_t>& informative_count_;
  uint64_t learnt_count_ = 0;  // Of those, by this process.
  uint64_t last_use_ = 0;  // Machine::uses(), when memory was left as loaded.
  // A cause is detected once more if it turns out to need no reordering.
  std::set<std::tuple<Cause, Symptom, bool>> detected_;
  // Twice a number for TransactionTable::CausesAt(), plus 1 after a reordering.
  std::vector<bool> detected_lists_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_SUCCESSORS_H_
