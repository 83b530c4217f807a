// Logs the memory accesses of one step, and defines when two accesses conflict.

#ifndef CQCHECK_KERNEL_RUN_ACCESS_LOG_H_
#define CQCHECK_KERNEL_RUN_ACCESS_LOG_H_

#include <cstdint>
#include <map>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernel/run/learning_gate.h"
#include "kernel/run/memory.h"

namespace cq::kernel {

enum class AccessKind : uint8_t {
  kTouch,  // The memory has to exist, but its value does not matter.
  kRead,   // A store of the value that is already there counts as one.
  kWrite,
  kLifetime,  // The memory is allocated or freed, or a stack frame moves.
  kAcquire,
  kRelease,
  kLockWait,
  // Reads and writes that commute among themselves: see reference_counts.h.
  kGet,
  kPut,
  kSign,
  kNone,  // Never conflicts. It only records what the step depends on.
};

// Whether the order of two accesses to the same bytes can matter. Operations on
// a lock have rules of their own among themselves, and this is false for them.
bool Conflict(AccessKind one, AccessKind other);

inline bool IsLockOperation(AccessKind kind) {
  return kind == AccessKind::kAcquire || kind == AccessKind::kRelease ||
         kind == AccessKind::kLockWait;
}

struct Access {
  uint32_t address = 0;
  uint32_t bytes = 0;
  uint32_t locks = 0;  // The locks that are held: see LockSets.
  AccessKind kind = AccessKind::kTouch;
  uint16_t effects = 0;  // Flags such as CQ_READS, from the trap.
  // True for the load, store or free at which the step began. Only these are
  // the driver's own accesses, and are reported as races.
  bool is_own = false;
  bool is_shared = false;         // An acquisition as a reader.
  bool is_after_barrier = false;  // It follows a write barrier in its step.
  // True for a delayed store, or a load that is made in advance.
  bool is_moved = false;
  uint64_t before = 0;  // What a store of up to 8 bytes replaced.
  // The mask of `before`; for more bytes, whether any was unset.
  uint64_t unset_before = 0;

  bool Overlaps(uint64_t begin, uint64_t end) const {
    return address < end && begin < address + bytes;
  }
};

// Numbers sets of locks from 0, which is the empty one.
class LockSets {
 public:
  // With a gate, what it learns takes effect only with Adopt().
  explicit LockSets(LearningGate* gate = nullptr) : gate_(gate) {}

  uint32_t Add(const ThreadRecord::Locks& locks);
  // Returns the locks that both sets hold, at most one of them as a reader.
  absl::InlinedVector<uint32_t, 2> Excluding(uint32_t one,
                                             uint32_t other) const;

  // Call this before a store. A lock that is overwritten while it is held may
  // then have two holders, so Excluding() no longer counts it.
  void NoteStore(MemoryRegion region, Memory& memory);

  int lesson_count() const { return lesson_count_; }
  void Adopt();

  // Set when NoteStore() has looked at other threads' stacks.
  bool has_sought_holder = false;

 private:
  struct Lock {
    bool is_adopted = false;  // It was known before this search.
    bool is_overwritten = false;
    bool excludes = true;
  };

  LearningGate* gate_;
  std::map<uint32_t, Lock> locks_;  // By address.
  absl::flat_hash_map<ThreadRecord::Locks, uint32_t> numbers_ = {{{}, 0}};
  std::vector<ThreadRecord::Locks> sets_ = std::vector<ThreadRecord::Locks>(1);
  int lesson_count_ = 0;
};

class AccessLog {
 public:
  AccessLog(Memory& memory, LockSets& lock_sets)
      : memory_(memory), lock_sets_(lock_sets) {}

  // Call this before a step, or before asking if the thread can take one.
  void Begin(int thread);
  // Call these before the access is made.
  void Add(uint64_t address, uint64_t bytes, int effects);
  void Add(MemoryRegion region, AccessKind kind);
  // The latest store has been delayed.
  void TakeBackStore();
  void LocksChanged();
  uint32_t locks() const { return locks_; }
  // Settles which stores changed anything, and logs the change in stack depth.
  void End();

  std::vector<Access> accesses;
  // Whether any step has made an access whose extent is not known.
  bool is_incomplete = false;
  bool is_after_barrier = false;  // For the accesses that follow in this step.

 private:
  Memory& memory_;
  LockSets& lock_sets_;
  int thread_ = 0;
  uint32_t locks_ = 0;
  MemoryRegion own_;
  uint64_t live_from_ = 0;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_ACCESS_LOG_H_
