#include "kernel/search/string_table.h"

#include <xxhash.h>

namespace cq::kernel {

uint32_t StringTable::Add(std::string_view text) {
  return index_.FindOrAdd(
      XXH3_64bits(text.data(), text.size()),
      [&](uint32_t number) { return (*this)[number] == text; },
      [&] {
        auto* const start = reinterpret_cast<uint32_t*>(
            arena_->Allocate(sizeof(uint32_t) + text.size()));
        *start = text.size();
        text.copy(reinterpret_cast<char*>(start + 1), text.size());
        const uint32_t number = size_->fetch_add(1, std::memory_order_relaxed);
        starts_[number] = start;
        return number;
      });
}

}  // namespace cq::kernel
