// Runs a thread through as many scheduling points as a search may take for one
// step. In Lipton's terms that is a transaction:
//
//   early steps, up to one racing step, and then local steps.
//
// The early steps can be put off until the racing one, which races.h checks in
// every state. The local ones can be brought forward to it, since they conflict
// with nothing. A transaction also ends where its thread blocks, and where it
// fulfils a duty, so that no hang is made up or lost.

#ifndef CQCHECK_KERNEL_SEARCH_TRANSACTION_H_
#define CQCHECK_KERNEL_SEARCH_TRANSACTION_H_

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kernel/run/access_log.h"
#include "kernel/run/machine.h"
#include "kernel/search/footprint.h"
#include "kernel/search/races.h"
#include "kernel/search/touched_set.h"

namespace cq::kernel {

// Use it only within its machine's Use().
class Transaction final : private StepHandler {
 public:
  enum class End : uint8_t {
    kBlocked,  // The thread could not take a step.
    kDone,
    kFatal,
    // It has delayed a store and committed it too, so only its footprint says
    // anything new.
    kRedundant,
    kVoid,  // An assumption was false, and the search is outdated.
  };

  Transaction(const KernelProgram& program, Machine& machine, Races& races);

  // From the state in memory. At the other values of switch_at, a transaction
  // is a single step. `before_step` is called before each step.
  End Run(int thread, StepHandler& handler,
          const std::function<void()>& before_step = nullptr);

  // These describe the last run.
  Footprint footprint() const { return footprint_; }
  std::span<const CountUse> counts() const { return counts_; }
  uint32_t holders() const { return holders_; }  // If it was blocked.
  int reorderings() const { return reorderings_; }

  // Points that count as racing ones, whatever has been learnt.
  std::span<const uint32_t> cuts;

  // As for Machine::IsEnabled(). It is true in any step but the first.
  bool others_may_run = false;

  TouchedSet touched;  // By all runs since it was last cleared.

 private:
  struct HeldLock {
    uint32_t address;
    uint32_t point;
    size_t entry;  // In the footprint.
  };

  End RunSteps(int thread, const std::function<void()>& before_step);
  uint32_t PointOf(int thread);
  // False if a fatal violation ends the run.
  bool Step(int thread, uint32_t point);
  bool HasOnlyDelayed(int thread) const;
  void NoteTouched(int thread);
  // False if the step is void.
  bool Record(int thread, uint32_t point);
  void RecordLock(const Access& access, uint32_t point);
  void FinishFootprint();

  int64_t Choose(const abi::Choice& choice) override;
  bool Reorders(Reordering reordering) override;
  void Violated(const LocatedCause& violation, bool fatal) override;

  Machine& machine_;
  Races& races_;
  AccessLog log_;
  const bool merges_;  // It may take more than one step.
  const bool reorders_;
  StepHandler* handler_ = nullptr;
  int steps_ = 0;
  bool has_chosen_ = false;
  int offers_ = 0;  // Of reorderings.
  int reorderings_ = 0;
  bool has_delayed_ = false;
  uint32_t holders_ = 0;
  std::vector<FootprintEntry> footprint_;
  std::vector<CountUse> counts_;
  size_t early_entries_ = 0;
  uint16_t releases_ = 0;
  std::vector<HeldLock> held_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_TRANSACTION_H_
