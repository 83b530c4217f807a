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

#include <algorithm>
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
  [[gnu::always_inline]] inline bool Touched() const;

  // Restores the parent, whatever has been written.
  void DropChanges();

 private:
  using Words = std::array<uint64_t, kBlockWords>;

  // The parent's copy of one block of the object, and the rules for its words.
  // A bit that is in no field and not frozen is padding.
  struct alignas(abi::kBlockBytes) Block {
    Words parent;
    Words frozen;  // The bits that must not change.
    // Adding `bias` clears a field's bit in `tops` if it is out of range.
    Words bias;
    Words tops;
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

  void Plan(const FlatField& field);
  void Place(Piece& packed);
  [[noreturn, gnu::cold]] void ThrowIllegal() const;

  std::byte* object_;
  std::vector<FlatField> layout_;
  CpuKind cpu_;
  std::vector<Block> blocks_;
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
  Block* const blocks = blocks_.data();
  for (const Piece piece : pieces_) {
    uint64_t& parent =
        blocks[piece.word / kBlockWords].parent[piece.word % kBlockWords];
    const uint64_t value =
        (parent & ~piece.mask) |
        Cpu::Scatter(key[piece.key_word] >> piece.key_shift, piece.mask);
    parent = value;
    std::memcpy(object + piece.word * size_t{8}, &value, 8);
  }
}

template <typename Cpu>
bool Packer::Touched() const {
  uint64_t differing = 0;
  const std::byte* now = object_;
  for (const Block& block : blocks_) {
    differing |= Cpu::Differing(now, block.parent.data());
    now += abi::kBlockBytes;
  }
  return differing != 0;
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
  auto* now = reinterpret_cast<Lanes*>(object);
  for (const Block& block : blocks_) {
    for (size_t i = 0; i < kBlockWords; i += sizeof(Lanes) / 8, ++now) {
      const Lanes value = *now;
      const Lanes parent = *reinterpret_cast<const Lanes*>(&block.parent[i]);
      const Lanes frozen = *reinterpret_cast<const Lanes*>(&block.frozen[i]);
      const Lanes bias = *reinterpret_cast<const Lanes*>(&block.bias[i]);
      const Lanes tops = *reinterpret_cast<const Lanes*>(&block.tops[i]);
      if (Cpu::Any(((value ^ parent) & frozen) |
                   (value & ~(value + bias) & tops))) [[unlikely]] {
        ThrowIllegal();
      }
      *now = parent;
    }
  }
  return changed != 0;
}

template <typename Cpu>
bool Packer::TakeChanges(uint64_t* key) {
  const uint64_t* const parent_key = parent_key_;
  for (size_t i = 0, words = piece_ends_.size(); i < words; ++i) {
    key[i] = parent_key[i];
    asm("");  // Keys are too short for a vector loop or a call to pay.
  }
  std::byte* const object = object_;
  const std::span<const Block> blocks = blocks_;
  const Piece* const packed = packed_.data();
  uint64_t changed = 0;
  constexpr size_t kGroup = 64 / kBlockWords;
  for (size_t first = 0; first < blocks.size(); first += kGroup) {
    uint64_t differing = 0;
    for (size_t i = std::min(first + kGroup, blocks.size()); i-- > first;) {
      differing = differing << kBlockWords |
                  Cpu::Differing(object + i * abi::kBlockBytes,
                                 blocks[i].parent.data());
    }
    for (; differing != 0; differing &= differing - 1) {
      const size_t word = first * kBlockWords + std::countr_zero(differing);
      const Block& block = blocks[word / kBlockWords];
      const size_t lane = word % kBlockWords;
      const uint64_t value = ReadWord(object, word);
      const uint64_t flipped = value ^ block.parent[lane];
      if (((flipped & block.frozen[lane]) |
           (value & ~(value + block.bias[lane]) & block.tops[lane])) != 0)
          [[unlikely]] {
        ThrowIllegal();
      }
      std::memcpy(object + word * 8, &block.parent[lane], 8);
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
