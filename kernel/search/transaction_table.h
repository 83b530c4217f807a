// Says what each thread's next transaction does in a state. A transaction is
// run only if the cache does not have it.

#ifndef CQCHECK_KERNEL_SEARCH_TRANSACTION_TABLE_H_
#define CQCHECK_KERNEL_SEARCH_TRANSACTION_TABLE_H_

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "core/runtime/choice_enumerator.h"
#include "kernel/run/machine.h"
#include "kernel/search/key_codec.h"
#include "kernel/search/races.h"
#include "kernel/search/step_cache.h"
#include "kernel/search/string_table.h"
#include "kernel/search/transaction.h"

namespace cq::kernel {

// Use it only within its machine's Use().
class TransactionTable final : private StepHandler {
 public:
  // A row is this header, and then an Outcome for each combination of choices.
  struct Row {
    uint32_t outcomes : 14;
    uint32_t is_blocked : 1;
    uint32_t awaits_quiet : 1;  // It is blocked only while another can run.
    uint32_t is_optional : 1;   // It can run, but timers count it as blocked.
    uint32_t is_working : 1;
    // It runs, and neither chooses, nor violates, nor ends its path.
    uint32_t is_plain : 1;
    uint32_t fulfils : 1;
    uint32_t holders;  // The threads that it waits for, or would in `queue`.
    uint32_t causes;   // For CausesAt().
    uint32_t causes_in_order;  // The same, for outcomes that do not reorder.
    // The lock whose queue it joins, holding none that it took itself; or 0.
    uint32_t queue;
  };

  // Its changes follow it.
  struct Outcome {
    uint32_t footprint;  // For FootprintAt().
    uint32_t counts;     // For CountsAt().
    uint32_t change_count : 30;
    uint32_t is_reordered : 1;
    uint32_t ends_path : 1;

    static const Outcome* FirstOf(const Row& row) {
      return reinterpret_cast<const Outcome*>(&row + 1);
    }
    std::span<const PartChange> changes() const {
      return {reinterpret_cast<const PartChange*>(this + 1), change_count};
    }
    const Outcome* next() const {
      return reinterpret_cast<const Outcome*>(changes().data() + change_count);
    }
  };

  // The arguments must outlive this.
  TransactionTable(const KernelProgram& program, Machine& machine,
                   KeyCodec& codec, Races& races, SharedArena& tables);

  // These are about the codec's unpacked state. A row lasts until the next
  // call. `is_quiet` says that no other thread can run.
  const Row& Find(int thread, uint32_t cuts = 0, bool is_quiet = false) {
    const uint32_t* words =
        caches_ ? cache_.Find(thread, VariantOf(cuts, is_quiet)) : nullptr;
    return *reinterpret_cast<const Row*>(
        words != nullptr ? words : Run(thread, cuts, is_quiet));
  }
  DutySet RequestDuties();

  // In each of these, number 0 is the empty list.
  Footprint FootprintAt(uint32_t number) const {
    return footprints_.Items<FootprintEntry>(number);
  }
  std::span<const CountUse> CountsAt(uint32_t number) const {
    return count_lists_.Items<CountUse>(number);
  }
  const std::vector<Cause>& CausesAt(uint32_t number) const {
    return cause_lists_[number];
  }

  // A set of points, as Transaction::cuts takes it.
  std::span<const uint32_t> CutsAt(uint32_t number) const {
    return cut_sets_.Items<uint32_t>(number);
  }
  uint32_t WithCut(uint32_t cuts, uint32_t point);

  size_t footprint_count() const { return footprints_.size(); }
  Transaction& transaction() { return transaction_; }
  const std::vector<uint8_t>& thread_ran() const { return thread_ran_; }
  StepCache& cache() { return cache_; }

 private:
  static uint32_t VariantOf(uint32_t cuts, bool is_quiet) {
    return 2 * cuts + (is_quiet ? 1 : 0);
  }
  const uint32_t* Run(int thread, uint32_t cuts, bool is_quiet);
  // Appends the outcome. Returns whether another run would give the same.
  bool RunOnce(int thread, Row& row);
  uint32_t QueueJoined() const;
  void AddOutcome(bool ends_path, Row& row);
  void MergeFootprints();
  uint32_t NumberOfFootprint(Footprint footprint);
  uint32_t NumberOfCauses(const std::vector<Cause>& causes);
  bool HooksSawEveryChange(int thread, std::span<const uint32_t> touched) const;

  int64_t Choose(const abi::Choice& choice) override;
  bool Reorders(Reordering reordering) override;
  void Violated(const LocatedCause& violation, bool fatal) override;

  const KernelProgram& program_;
  Machine& machine_;
  KeyCodec& codec_;
  Races& races_;
  Transaction transaction_;
  StepCache cache_;
  const bool caches_;
  std::vector<uint8_t> thread_ran_;
  StringTable footprints_;
  std::vector<bool> is_compared_;  // For each footprint, by this process.
  StringTable count_lists_;
  StringTable cut_sets_;
  std::vector<std::vector<Cause>> cause_lists_ = {{}};
  std::map<std::vector<Cause>, uint32_t> cause_numbers_ = {{{}, 0}};

  // These describe the row that is being made.
  ChoiceEnumerator enumerator_;
  bool has_chosen_ = false;
  std::vector<uint32_t> words_;
  std::vector<PartChange> changes_;
  std::vector<uint32_t> changed_parts_;
  std::vector<Cause> causes_;
  std::vector<Cause> causes_in_order_;
  std::vector<FootprintEntry> merged_;  // For the first outcome.
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_TRANSACTION_TABLE_H_
