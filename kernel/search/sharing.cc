#include "kernel/search/sharing.h"

#include <algorithm>
#include <utility>

namespace cq::kernel {

void Sharing::Compare(Accessor& accessor, const Accessor& other) {
  const FootprintEntry& mine = accessor.access;
  const FootprintEntry& theirs = other.access;
  // A release or a put can always come sooner. Taking a lock cannot, and nor
  // can a get, which may be just too late.
  const bool competes =
      (IsLockOperation(mine.kind) && mine.kind != AccessKind::kRelease &&
       IsLockOperation(theirs.kind)) ||
      (mine.kind == AccessKind::kGet && theirs.kind == AccessKind::kPut);
  const bool is_only_freed =
      !accessor.counts_frees && theirs.kind == AccessKind::kLifetime;
  if (accessor.is_shared || other.watch >= 0 || is_only_freed ||
      mine.thread == theirs.thread || mine.address >= theirs.end() ||
      theirs.address >= mine.end() ||
      !(competes || Conflict(mine.kind, theirs.kind)) ||
      !lock_sets_.Excluding(mine.locks, theirs.locks).empty()) {
    return;
  }
  accessor.is_shared = true;
  if (accessor.watch >= 0) {
    watches_[accessor.watch]();
  }
  for (const uint32_t point : std::exchange(accessor.points, {})) {
    points_.Raise(point, ConflictLevel::kShared);
  }
}

void Sharing::Index(uint32_t number) {
  Accessor& accessor = accessors_[number];
  for (uint32_t chunk = accessor.access.address / Memory::kChunkBytes;
       chunk * Memory::kChunkBytes < accessor.access.end(); ++chunk) {
    std::vector<uint32_t>& neighbours = by_chunk_[chunk];
    for (const uint32_t other : neighbours) {
      Compare(accessor, accessors_[other]);
      Compare(accessors_[other], accessor);
    }
    neighbours.push_back(number);
  }
}

void Sharing::Add(Footprint footprint) {
  for (const FootprintEntry& access : footprint) {
    const std::tuple<uint64_t, uint64_t> key(
        uint64_t{access.address} << 32 | access.bytes,
        uint64_t{access.locks} << 32 | access.is_shared << 16 |
            access.thread << 8 | static_cast<int>(access.kind));
    auto entry = numbers_.find(key);
    if (entry == numbers_.end()) {
      gate_.NoteChange();
      entry = numbers_.emplace(key, accessors_.size()).first;
      accessors_.push_back({access});
      Index(entry->second);
      lock_queues_.Add(access);
    }
    Accessor& accessor = accessors_[entry->second];
    if (accessor.is_shared) {
      points_.Raise(access.point, ConflictLevel::kShared);
    } else if (std::ranges::count(accessor.points, access.point) == 0) {
      gate_.NoteChange();
      accessor.points.push_back(access.point);
    }
  }
}

void Sharing::Watch(const FootprintEntry& access, bool counts_frees,
                    std::function<void()> on_shared) {
  accessors_.push_back({.access = access,
                        .watch = static_cast<int>(watches_.size()),
                        .counts_frees = counts_frees});
  watches_.push_back(std::move(on_shared));
  Index(accessors_.size() - 1);
}

void Sharing::Forget() {
  watches_.clear();
  accessors_.clear();
  numbers_.clear();
  by_chunk_.clear();
}

}  // namespace cq::kernel
