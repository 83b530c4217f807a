// Makes the same keys as a Packer, with AVX-512's byte shuffles and no
// unpredictable branch.
//
// A CPU cannot read a whole block until a step's narrow writes to it have
// retired, and whatever depends on that read holds up the next step. So a step
// only has its blocks copied to a slot, and many slots are packed at once. The
// keys are the same on every CPU.

#ifndef CQCHECK_CORE_RUNTIME_AVX512_KEY_BUILDER_H_
#define CQCHECK_CORE_RUNTIME_AVX512_KEY_BUILDER_H_

#if defined(__x86_64__)

#include <immintrin.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/runtime/cpu.h"
#include "core/runtime/packer.h"

namespace cq {

// Needs CpuKind::kAvx512. Its functions are as in ScalarKeyBuilder.
class Avx512KeyBuilder {
 public:
  using Cpu = Avx512Cpu;

  explicit Avx512KeyBuilder(Packer& packer);

  size_t slots() const { return slots_; }

  [[gnu::target(CQCHECK_AVX512)]] void Load(const uint64_t* key) {
    packer_.set_parent_key(key);
    std::byte* const object = object_;
    std::byte* const parent = parent_;
    const Shuffle* shuffle = shuffles_.data();
    for (const Live& live : live_) {
      __m512i block = Read(&live.rest);
      do {
        const __m512i bytes = _mm512_multishift_epi64_epi8(
            Read(&shuffle->first_bit),
            _mm512_set1_epi64(static_cast<int64_t>(key[shuffle->key_word])));
        block |= bytes & Read(&shuffle->bits);
      } while (++shuffle != live.shuffles_end);
      const size_t offset = live.offset;
      _mm512_store_si512(object + offset, block);
      _mm512_store_si512(parent + offset, block);
    }
  }

  [[gnu::target(CQCHECK_AVX512)]] void Take(size_t slot, uint64_t* /*keys*/) {
    std::byte* const object = object_;
    const std::byte* const parent = parent_;
    __m512i differing = _mm512_setzero_si512();
    for (const size_t offset : idle_offsets_) {
      differing |= Read(object + offset) ^ Read(parent + offset);
    }
    if (Cpu::Any(reinterpret_cast<const Cpu::Lanes&>(differing))) [[unlikely]] {
      RestoreIdleBlocks();
    }
    Block* copy = &copies_[slot * live_offsets_.size()];
    for (const size_t offset : live_offsets_) {
      _mm512_store_si512(copy++, Read(object + offset));
      _mm512_store_si512(object + offset, Read(parent + offset));
    }
  }

  [[gnu::target(CQCHECK_AVX512)]] size_t Finish(size_t count, uint64_t* keys);
  [[noreturn]] void ThrowIllegal(size_t slot);

 private:
  struct alignas(abi::kBlockBytes) Block {
    std::array<uint8_t, abi::kBlockBytes> bytes{};
  };

  // The bits that one block has in one word of the key.
  struct Shuffle {
    // For each bit of the key's word: its byte, and its bit there or else 0.
    Block byte;
    Block bit;
    // For each byte of the block: its place in the word, and which bits.
    Block first_bit;
    Block bits;
    size_t live = 0;
    size_t key_word = 0;
  };

  // A block with bits in the key. The others are idle.
  struct Live {
    Block rest;  // With those bits clear.
    Block frozen;
    Block bias;
    Block tops;
    size_t offset = 0;
    const Shuffle* shuffles_end = nullptr;
  };

  [[gnu::target(CQCHECK_AVX512)]] static __m512i Read(const void* block) {
    return _mm512_load_si512(block);
  }

  void PlanBlock(size_t offset, size_t& key_bit);
  [[gnu::target(CQCHECK_AVX512)]] bool AnyIllegal(size_t first,
                                                  size_t end) const;
  [[gnu::cold]] void RestoreIdleBlocks();

  Packer& packer_;
  std::byte* const object_;
  std::byte* const parent_;
  const size_t key_words_;
  std::vector<Live> live_;
  std::vector<size_t> live_offsets_;
  std::vector<size_t> idle_offsets_;
  std::vector<Shuffle> shuffles_;  // In the order of blocks, and of key words.
  size_t slots_ = 0;
  std::vector<Block> copies_;  // The live blocks of each slot.
};

}  // namespace cq

#endif  // defined(__x86_64__)

#endif  // CQCHECK_CORE_RUNTIME_AVX512_KEY_BUILDER_H_
