// Keeps each distinct string of bytes once, under a number, for all processes
// of a search. Which number a string gets depends on their timing.

#ifndef CQCHECK_KERNEL_SEARCH_STRING_TABLE_H_
#define CQCHECK_KERNEL_SEARCH_STRING_TABLE_H_

#include <atomic>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/wire.h"
#include "kernel/search/shared_memory.h"

namespace cq::kernel {

// Numbers count from 0, which is the empty string. Strings never move, and each
// is aligned to 4 bytes.
class StringTable {
 public:
  // `arena` must outlive it.
  explicit StringTable(SharedArena& arena)
      : arena_(&arena),
        index_(arena, arena),
        starts_(arena),
        size_(&arena.New<std::atomic<uint32_t>>()) {
    Add("");
  }

  uint32_t Add(std::string_view text);
  std::string_view operator[](uint32_t number) const {
    const uint32_t* const start = starts_[number];
    return {reinterpret_cast<const char*>(start + 1), *start};
  }
  template <typename T>
  std::span<const T> Items(uint32_t number) const {
    const uint32_t* const start = starts_[number];
    return {reinterpret_cast<const T*>(start + 1), *start / sizeof(T)};
  }

  size_t size() const { return *size_; }

 private:
  SharedArena* arena_;
  SharedIndex index_;
  SharedArray<const uint32_t*> starts_;  // Each string follows its length.
  std::atomic<uint32_t>* size_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_STRING_TABLE_H_
