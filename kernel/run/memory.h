// Kernel code's memory. Its addresses are fixed, so a process has only one.
//
// A state is the threads' stacks and one stretch of bytes, which grows at both
// ends as objects are allocated:
//
//   ... marks of the heap | the checker's record | variables | heap ...
//
// Freed memory is never used again, so every use after free is seen.

#ifndef CQCHECK_KERNEL_RUN_MEMORY_H_
#define CQCHECK_KERNEL_RUN_MEMORY_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "kernel/guest/traps.h"
#include "kernel/image.h"
#include "kernel/run/cpu.h"
#include "kernel/run/requests.h"

namespace cq::kernel {

class Memory {
 public:
  // The stretch begins and ends on a multiple of this.
  static constexpr uint64_t kChunkBytes = 256;
  static constexpr uint64_t kMaxHeapBytes = (CQ_DATA_END - CQ_DATA) / 2;
  static constexpr uint64_t kLowest = CQ_DATA - (256 << 10);
  // Beside the threads': one for the set-up, and one for asking questions.
  static constexpr int kStacks = CQ_MAX_THREADS + 2;

  // Makes `image` the one that is loaded. If it was not, the state is garbage.
  absl::Status Install(const std::shared_ptr<const Image>& image);
  // The state in which nothing has run.
  void Clear();

  uint64_t begin() const {
    return (kRecord - record().heap_bytes / kGranule) / kChunkBytes *
           kChunkBytes;
  }
  uint64_t end() const {
    return (heap_ + record().heap_bytes + kChunkBytes - 1) / kChunkBytes *
           kChunkBytes;
  }
  static FlatLedger& ledger() { return record().ledger; }

  static uint64_t StackTop(int thread) {
    return CQ_STACKS + (thread + 1) * kStackStride - thread * kStackStagger;
  }
  // Null once the thread has ended.
  Frame*& frame(int thread) { return frames_[thread]; }
  std::string_view Stack(int thread) const {
    const char* sp = reinterpret_cast<const char*>(frames_[thread]);
    return {sp, sp == nullptr ? 0 : StackTop(thread) - AddressOf(sp)};
  }
  void SetStack(int thread, std::string_view bytes);
  // The set of threads into whose stacks `bytes` may hold a pointer, at any
  // offset and in either byte order.
  static uint16_t StacksPointedTo(std::string_view bytes);
  // Whether a frame pointer may be followed.
  static bool IsOnStack(uint64_t address);

  // Equal exactly when two states are.
  void Save(std::string& state) const;
  void Load(std::string_view state);

  uint64_t Allocate(uint64_t bytes);
  // These say what is wrong, as a clause, or return null.
  const char* Free(uint64_t address);
  const char* Misuse(uint64_t address, uint64_t bytes, bool writes) const;

 private:
  struct Record {
    uint32_t heap_bytes;
    uint32_t last_gap;  // The unmarked bytes with which the heap ends.
    FlatLedger ledger;
  };

  static constexpr uint64_t kRecord = CQ_DATA - sizeof(Record);
  // Each has a mark: how many of its bytes are allocated, or kFreed.
  static constexpr uint64_t kGranule = 16;
  static constexpr uint8_t kFreed = 0xff;
  static constexpr uint64_t kStackBytes = 64 << 10;
  static constexpr uint64_t kStackStride = 2 * kStackBytes;
  // Keeps the stacks' tops in different sets of the processor's cache.
  static constexpr uint64_t kStackStagger = 832;

  static Record& record() { return *At<Record>(kRecord); }
  uint8_t& Mark(uint64_t address) const {
    return *At<uint8_t>(kRecord - 1 - (address - heap_) / kGranule);
  }
  bool IsInHeap(uint64_t address) const {
    return address - heap_ < record().heap_bytes;
  }
  const char* MisuseOfHeap(uint64_t address, uint64_t last) const;

  bool reserved_ = false;
  std::shared_ptr<const Image> image_;
  uint64_t heap_ = 0;
  std::array<Frame*, kStacks> frames_ = {};
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_MEMORY_H_
