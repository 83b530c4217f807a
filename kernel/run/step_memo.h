// Remembers what threads did, so that most steps need not be run.
//
// A thread's step depends only on shared memory and on the stacks that it has a
// pointer to. Many states agree on those, and differ in where the other threads
// are. Entries are compared in full, and a new one replaces an old one.

#ifndef CQCHECK_KERNEL_RUN_STEP_MEMO_H_
#define CQCHECK_KERNEL_RUN_STEP_MEMO_H_

#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "kernel/run/key_codec.h"

namespace cq::kernel {

class StepMemo {
 public:
  struct Slot {
    // A header, the masked key of the parent, and that of the target.
    uint64_t* entry = nullptr;
    const uint64_t* mask = nullptr;
    uint32_t tag = 0;  // The thread, and those in its reach.

    bool is_enabled() const { return (entry[0] & kEnabled) != 0; }
    uint16_t holders() const { return entry[0] >> kHoldersShift; }
  };

  StepMemo(const KeyCodec& codec, int threads)
      : codec_(codec),
        words_((codec.key_bits() + 63) / 64),
        entries_((2 * words_ + 1) << kIndexBits) {
    for (uint32_t set = 0; set < 1U << threads; ++set) {
      const std::vector<uint64_t> mask = codec.MaskOf(set);
      masks_.insert(masks_.end(), mask.begin(), mask.end());
    }
  }

  uint64_t bytes() const { return entries_.size() * sizeof(uint64_t); }

  // Where the thread's step would be. Asking well ahead gives it time to
  // arrive.
  Slot Locate(const uint64_t* parent, int thread) {
    const uint32_t reach = codec_.Reach(parent, thread);
    Slot slot{.mask = &masks_[reach * words_], .tag = reach << 8 | thread};
    uint64_t hash = slot.tag;
    for (size_t i = 0; i < words_; ++i) {
      hash =
          (hash ^ hash >> 29 ^ (parent[i] & slot.mask[i])) * 0x9e3779b97f4a7c15;
    }
    slot.entry = &entries_[(hash >> (64 - kIndexBits)) * (2 * words_ + 1)];
    __builtin_prefetch(slot.entry);
    __builtin_prefetch(slot.entry + 2 * words_);
    return slot;
  }

  bool Knows(const Slot& slot, const uint64_t* parent) const {
    uint64_t difference = static_cast<uint32_t>(slot.entry[0]) ^ slot.tag;
    for (size_t i = 0; i < words_; ++i) {
      difference |= slot.entry[1 + i] ^ (parent[i] & slot.mask[i]);
    }
    return difference == 0;
  }

  void AppendTarget(const Slot& slot, const uint64_t* parent,
                    std::vector<uint64_t>& keys) const {
    for (size_t i = 0; i < words_; ++i) {
      keys.push_back((parent[i] & ~slot.mask[i]) | slot.entry[1 + words_ + i]);
    }
  }

  void KeepBlocked(const Slot& slot, const uint64_t* parent,
                   uint16_t holders) const {
    Keep(slot, parent, uint64_t{holders} << kHoldersShift);
  }

  void KeepStep(const Slot& slot, const uint64_t* parent,
                const uint64_t* target) const {
    Keep(slot, parent, kEnabled);
    for (size_t i = 0; i < words_; ++i) {
      if (((target[i] ^ parent[i]) & ~slot.mask[i]) != 0) {
        throw std::logic_error(
            "a thread writes to another's stack through a disguised pointer; "
            "use --no-reduce");
      }
      slot.entry[1 + words_ + i] = target[i] & slot.mask[i];
    }
  }

 private:
  static constexpr int kIndexBits = 18;
  static constexpr uint64_t kEnabled = uint64_t{1} << 32;
  static constexpr int kHoldersShift = 48;

  void Keep(const Slot& slot, const uint64_t* parent, uint64_t flags) const {
    slot.entry[0] = slot.tag | flags;
    for (size_t i = 0; i < words_; ++i) {
      slot.entry[1 + i] = parent[i] & slot.mask[i];
    }
  }

  const KeyCodec& codec_;
  const size_t words_;
  std::vector<uint64_t> masks_;  // For each set of threads.
  std::vector<uint64_t> entries_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_STEP_MEMO_H_
