// Packs a model's state into a key of exactly the bits that its fields need.
//
// A step changes little, so the packer works by difference. It keeps a copy of
// the parent state, finds the 64-bit words that the step changed, flips their
// bits in the parent's key, and puts the words back for the next step. The same
// pass sees any write that the key cannot hold: a value out of range, a slot
// beyond its container's length, or a member outside the state.

#ifndef CQCHECK_CORE_RUNTIME_PACKER_H_
#define CQCHECK_CORE_RUNTIME_PACKER_H_

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "core/runtime/field_list.h"

namespace cq {

class Packer {
 public:
  // `state` lies within `object`, and `layout` is its fields, by offset.
  Packer(std::span<std::byte> object, std::span<const std::byte> state,
         std::vector<FlatField> layout, bool portable);

  // At least 1.
  int key_bits() const { return key_bits_; }

  // Makes the object hold the state `key`, which becomes the parent.
  void Load(const uint64_t* key) { load_(*this, key); }

  // Flips in `key`, a copy of the parent's with one spare word after it, all
  // that has changed since Load(), and restores the parent. Returns whether
  // anything had changed. Throws if the key cannot hold a change.
  bool TakeChanges(uint64_t* key) { return take_changes_(*this, key); }

  // Restores the parent, whatever has been written.
  void DropChanges() {
    std::memcpy(object_, parent_.data(), parent_.size() * sizeof(uint64_t));
  }

 private:
  friend struct PackerKernels;

  // The plan for one 64-bit word of the object. Its other bits are padding.
  struct Word {
    uint64_t packed = 0;  // The bits that go into the key.
    uint64_t frozen = 0;  // The bits that must not change.
    // Adding `bias` carries into one of `carries` if a field is out of range.
    uint64_t bias = 0;
    uint64_t carries = 0;
    uint32_t key_word = 0;
    uint32_t key_shift = 0;
  };

  void Plan(const FlatField& field);
  [[noreturn]] void ThrowIllegal(size_t word, uint64_t value) const;

  std::byte* object_;
  std::vector<FlatField> layout_;
  std::vector<Word> words_;
  std::vector<uint32_t> packed_words_;
  std::vector<uint64_t> parent_;
  int key_bits_ = 0;
  void (*load_)(Packer&, const uint64_t*) = nullptr;
  bool (*take_changes_)(Packer&, uint64_t*) = nullptr;
};

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_PACKER_H_
