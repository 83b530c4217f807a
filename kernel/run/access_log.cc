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
  const auto [entry, added] = numbers_.try_emplace(locks, sets_.size());
  if (added) {
    sets_.push_back(locks);
    for (const uint32_t lock : locks) {
      addresses_.insert(lock & ~1U);
    }
  }
  return entry->second;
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
          !overwritten_.contains(mine & ~1U)) {
        common.push_back(mine & ~1U);
      }
    }
  }
  return common;
}

void LockSets::NoteStore(Region region) {
  for (auto lock = addresses_.upper_bound(region.begin - sizeof(uint32_t));
       lock != addresses_.end() && *lock < region.end; ++lock) {
    if (*At<uint32_t>(*lock) != 0) {
      overwritten_.insert(*lock);
    }
  }
}

void AccessLog::Begin(int thread) {
  accesses.clear();
  thread_ = thread;
  is_after_barrier = false;
  LocksChanged();
  const Frame& frame = *memory_.frame(thread);
  own_ = IsAccess(frame) ? Region{frame.a, frame.a + frame.b} : Region();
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

void AccessLog::Add(Region region, AccessKind kind) {
  if (region.begin < region.end) {
    if (kind == AccessKind::kWrite) {
      lock_sets_.NoteStore(region);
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
