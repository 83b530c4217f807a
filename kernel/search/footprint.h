// The accesses of one transaction, in the form in which they are compared.

#ifndef CQCHECK_KERNEL_SEARCH_FOOTPRINT_H_
#define CQCHECK_KERNEL_SEARCH_FOOTPRINT_H_

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "kernel/run/access_log.h"

namespace cq::kernel {

// Equal entries have equal bytes.
struct FootprintEntry {
  uint32_t address = 0;
  uint32_t bytes = 0;
  uint32_t point = 0;
  uint32_t locks = 0;
  uint16_t releases_before : 14 = 0;  // Of locks, in this transaction.
  bool is_after_barrier : 1 = false;
  bool is_moved : 1 = false;
  uint8_t thread = 0;
  AccessKind kind : 4 = AccessKind::kTouch;
  bool is_early : 1 = false;  // It comes before the racing step.
  bool is_own : 1 = false;
  bool keeps_lock : 1 = false;  // An acquisition that outlasts the transaction.
  bool is_shared : 1 = false;   // An acquisition as a reader.

  uint32_t end() const { return address + bytes; }
};

// In the order of their addresses.
using Footprint = std::span<const FootprintEntry>;

// Sorts the entries and drops repeats, which makes them a Footprint.
inline void SortEntries(std::vector<FootprintEntry>& entries) {
  const auto compare = [](const FootprintEntry& one,
                          const FootprintEntry& other) {
    return std::memcmp(&one, &other, sizeof(one));
  };
  std::ranges::sort(entries, [&](const auto& one, const auto& other) {
    return one.address != other.address ? one.address < other.address
                                        : compare(one, other) < 0;
  });
  const auto repeats =
      std::ranges::unique(entries, [&](const auto& one, const auto& other) {
        return compare(one, other) == 0;
      });
  entries.erase(repeats.begin(), repeats.end());
}

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_FOOTPRINT_H_
