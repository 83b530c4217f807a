// What a thread's loads may still return: the bytes as they were at its last
// read barrier, or at its own last access to them if that is later.
//
// It also has what the thread has learnt since that barrier, which is called
// fresh. A load whose address comes from something fresh cannot be old.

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

  // Takes from memory those bytes of the region that it lacks. Returns whether
  // there were any.
  bool Remember(Region region);
  void Forget(Region region);
  // Forgets all but the bytes of these. Returns whether there were others.
  bool KeepOnly(std::span<const Region> regions);

  // Whether memory has changed from the bytes that it has.
  bool Differs(Region region) const;
  // Puts those bytes over a copy of the region, and over a copy of its masks.
  void Overlay(Region region, char* bytes, char* masks) const;

  void MarkFresh(Region region);
  bool IsFresh(Region region) const;
  void MarkFresh(uint32_t node);
  bool DependsOnFresh(uint32_t node, const Dependencies& dependencies) const;

  // Equal exactly when two windows are. It is empty for a clear one.
  std::string Save() const;
  void Load(std::string_view saved);

  // The thread has done something that an old load would visibly come before.
  bool has_raced = false;

 private:
  // The last four have a bit for each of memory's.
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
