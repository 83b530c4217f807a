// The accesses of one transaction, in the form in which they are compared.

#ifndef CQCHECK_KERNEL_SEARCH_FOOTPRINT_H_
#define CQCHECK_KERNEL_SEARCH_FOOTPRINT_H_

#include <cstdint>
#include <span>
#include <vector>

#include "kernel/run/access_log.h"

namespace cq::kernel {

// Equal ones have equal bytes.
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

// Makes a Footprint of them.
void SortEntries(std::vector<FootprintEntry>& entries);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_FOOTPRINT_H_
