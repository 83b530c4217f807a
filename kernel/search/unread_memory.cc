#include "kernel/search/unread_memory.h"

#include <algorithm>
#include <cstring>

namespace cq::kernel {

template <typename Visit>
void UnreadMemory::ForEachByte(const Access& access, Visit visit) {
  const uint32_t end = access.address + access.bytes;
  for (uint32_t address = access.address; address < end;) {
    Chunk& chunk = chunks_[address / Memory::kChunkBytes];
    do {
      visit(chunk[address % Memory::kChunkBytes]);
      ++address;
    } while (address < end && address % Memory::kChunkBytes != 0);
  }
}

void UnreadMemory::Change(ByteState& state, ByteState next) {
  if (next > state) {
    gate_.NoteChange();
    state = next;
    lesson_count_ +=
        next == ByteState::kToBeDropped || next == ByteState::kMissed ? 1 : 0;
  }
}

UnreadMemory::ByteState UnreadMemory::NoteStore(const Access& access) {
  const bool updates = (access.effects & CQ_UPDATES) != 0;
  bool drops = access.bytes <= sizeof(access.before) &&
               (access.effects & CQ_IN_LOCK) == 0;
  bool was_kept = false;
  ByteState least = ByteState::kMissed;
  ForEachByte(access, [&](const ByteState& state) {
    was_kept |= state >= ByteState::kWritten && state < ByteState::kRead;
    drops &=
        state >= ByteState::kDropped || (updates && state != ByteState::kRead);
    least = std::min(least, state);
  });
  const ByteState next = !drops     ? ByteState::kWritten
                         : was_kept ? ByteState::kToBeDropped
                                    : ByteState::kDropped;
  if (least < next) {
    ForEachByte(access, [&](ByteState& state) { Change(state, next); });
  }
  return next;
}

bool UnreadMemory::Filter(std::span<Access> accesses) {
  bool is_valid = true;
  bool drops_any = false;
  for (Access& access : accesses) {
    const int effects = access.effects;
    if ((effects & (CQ_READS | CQ_WRITES)) == 0 ||
        Memory::StackAt(access.address) >= 0) {
      continue;
    }
    // An atomic update of unset memory is a violation, so there all stores
    // count.
    const bool is_unset = access.unset_before != 0 ||
                          UnsetMemory::Any(access.address, access.bytes);
    const bool updates = (effects & CQ_UPDATES) != 0;
    const bool is_read = (effects & CQ_READS) != 0 || is_unset;
    const ByteState store = (updates || !is_read) && !is_unset
                                ? NoteStore(access)
                                : ByteState::kUnknown;
    if (store == ByteState::kDropped) {
      access.kind = AccessKind::kTouch;
      drops_any = true;
    }
    // An update that is kept carries from each of its bytes into the others.
    if (is_read && store <= ByteState::kWritten) {
      ForEachByte(access, [&](ByteState& state) {
        is_valid &= state < ByteState::kDropped;
        Change(state, state >= ByteState::kDropped   ? ByteState::kMissed
                      : state <= ByteState::kWritten ? ByteState::kRead
                                                     : ByteState::kToBeKept);
      });
    }
  }
  for (size_t i = drops_any ? accesses.size() : 0; i-- > 0;) {
    const Access& access = accesses[i];
    if (access.kind == AccessKind::kTouch &&
        (access.effects & CQ_WRITES) != 0) {
      std::memcpy(At(access.address), &access.before, access.bytes);
    }
  }
  return is_valid;
}

bool UnreadMemory::DropUnread() {
  // One address of a thread's heap holds different things in different runs.
  const uint64_t lasting = Memory::HeaderOf(CQ_MAX_THREADS).begin;
  bool any = false;
  for (auto& [index, chunk] : chunks_) {
    const uint64_t address = index * Memory::kChunkBytes;
    if (address < CQ_DATA_END || address > lasting) {
      any |= std::ranges::count(chunk, ByteState::kWritten) > 0;
      std::ranges::replace(chunk, ByteState::kWritten, ByteState::kDropped);
    }
  }
  return any;
}

void UnreadMemory::Adopt() {
  if (std::exchange(lesson_count_, 0) != 0) {
    for (auto& [index, chunk] : chunks_) {
      std::ranges::replace(chunk, ByteState::kMissed, ByteState::kRead);
      std::ranges::replace(chunk, ByteState::kToBeKept, ByteState::kRead);
      std::ranges::replace(chunk, ByteState::kToBeDropped, ByteState::kDropped);
    }
  }
}

}  // namespace cq::kernel
