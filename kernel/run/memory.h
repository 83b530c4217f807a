// Kernel code's memory. Its addresses are fixed, so a process has only one.
//
// A state is the variables, and for each thread a stack and a heap. With a heap
// of its own, what a thread allocates does not depend on what the others do. A
// heap grows at both ends:
//
//   ... marks | header | objects ...
//
// Freed memory is never used again, so every use after free is seen. The price
// is that states which differ only in what they have freed stay apart.

#ifndef CQCHECK_KERNEL_RUN_MEMORY_H_
#define CQCHECK_KERNEL_RUN_MEMORY_H_

#include <array>
#include <compare>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "kernel/guest/traps.h"
#include "kernel/image.h"
#include "kernel/run/cpu.h"
#include "kernel/run/requests.h"
#include "kernel/run/unset_memory.h"

namespace cq::kernel {

// A store that only its own thread can see so far.
struct DelayedStore {
  uint32_t address;  // 0 if there is none.
  uint32_t pc;
  uint16_t bytes;
  uint16_t how;    // A CQ_WROTE_*.
  uint32_t age;    // In steps.
  uint64_t value;  // Or what it adds.
  // The bits that are unset; for CQ_WROTE_BITS, the bits that it changes.
  uint64_t mask;
};

// A load that has given an old value, which its thread may be given again.
struct OldLoad {
  uint32_t address;  // 0 if there is none.
  uint32_t bytes;
  uint64_t node;
  uint64_t value;
  uint64_t unset;
};

// What the checker knows of a thread. It lies at the top of its stack.
struct ThreadRecord {
  // The locks that it holds, oldest first and then zeros. An odd address is
  // that of a shared lock. Any beyond these are left out.
  using Locks = std::array<uint32_t, 8>;
  Locks locks;
  uint64_t work;  // The function of the work item that it is in, or 0.
  uint64_t cpu;   // As CQ_TRAP_RUNS_ON gave it.
  std::array<char, CQ_CONTEXT_BYTES> context;  // For the primitives.
  std::array<DelayedStore, 2> delayed;         // Oldest first.
  OldLoad old_load;
  uint32_t window;  // A search's number for the thread's LoadWindow.
  // The thread begins at an access, so its first barrier is a step of its own.
  uint32_t lacks_barrier;
};

struct MemoryRegion {
  uint64_t begin = 0;
  uint64_t end = 0;

  uint64_t size() const { return end - begin; }
  auto operator<=>(const MemoryRegion&) const = default;
};

class Memory {
 public:
  // Regions begin and end on a multiple of this.
  static constexpr uint64_t kChunkBytes = 64;
  static constexpr uint64_t kMaxHeapBytes = 2 << 20;
  static constexpr uint64_t kStackBytes = 64 << 10;
  static constexpr int kSetUpThread = CQ_MAX_THREADS;
  // One for each thread, one for the set-up, and one for waits' conditions.
  static constexpr int kStacks = CQ_MAX_THREADS + 2;
  static constexpr int kHeaps = CQ_MAX_THREADS + 1;
  // Each region has room for a copy of itself, this much higher.
  static constexpr uint64_t kShadowOffset = 0x08000000;

  static constexpr char kFreedClause[] = "freed memory is touched";
  static constexpr char kReturnedClause[] =
      "a variable is touched whose function has returned";

  using Regions = absl::InlinedVector<MemoryRegion, kHeaps + 1>;

  // Loads `image`. If another was loaded before, the state is garbage.
  absl::Status Install(const std::shared_ptr<const Image>& image);
  // The state in which nothing has run.
  void Clear();
  // Makes the copy equal to the state, and zero elsewhere.
  void CopyToShadow() const;

  // All of the state but the stacks and the masks of unset bits.
  Regions regions() const;
  UnsetMemory& unset() { return unset_; }
  static FlatLedger& ledger() { return *At<FlatLedger>(kLedger); }
  // The ledger lies just below the variables, with its entries.
  static MemoryRegion LedgerRegion() {
    return {LedgerStart(ledger().capacity), CQ_DATA};
  }
  static void MakeLedger(uint64_t requests);
  // Whether these bytes can be part of a state.
  bool IsWritable(uint64_t address, uint64_t bytes) const;

  static uint64_t StackTop(int thread) {
    return CQ_STACKS + (thread + 1) * kStackStride - thread * kStackStagger;
  }
  // The stack that `address` is on, or -1.
  static int StackAt(uint64_t address) {
    const uint64_t stack = (address - CQ_STACKS) / kStackStride;
    return stack < kStacks ? static_cast<int>(stack) : -1;
  }
  static ThreadRecord& record(int thread) {
    return At<ThreadRecord>(StackTop(thread))[-1];
  }
  // Null once the thread has ended.
  Frame*& frame(int thread) { return frames_[thread]; }
  std::string_view Stack(int thread) const {
    const char* sp = reinterpret_cast<const char*>(frames_[thread]);
    return {sp, sp == nullptr ? 0 : StackTop(thread) - AddressOf(sp)};
  }
  // The lowest address of the thread's live variables. The trap's frame lies
  // where those of the last callee were.
  uint64_t LiveFrom(int thread) const {
    return frames_[thread] != nullptr ? AddressOf(frames_[thread] + 1)
                                      : StackTop(thread);
  }
  // Whether `address` is on a stack, below all that is live there.
  bool HasReturned(uint64_t address) const {
    const int stack = StackAt(address);
    return stack >= 0 && address < LiveFrom(stack);
  }
  void SetStack(int thread, std::string_view bytes);
  // Whether a frame pointer may be followed.
  static bool IsOnStack(uint64_t address);

  // Equal exactly when two states are.
  void Save(std::string& state) const;
  void Load(std::string_view state);

  struct Allocation {
    uint64_t bytes = 0;
    uint64_t alignment = 0;  // Beyond what kmalloc() promises.
    uint8_t allocator = 0;   // A CQ_FROM_*.
    // If not 0, it is stored just before the object, which Watched() lists.
    uint64_t origin = 0;
  };
  static uint64_t Allocate(int heap, const Allocation& request);
  // The heap's live objects that have an origin.
  static std::vector<uint64_t> Watched(int heap);
  static uint64_t& OriginOf(uint64_t object) {
    return At<uint64_t>(object)[-1];
  }
  // All the marks of a heap.
  static MemoryRegion MarksOfHeap(int heap);
  static MemoryRegion HeaderOf(int heap);
  // The marks that say if these bytes are allocated. Empty outside the heaps.
  static MemoryRegion MarksOf(uint64_t address, uint64_t bytes);
  // The size, rounded up, of the live or freed object at `address`; or 0.
  static uint64_t ObjectBytes(uint64_t address);
  // Returns a CQ_FROM_* for a live object; or 0.
  static int AllocatorOf(uint64_t address);
  // The same for any address within one. A stack may come from either.
  static int AllocatorAround(uint64_t address);
  // These say what is wrong, as a clause, or return null.
  const char* Free(uint64_t address, uint64_t allocator);
  const char* Misuse(uint64_t address, uint64_t bytes, bool writes) const;

 private:
  static constexpr uint64_t kStackStride = 2 * kStackBytes;
  // Keeps the stacks' tops in different sets of the processor's cache.
  static constexpr uint64_t kStackStagger = 832;

  static constexpr uint64_t kLedger = CQ_DATA - sizeof(FlatLedger);

  static constexpr uint64_t LedgerStart(uint64_t requests) {
    return (kLedger - FlatLedger::EntryBytes(requests)) / kChunkBytes *
           kChunkBytes;
  }

  void Zero();

  bool reserved_ = false;
  std::shared_ptr<const Image> image_;
  std::array<Frame*, kStacks> frames_ = {};
  UnsetMemory unset_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_MEMORY_H_
