// Saves and restores a model's state without the empty slots of its long rings.
// At real sizes those are nearly all of it, and no step reads one before it has
// written it. Models do not use this file directly.

#ifndef CQCHECK_CORE_KIT_SAVED_STATE_H_
#define CQCHECK_CORE_KIT_SAVED_STATE_H_

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <span>
#include <string>

#include "core/kit/abi.h"

namespace cq::abi {

// Calls `visit(address, bytes)` for each stretch of `memory` that is in use, in
// order. A ring's size and head are visited before they are read.
template <typename Visit>
void ForEachStretchInUse(std::span<std::byte> memory,
                         std::span<const LongRing> rings, Visit visit) {
  std::byte* next = memory.data();
  for (const LongRing& ring : rings) {
    std::byte* const slots = next + (ring.slots - next);
    visit(next, static_cast<size_t>(slots - next));
    next = slots + ring.capacity * ring.slot_bytes;
    if (*ring.size == 0) {
      continue;
    }
    // A broken model may have written anything there.
    const size_t size = std::min<size_t>(*ring.size, ring.capacity);
    const size_t head = std::min<size_t>(*ring.head, ring.capacity);
    const size_t before_wrap = std::min(size, ring.capacity - head);
    visit(slots + head * ring.slot_bytes, before_wrap * ring.slot_bytes);
    visit(slots, (size - before_wrap) * ring.slot_bytes);
  }
  visit(next, static_cast<size_t>(memory.data() + memory.size() - next));
}

// `memory` is the state, or the whole object.
inline void SaveState(std::span<std::byte> memory,
                      std::span<const LongRing> rings, std::string& saved) {
  size_t total = 0;
  ForEachStretchInUse(memory, rings,
                      [&](std::byte*, size_t bytes) { total += bytes; });
  saved.resize(total);
  char* next = saved.data();
  ForEachStretchInUse(memory, rings, [&](std::byte* address, size_t bytes) {
    std::memcpy(next, address, bytes);
    next += bytes;
  });
}

inline void RestoreState(std::span<std::byte> memory,
                         std::span<const LongRing> rings,
                         const std::string& saved) {
  const char* next = saved.data();
  ForEachStretchInUse(memory, rings, [&](std::byte* address, size_t bytes) {
    std::memcpy(address, next, bytes);
    next += bytes;
  });
}

}  // namespace cq::abi

#endif  // CQCHECK_CORE_KIT_SAVED_STATE_H_
