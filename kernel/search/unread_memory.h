// Keeps out of the state what no run reads, such as statistics. Stores to it
// are undone, which cannot change a run that never reads it. If a run then does
// read it, the search starts again. Memory that is ever unset counts as read.

#ifndef CQCHECK_KERNEL_SEARCH_UNREAD_MEMORY_H_
#define CQCHECK_KERNEL_SEARCH_UNREAD_MEMORY_H_

#include <array>
#include <cstdint>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "kernel/run/access_log.h"

namespace cq::kernel {

class UnreadMemory {
 public:
  explicit UnreadMemory(LearningGate& gate) : gate_(gate) {}

  // Undoes a finished step's stores to unread memory, and turns them into
  // AccessKind::kTouch. False if the step read a value that had been dropped.
  bool Filter(std::span<Access> accesses);

  // Until now only counters were dropped. Drops also what has been stored to
  // and never read, and returns whether there is any.
  bool DropUnread();

  int lesson_count() const { return lesson_count_; }
  void Adopt();

 private:
  enum class ByteState : uint8_t {
    kUnknown,
    kWritten,
    kToBeDropped,  // It is kept in this search, as an earlier store was.
    kToBeKept,     // Such a byte that has then been read.
    kRead,
    kDropped,
    kMissed,  // It is dropped in this search, though it has been read.
  };
  using Chunk = std::array<ByteState, Memory::kChunkBytes>;

  template <typename Visit>
  void ForEachByte(const Access& access, Visit visit);

  // Returns kWritten, kToBeDropped or kDropped.
  ByteState NoteStore(const Access& access);
  void Change(ByteState& state, ByteState next);

  LearningGate& gate_;
  absl::flat_hash_map<uint32_t, Chunk> chunks_;
  int lesson_count_ = 0;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_UNREAD_MEMORY_H_
