// Holds the old values that a thread's loads may still return: the bytes as
// they were at its last read barrier. The thread's own later access to a byte
// drops it, so that the thread never sees that byte go back in time.
//
// The window also marks as fresh what the thread has read anew since that
// barrier, and what it has computed from that. A load whose address comes from
// something fresh cannot be old, which preserves address dependencies.

#ifndef CQCHECK_KERNEL_RUN_LOAD_WINDOW_H_
#define CQCHECK_KERNEL_RUN_LOAD_WINDOW_H_

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernel/dependencies.h"
#include "kernel/run/memory.h"

namespace cq::kernel {

class LoadWindow {
 public:
  void Clear();
  bool has_bytes() const;

  // Copies from memory the bytes of the region that the window lacks. Returns
  // whether there were any.
  bool Remember(MemoryRegion region);
  void Forget(MemoryRegion region);
  // Forgets all bytes outside `regions`. Returns whether there were others.
  bool KeepOnly(std::span<const MemoryRegion> regions);

  // Whether memory now differs from the window's bytes.
  bool Differs(MemoryRegion region) const;
  // Puts those bytes over a copy of the region, and over a copy of its masks.
  void Overlay(MemoryRegion region, char* bytes, char* masks) const;

  void MarkFresh(MemoryRegion region);
  bool IsFresh(MemoryRegion region) const;
  void MarkFresh(uint32_t node);
  bool DependsOnFresh(uint32_t node, const Dependencies& dependencies) const;

  // Equal exactly when two windows are. It is empty for a clear one.
  std::string Save() const;
  void Load(std::string_view saved);

  // The thread has done something that an old load would visibly come before.
  bool has_raced = false;

 private:
  // The last four members have one bit for each bit of the word in memory.
  struct Word {
    uint64_t address = 0;
    uint64_t known = 0;
    uint64_t value = 0;
    uint64_t unset = 0;
    uint64_t fresh = 0;
  };

  Word& Add(uint64_t address);
  void DropEmptyWords();

  std::vector<Word> words_;            // By address.
  std::vector<uint32_t> fresh_nodes_;  // Sorted.
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_LOAD_WINDOW_H_
