// Delays the tree's stores, and gives its loads old values, as far as barriers
// and dependencies allow. docs/kernel-barriers.md lists the barriers.
//
// A store is delayed by undoing it and keeping it in its thread's record, so it
// is part of the state. The thread's own loads read it from there. It is
// committed at the next write barrier; before the thread writes or frees those
// bytes, which keeps stores to one place in order; and after kMostAge steps, so
// that a polling loop does not hang for want of it.
//
// An old load reads from its thread's LoadWindow, which is no part of the
// state. A replay or the fuzzer notes what every store replaces in the other
// threads' windows. That would cost a search too many states, so it fills each
// window at the barrier, with only the bytes that the thread will need
// (search/racing_windows.h).

#ifndef CQCHECK_KERNEL_RUN_REORDERER_H_
#define CQCHECK_KERNEL_RUN_REORDERER_H_

#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "kernel/run/access_log.h"
#include "kernel/run/load_window.h"
#include "kernel/run/program.h"
#include "kernel/run/step_handler.h"

namespace cq::kernel {

// Use it only within Machine::Use().
class Reorderer {
 public:
  // A store is seen after this many steps, even if its thread spins with no
  // barrier.
  static constexpr uint32_t kMostAge = 64;

  struct Windows {
    std::array<LoadWindow, CQ_MAX_THREADS> of_thread;
    uint32_t open = 0;  // The threads that may load before their next barrier.
  };

  // What the latest step did.
  struct Facts {
    MemoryRegion load;       // A load that could have been old.
    MemoryRegion store;      // A store that could have been delayed.
    bool is_silent = false;  // That store changes nothing.
    int orders = 0;          // CQ_ORDERS_*.
    bool orders_own_store = false;
    bool commits = false;
    std::optional<Reordering> taken;
  };

  struct Value {
    uint64_t bytes = 0;
    uint64_t unset = 0;
  };

  struct Misuse {
    const char* clause = nullptr;
    uint64_t pc = 0;
  };

  // The arguments must outlive this.
  Reorderer(const KernelProgram& program, Memory& memory)
      : program_(program), memory_(memory) {}

  static bool IsDelaying(int thread) {
    return Memory::record(thread).delayed[0].address != 0;
  }
  // Whether a reordering that the thread has taken still has an effect.
  static bool IsUnderWay(int thread) {
    return IsDelaying(thread) || Memory::record(thread).old_load.address != 0;
  }
  // Returns CQ_ORDERS_*.
  static int OrdersOf(const Frame& frame);
  // Whether the thread's next step begins with Commit().
  bool MustCommit(int thread) const;
  // Whether the run may have another reordering.
  bool IsWithinBound() const;

  // Call the methods below only between these two.
  void BeginStep(int thread, AccessLog* log);
  void EndStep();

  // Whether the thread has to stop before it can serve this trap.
  bool StopsAt(const Frame& frame) const;
  // Applies a trap's ordering, before the trap is served.
  void Pass(const Frame& frame);
  void Order(int orders);
  // Writes the thread's delayed stores to memory. One that has become a bad
  // access is returned instead.
  Misuse Commit();

  // Call Prepare() before an access is logged, and Make() before it is made.
  // Make() returns a load's value, or null if the load reads memory as it is.
  void Prepare(const Frame& frame, int effects);
  std::optional<Value> Make(const Frame& frame, int effects,
                            StepHandler& handler);
  // Call this after a store, a copy or an atomic of the tree's. `site` is empty
  // if no other thread can reach the variable.
  void Wrote(int how, uint32_t node, Site site, StepHandler& handler);

  const Facts& facts() const { return facts_; }

  Windows windows;
  bool notes_stores = true;  // In the other threads' windows.
  bool may_delay = true;
  bool may_delay_silent = true;

 private:
  // The first bytes that a write has replaced.
  struct Replaced {
    static constexpr uint64_t kMostBytes = 256;

    MemoryRegion region;  // All of the write.
    std::array<char, kMostBytes> bytes;
    std::array<char, kMostBytes> masks;
  };

  LoadWindow& window() { return windows.of_thread[thread_]; }
  void CommitUnder(MemoryRegion region);
  const DelayedStore* Forwarding(const Frame& frame) const;
  bool Takes(Reordering reordering, StepHandler& handler);
  std::optional<Value> Read(const Frame& frame, int effects,
                            StepHandler& handler);
  std::optional<Value> ReadAgain(const Frame& frame, StepHandler& handler);
  void EndOldLoadUnder(MemoryRegion region);
  void NoteWrite(MemoryRegion region);
  void FinishOldCopy();
  void Delay(int how, Site site, StepHandler& handler);

  const KernelProgram& program_;
  Memory& memory_;
  AccessLog* log_ = nullptr;
  int thread_ = 0;
  Facts facts_;
  bool is_in_device_ = false;
  Replaced replaced_ = {};
  // For the copy that is under way: whether its source is fresh, and the bytes
  // and masks that it gets if it is old.
  bool copies_fresh_ = false;
  std::string old_copy_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_REORDERER_H_
