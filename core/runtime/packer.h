// Packs a model's state into a key of exactly the bits that its fields need.
//
// The packer keeps a copy of the parent state. After a step it makes the key of
// what the object holds, and puts the parent back for the next step. The same
// pass sees any write that the key cannot hold: a value out of range, a slot
// beyond its container's length, or a member outside the state.
//
// A small object is packed whole, which takes no unpredictable branch. In a
// large one a step changes little, so the packer finds the 64-bit words that
// differ, and flips their bits in the parent's key.

#ifndef CQCHECK_CORE_RUNTIME_PACKER_H_
#define CQCHECK_CORE_RUNTIME_PACKER_H_

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "core/runtime/cpu.h"
#include "core/runtime/field_list.h"

namespace cq {

// The functions with a Cpu are for code that is inside Cpu::Run() already.
class Packer {
 public:
  // `object` is whole aligned blocks, `state` lies within it, and `layout` is
  // the state's fields.
  Packer(std::span<std::byte> object, std::span<const std::byte> state,
         std::vector<FlatField> layout, CpuKind cpu);
  Packer(const Packer&) = delete;
  Packer& operator=(const Packer&) = delete;

  // At least 1.
  int key_bits() const { return key_bits_; }
  CpuKind cpu() const { return cpu_; }

  // Makes the object hold the state `key`, which becomes the parent. The key
  // must stay where it is until the next Load().
  void Load(const uint64_t* key);
  template <typename Cpu>
  [[gnu::always_inline]] inline void Load(const uint64_t* key);

  // Writes the key of the object's state, and perhaps a spare word after it,
  // and restores the parent. Returns whether the state differs from the parent.
  // Throws if a key cannot hold what has been written.
  bool TakeKey(uint64_t* key);
  template <typename Cpu>
  [[gnu::always_inline]] bool TakeKey(uint64_t* key) {
    return small_ ? TakeWhole<Cpu>(key) : TakeChanges<Cpu>(key);
  }

  // Whether any byte, padding included, differs from the parent's.
  template <typename Cpu>
  [[gnu::always_inline]] inline bool Touched();

  // Restores the parent, whatever has been written.
  void DropChanges();

  // The rest is for an Avx512KeyBuilder, which loads and packs states in its
  // own way. A WordPlan has the masks below for one word of the object.
  struct WordPlan {
    uint64_t in_key;
    uint64_t frozen;
    uint64_t bias;
    uint64_t tops;
  };
  WordPlan PlanOf(size_t word) {
    return {packed_[word].mask, frozen_[word], bias_[word], tops_[word]};
  }
  std::span<std::byte> object() const {
    return {object_, blocks_ * abi::kBlockBytes};
  }
  std::byte* parent() { return reinterpret_cast<std::byte*>(parent_.data()); }
  void set_parent_key(const uint64_t* key) { parent_key_ = key; }
  // Throws an error that names the illegal write.
  [[noreturn, gnu::cold]] void ThrowIllegal() const;

 private:
  // A word for each word of the object, aligned as the object is.
  class Words {
   public:
    explicit Words(size_t blocks) : blocks_(blocks) {}
    uint64_t* data() { return reinterpret_cast<uint64_t*>(blocks_.data()); }
    uint64_t& operator[](size_t word) { return data()[word]; }

   private:
    struct alignas(abi::kBlockBytes) Block {
      std::array<uint64_t, kBlockWords> words;
    };
    std::vector<Block> blocks_;
  };

  // Some bits of one word of the object, and their place in the key.
  struct Piece {
    uint64_t mask = 0;
    uint32_t word = 0;
    uint32_t key_word = 0;
    uint32_t key_shift = 0;
  };

  static uint64_t ReadWord(const std::byte* object, size_t word) {
    uint64_t value = 0;
    std::memcpy(&value, object + word * 8, 8);
    return value;
  }

  template <typename Cpu>
  [[gnu::always_inline]] inline bool TakeWhole(uint64_t* key);
  template <typename Cpu>
  [[gnu::always_inline]] inline bool TakeChanges(uint64_t* key);
  // The set of changed words among the 64 from `first` on.
  template <typename Cpu>
  [[gnu::always_inline]] inline uint64_t DifferingFrom(size_t first);

  void Plan(const FlatField& field);
  void Place(Piece& packed);

  std::byte* object_;
  std::vector<FlatField> layout_;
  CpuKind cpu_;
  size_t blocks_;
  Words parent_;
  // The bits that must not change. One that is in no field either is padding.
  Words frozen_;
  // Adding `bias_` clears a field's bit in `tops_` if it is out of range.
  Words bias_;
  Words tops_;
  // For each word of the object. These may run over into the next key word.
  std::vector<Piece> packed_;
  // In the key's order, each within one key word; and where each word's end.
  std::vector<Piece> pieces_;
  std::vector<const Piece*> piece_ends_;
  int key_bits_ = 0;
  bool small_ = false;
  const uint64_t* parent_key_ = nullptr;
};

template <typename Cpu>
void Packer::Load(const uint64_t* key) {
  parent_key_ = key;
  std::byte* const object = object_;
  uint64_t* const parent = parent_.data();
  const Piece* piece = pieces_.data();
  for (const Piece* const end : piece_ends_) {
    const uint64_t bits = *key++;
    do {
      const size_t word = piece->word;
      const uint64_t value =
          (parent[word] & ~piece->mask) |
          Cpu::Scatter(bits >> piece->key_shift, piece->mask);
      parent[word] = value;
      std::memcpy(object + word * 8, &value, 8);
    } while (++piece != end);
  }
}

template <typename Cpu>
bool Packer::Touched() {
  using Lanes = typename Cpu::Lanes;
  const auto* const now = reinterpret_cast<const Lanes*>(object_);
  const auto* const parent = reinterpret_cast<const Lanes*>(parent_.data());
  Lanes differing = {};
  for (size_t i = 0; i < blocks_ * abi::kBlockBytes / sizeof(Lanes); ++i) {
    differing |= now[i] ^ parent[i];
  }
  return Cpu::Any(differing);
}

template <typename Cpu>
bool Packer::TakeWhole(uint64_t* key) {
  std::byte* const object = object_;
  const uint64_t* parent_key = parent_key_;
  uint64_t changed = 0;
  const Piece* piece = pieces_.data();
  for (const Piece* const end : piece_ends_) {
    uint64_t bits = 0;
    do {
      bits |= Cpu::Gather(ReadWord(object, piece->word), piece->mask)
              << piece->key_shift;
    } while (++piece != end);
    *key++ = bits;
    changed |= bits ^ *parent_key++;
  }

  using Lanes = typename Cpu::Lanes;
  auto* const now = reinterpret_cast<Lanes*>(object);
  const auto* const parent = reinterpret_cast<const Lanes*>(parent_.data());
  const auto* const frozen = reinterpret_cast<const Lanes*>(frozen_.data());
  const auto* const bias = reinterpret_cast<const Lanes*>(bias_.data());
  const auto* const tops = reinterpret_cast<const Lanes*>(tops_.data());
  const size_t count = blocks_ * (abi::kBlockBytes / sizeof(Lanes));
  for (size_t i = 0; i < count; ++i) {
    if (Cpu::Any(((now[i] ^ parent[i]) & frozen[i]) |
                 (now[i] & ~(now[i] + bias[i]) & tops[i]))) [[unlikely]] {
      ThrowIllegal();
    }
    now[i] = parent[i];
  }
  return changed != 0;
}

template <typename Cpu>
uint64_t Packer::DifferingFrom(size_t first) {
  const std::byte* const now = object_ + first * 8;
  const uint64_t* const parent = parent_.data() + first;
  const size_t words = blocks_ * kBlockWords - first;
  uint64_t differing = 0;
#pragma GCC unroll 8
  for (size_t i = 0; i < 64; i += kBlockWords) {
    if (i == words) {
      break;
    }
    differing |= Cpu::Differing(now + i * 8, parent + i) << i;
  }
  return differing;
}

template <typename Cpu>
bool Packer::TakeChanges(uint64_t* key) {
  const uint64_t* const parent_key = parent_key_;
  for (size_t i = 0, words = piece_ends_.size(); i < words; ++i) {
    key[i] = parent_key[i];
    asm("");  // Keys are too short for a vector loop or a call to pay.
  }
  std::byte* const object = object_;
  const uint64_t* const parent = parent_.data();
  const Piece* const packed = packed_.data();
  uint64_t changed = 0;
  for (size_t first = 0; first < blocks_ * kBlockWords; first += 64) {
    for (uint64_t differing = DifferingFrom<Cpu>(first); differing != 0;
         differing &= differing - 1) {
      const size_t word = first + std::countr_zero(differing);
      const uint64_t value = ReadWord(object, word);
      const uint64_t flipped = value ^ parent[word];
      if (((flipped & frozen_[word]) |
           (value & ~(value + bias_[word]) & tops_[word])) != 0) [[unlikely]] {
        ThrowIllegal();
      }
      std::memcpy(object + word * 8, &parent[word], 8);
      const Piece piece = packed[word];
      const uint64_t bits = Cpu::Gather(flipped, piece.mask);
      key[piece.key_word] ^= bits << piece.key_shift;
      key[piece.key_word + 1] ^= bits >> 1 >> (63 - piece.key_shift);
      changed |= bits;
    }
  }
  return changed != 0;
}

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_PACKER_H_
