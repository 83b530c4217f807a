// Tracks which bits of kernel code's memory are uninitialised. As in KMSAN,
// only a use of such a bit is a fault. KMSAN's own pass is not used, because it
// would not load a mask in the same step as its value.
//
// Each byte has a mask, CQ_UNSET_OFFSET above it, which is part of the state. A
// mask changes only with a store to its byte, or with the end of that byte's
// life, so masks add no conflicts.

#ifndef CQCHECK_KERNEL_RUN_UNSET_MEMORY_H_
#define CQCHECK_KERNEL_RUN_UNSET_MEMORY_H_

#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "kernel/guest/traps.h"
#include "kernel/run/cpu.h"

namespace cq::kernel {

// Bytes that no state can hold are always set.
class UnsetMemory {
 public:
  static constexpr uint64_t kBlockBytes = 256;

  // These are for up to 8 bytes.
  static uint64_t Get(uint64_t address, uint64_t bytes) {
    uint64_t mask = 0;
    if (HasMasks(address, sizeof(mask)) && bytes != 0) {
      std::memcpy(&mask, MaskOf(address), sizeof(mask));
      mask &= UINT64_MAX >> 8 * (sizeof(mask) - bytes);
    }
    return mask;
  }
  void Put(uint64_t address, uint64_t bytes, uint64_t mask);

  static bool Any(uint64_t address, uint64_t bytes);
  void Fill(uint64_t address, uint64_t bytes, uint8_t mask);
  void Copy(uint64_t to, uint64_t from, uint64_t bytes);

  // The addresses, in order, of the blocks of masks that have ever been other
  // than 0. Few are, so only these need to be saved and compared.
  std::span<const uint32_t> blocks() const { return blocks_; }
  // Call this before a mask of these bytes becomes other than 0.
  void AddBlocks(uint64_t address, uint64_t bytes);

 private:
  static bool HasMasks(uint64_t address, uint64_t bytes) {
    return address >= CQ_DATA && address < CQ_HEAPS_END &&
           bytes <= CQ_HEAPS_END - address;
  }
  static char* MaskOf(uint64_t address) {
    return At(address + CQ_UNSET_OFFSET);
  }

  std::vector<uint32_t> blocks_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_UNSET_MEMORY_H_
