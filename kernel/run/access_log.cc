#include "kernel/run/access_log.h"

#include <algorithm>
#include <cstring>

namespace cq::kernel {
namespace {

AccessKind Plain(AccessKind kind) {
  switch (kind) {
    case AccessKind::kGet:
    case AccessKind::kPut:
      return AccessKind::kWrite;
    case AccessKind::kSign:
      return AccessKind::kRead;
    default:
      return kind;
  }
}

bool IsHeld(uint32_t lock, Memory& memory) {
  for (int thread = 0; thread < CQ_MAX_THREADS; ++thread) {
    if (memory.frame(thread) != nullptr &&
        std::ranges::any_of(Memory::record(thread).locks, [&](uint32_t held) {
          return (held & ~1U) == lock;
        })) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool Conflict(AccessKind one, AccessKind other) {
  if (Plain(one) != one && Plain(other) != other) {
    return false;
  }
  const auto either = [&](AccessKind kind) {
    return Plain(one) == kind || Plain(other) == kind;
  };
  if (either(AccessKind::kNone)) {
    return false;
  }
  if (either(AccessKind::kLifetime)) {
    return true;
  }
  if (either(AccessKind::kTouch)) {
    return false;
  }
  return either(AccessKind::kWrite) ||
         (either(AccessKind::kRead) &&
          (either(AccessKind::kAcquire) || either(AccessKind::kRelease)));
}

uint32_t LockSets::Add(const ThreadRecord::Locks& locks) {
  if (const auto known = numbers_.find(locks); known != numbers_.end()) {
    return known->second;
  }
  if (gate_ != nullptr) {
    gate_->NoteChange();
  }
  sets_.push_back(locks);
  for (const uint32_t lock : locks) {
    if (lock != 0) {
      locks_.try_emplace(lock & ~1U, Lock{.is_adopted = gate_ == nullptr});
    }
  }
  return numbers_[locks] = sets_.size() - 1;
}

absl::InlinedVector<uint32_t, 2> LockSets::Excluding(uint32_t one,
                                                     uint32_t other) const {
  absl::InlinedVector<uint32_t, 2> common;
  for (const uint32_t mine : sets_[one]) {
    if (mine == 0) {
      break;
    }
    for (const uint32_t theirs : sets_[other]) {
      if ((mine | 1) == (theirs | 1) && (mine & theirs & 1) == 0 &&
          locks_.at(mine & ~1U).excludes) {
        common.push_back(mine & ~1U);
      }
    }
  }
  return common;
}

void LockSets::NoteStore(MemoryRegion region, Memory& memory) {
  for (auto entry = locks_.upper_bound(region.begin - sizeof(uint32_t));
       entry != locks_.end() && entry->first < region.end; ++entry) {
    auto& [address, lock] = *entry;
    if (lock.is_overwritten || *At<uint32_t>(address) == 0) {
      continue;
    }
    // Whether a newer lock is known yet depends on the order of the states. One
    // that is held is always known.
    if (!lock.is_adopted && !IsHeld(address, memory)) {
      has_sought_holder = true;
      continue;
    }
    if (gate_ != nullptr) {
      gate_->NoteChange();
    }
    lock.is_overwritten = true;
    lock.excludes = gate_ != nullptr;
    ++lesson_count_;
  }
}

void LockSets::Adopt() {
  for (auto& [address, lock] : locks_) {
    lock.is_adopted = true;
    lock.excludes = !lock.is_overwritten;
  }
  lesson_count_ = 0;
}

void AccessLog::Begin(int thread) {
  accesses.clear();
  thread_ = thread;
  is_after_barrier = false;
  LocksChanged();
  const Frame& frame = *memory_.frame(thread);
  own_ = IsAccess(frame) ? MemoryRegion{frame.a, frame.a + frame.b}
                         : MemoryRegion();
  live_from_ = memory_.LiveFrom(thread);
}

void AccessLog::LocksChanged() {
  const ThreadRecord::Locks& locks = Memory::record(thread_).locks;
  locks_ = locks[0] == 0 ? 0 : lock_sets_.Add(locks);
}

void AccessLog::Add(uint64_t address, uint64_t bytes, int effects) {
  is_incomplete |= (effects & CQ_ANYTHING) != 0;
  if (bytes == 0 || !memory_.IsWritable(address, bytes)) {
    return;
  }
  Add({address, address + bytes},
      (effects & (CQ_IN_LOCK | CQ_PRIVATE)) != 0 ? AccessKind::kNone
      : (effects & CQ_FREES) != 0                ? AccessKind::kLifetime
      : (effects & CQ_WRITES) != 0               ? AccessKind::kWrite
      : (effects & CQ_READS) != 0                ? AccessKind::kRead
                                                 : AccessKind::kTouch);
  Access& access = accesses.back();
  access.effects = effects;
  access.is_own = access.Overlaps(own_.begin, own_.end);
  if (access.kind == AccessKind::kWrite && bytes <= sizeof(access.before)) {
    std::memcpy(&access.before, At(address), bytes);
    access.unset_before = UnsetMemory::Get(address, bytes);
  } else if (access.kind == AccessKind::kWrite) {
    access.unset_before = UnsetMemory::Any(address, bytes) ? 1 : 0;
  }
}

void AccessLog::Add(MemoryRegion region, AccessKind kind) {
  if (region.begin < region.end) {
    if (kind == AccessKind::kWrite) {
      lock_sets_.NoteStore(region, memory_);
    }
    accesses.push_back(
        {.address = static_cast<uint32_t>(region.begin),
         .bytes = static_cast<uint32_t>(region.end - region.begin),
         .locks = locks_,
         .kind = kind,
         .is_after_barrier = is_after_barrier});
  }
}

// Which bits an atomic changes depends on what they were.
void AccessLog::TakeBackStore() {
  const auto store = std::find_if(
      accesses.rbegin(), accesses.rend(),
      [](const Access& access) { return access.kind == AccessKind::kWrite; });
  if (store != accesses.rend() && (store->effects & CQ_READS) == 0) {
    store->kind = AccessKind::kTouch;
  }
}

void AccessLog::End() {
  for (Access& access : accesses) {
    if (access.kind == AccessKind::kWrite && access.effects != 0 &&
        access.bytes <= sizeof(access.before) &&
        std::memcmp(&access.before, At(access.address), access.bytes) == 0 &&
        access.unset_before == UnsetMemory::Get(access.address, access.bytes)) {
      access.kind = AccessKind::kRead;
    }
  }
  const auto [low, high] = std::minmax({live_from_, memory_.LiveFrom(thread_)});
  // Another thread needs no lock to find that a frame has gone.
  locks_ = 0;
  Add({low, high}, AccessKind::kLifetime);
}

}  // namespace cq::kernel
