// What the numbers in a key stand for.
//
// A state is a row of parts: each thread's stack, and each chunk of memory that
// any step has changed. A part's value is the number of its bytes in a table,
// with 0 for a chunk that is as it began. Chunks' values are numbered again in
// groups, and so is the list of groups. A key is the number of that list, and
// that of each stack.

#ifndef CQCHECK_KERNEL_SEARCH_KEY_TABLES_H_
#define CQCHECK_KERNEL_SEARCH_KEY_TABLES_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/run/memory.h"
#include "kernel/search/shared_memory.h"
#include "kernel/search/string_table.h"

namespace cq::kernel {

struct KeyTables {
  static constexpr int kListBytes = 4;
  static constexpr int kStackBytes = 3;

  // `arena` must outlive it.
  KeyTables(SharedArena& arena, int threads)
      : contents(arena), groups(arena), lists(arena) {
    for (int thread = 0; thread < threads; ++thread) {
      stacks.emplace_back(arena);
    }
  }

  int threads() const { return static_cast<int>(stacks.size()); }
  int key_bits() const { return 8 * (kListBytes + threads() * kStackBytes); }
  size_t key_words() const { return (key_bits() + 63) / 64; }

  static uint32_t ListIn(const uint64_t* key) {
    return static_cast<uint32_t>(key[0]);
  }
  static uint32_t StackIn(const uint64_t* key, int thread) {
    uint32_t number = 0;
    std::memcpy(&number, reinterpret_cast<const char*>(key) + OffsetOf(thread),
                kStackBytes);
    return number;
  }
  static void SetList(uint64_t* key, uint32_t list) {
    std::memcpy(key, &list, kListBytes);
  }
  static void SetStack(uint64_t* key, int thread, uint32_t number) {
    std::memcpy(reinterpret_cast<char*>(key) + OffsetOf(thread), &number,
                kStackBytes);
  }

  uint32_t AddStack(int thread, std::string_view bytes) {
    const uint32_t number = stacks[thread].Add(bytes);
    if (number >> 8 * kStackBytes != 0) {
      throw std::length_error(
          "a thread has over 16 million different stacks; lower the bounds");
    }
    return number;
  }

  // A stack has the number of its thread's LoadWindow. This replaces the
  // number, and returns the old one.
  static uint32_t ExchangeWindow(std::string& stack, uint32_t window) {
    uint32_t old = 0;
    if (!stack.empty()) {
      char* const place = &stack[stack.size() - sizeof(ThreadRecord) +
                                 offsetof(ThreadRecord, window)];
      std::memcpy(&old, place, sizeof(old));
      std::memcpy(place, &window, sizeof(window));
    }
    return old;
  }

  StringTable contents;
  StringTable groups;
  StringTable lists;
  std::vector<StringTable> stacks;

 private:
  static size_t OffsetOf(int thread) {
    return kListBytes + thread * kStackBytes;
  }
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_KEY_TABLES_H_
