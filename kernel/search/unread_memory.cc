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

void UnreadMemory::Change(Fate& fate, Fate next) {
  if (next > fate) {
    gate_.NoteChange();
    fate = next;
    lesson_count_ +=
        next == Fate::kToBeDropped || next == Fate::kMissed ? 1 : 0;
  }
}

UnreadMemory::Fate UnreadMemory::NoteStore(const Access& access) {
  const bool updates = (access.effects & CQ_UPDATES) != 0;
  bool drops = access.bytes <= sizeof(access.before) &&
               (access.effects & CQ_IN_LOCK) == 0;
  bool was_kept = false;
  Fate least = Fate::kMissed;
  ForEachByte(access, [&](const Fate& fate) {
    was_kept |= fate >= Fate::kWritten && fate < Fate::kRead;
    drops &= fate >= Fate::kDropped || (updates && fate != Fate::kRead);
    least = std::min(least, fate);
  });
  const Fate next = !drops     ? Fate::kWritten
                    : was_kept ? Fate::kToBeDropped
                               : Fate::kDropped;
  if (least < next) {
    ForEachByte(access, [&](Fate& fate) { Change(fate, next); });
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
    const Fate store =
        (updates || !is_read) && !is_unset ? NoteStore(access) : Fate::kUnknown;
    if (store == Fate::kDropped) {
      access.kind = AccessKind::kTouch;
      drops_any = true;
    }
    // An update that is kept carries from each of its bytes into the others.
    if (is_read && store <= Fate::kWritten) {
      ForEachByte(access, [&](Fate& fate) {
        is_valid &= fate < Fate::kDropped;
        Change(fate, fate >= Fate::kDropped   ? Fate::kMissed
                     : fate <= Fate::kWritten ? Fate::kRead
                                              : Fate::kToBeKept);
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
      any |= std::ranges::count(chunk, Fate::kWritten) > 0;
      std::ranges::replace(chunk, Fate::kWritten, Fate::kDropped);
    }
  }
  return any;
}

void UnreadMemory::Adopt() {
  if (std::exchange(lesson_count_, 0) != 0) {
    for (auto& [index, chunk] : chunks_) {
      std::ranges::replace(chunk, Fate::kMissed, Fate::kRead);
      std::ranges::replace(chunk, Fate::kToBeKept, Fate::kRead);
      std::ranges::replace(chunk, Fate::kToBeDropped, Fate::kDropped);
    }
  }
}

}  // namespace cq::kernel
