#include "core/runtime/avx512_key_builder.h"

#if defined(__x86_64__)

#include <algorithm>
#include <bit>
#include <cstring>

namespace cq {
namespace {

// The slots should stay in the first-level cache.
constexpr size_t kCopiedBlocks = 256;
constexpr size_t kMostSlots = 128;
constexpr size_t kFewestSlots = 8;

}  // namespace

Avx512KeyBuilder::Avx512KeyBuilder(Packer& packer)
    : packer_(packer),
      object_(packer.object().data()),
      parent_(packer.parent()),
      key_words_((packer.key_bits() + 63) / 64) {
  size_t key_bit = 0;
  for (size_t at = 0; at < packer.object().size(); at += abi::kBlockBytes) {
    PlanBlock(at, key_bit);
  }
  for (const Shuffle& shuffle : shuffles_) {
    live_[shuffle.live].shuffles_end = &shuffle + 1;
  }
  slots_ = std::clamp(kCopiedBlocks / std::max<size_t>(live_.size(), 1),
                      kFewestSlots, kMostSlots);
  copies_.resize(slots_ * live_.size() + 1);
}

void Avx512KeyBuilder::PlanBlock(size_t offset, size_t& key_bit) {
  Live live{.offset = offset};
  const size_t first_shuffle = shuffles_.size();
  for (size_t byte = 0; byte < abi::kBlockBytes; ++byte) {
    const Packer::WordPlan plan = packer_.PlanOf((offset + byte) / 8);
    const auto byte_of = [&](uint64_t word) {
      return static_cast<uint8_t>(word >> byte % 8 * 8);
    };
    const uint8_t in_key = byte_of(plan.in_key);
    live.rest.bytes[byte] =
        std::to_integer<uint8_t>(parent_[offset + byte]) & ~in_key;
    live.frozen.bytes[byte] = byte_of(plan.frozen);
    live.bias.bytes[byte] = byte_of(plan.bias);
    live.tops.bytes[byte] = byte_of(plan.tops);
    // A field starts on a byte, so these are the byte's lowest bits.
    const size_t first_bit = key_bit;
    for (int bit = 0; bit < std::popcount(in_key); ++bit, ++key_bit) {
      if (shuffles_.size() == first_shuffle || key_bit % 64 == 0) {
        shuffles_.push_back({.live = live_.size(), .key_word = key_bit / 64});
      }
      Shuffle& shuffle = shuffles_.back();
      shuffle.byte.bytes[key_bit % 64] = byte;
      shuffle.bit.bytes[key_bit % 64] = 1U << bit;
      // The shift is a rotation, so this suits both halves of a split byte.
      shuffle.first_bit.bytes[byte] = first_bit % 64;
      shuffle.bits.bytes[byte] |= 1U << bit;
    }
  }
  if (shuffles_.size() == first_shuffle) {
    idle_offsets_.push_back(offset);
  } else {
    live_offsets_.push_back(offset);
    live_.push_back(live);
  }
}

size_t Avx512KeyBuilder::Finish(size_t count, uint64_t* keys) {
  if (AnyIllegal(0, count)) [[unlikely]] {
    size_t slot = 0;
    while (!AnyIllegal(slot, slot + 1)) {
      ++slot;
    }
    return slot;
  }
  const size_t words = key_words_;
  const size_t stride = live_.size();
  if (shuffles_.empty()) {
    std::fill_n(keys, count, 0);
  }
  size_t words_begun = 0;
  for (const Shuffle& shuffle : shuffles_) {
    const __m512i byte = Read(&shuffle.byte);
    const __m512i bit = Read(&shuffle.bit);
    const Block* copy = &copies_[shuffle.live];
    uint64_t* word = keys + shuffle.key_word;
    const bool first = shuffle.key_word == words_begun;
    words_begun = shuffle.key_word + 1;
    for (size_t left = count; left > 0; --left, copy += stride, word += words) {
      const uint64_t bits =
          _mm512_test_epi8_mask(_mm512_permutexvar_epi8(byte, Read(copy)), bit);
      *word = first ? bits : *word | bits;
    }
  }
  return count;
}

bool Avx512KeyBuilder::AnyIllegal(size_t first, size_t end) const {
  const size_t stride = live_.size();
  __m512i illegal = _mm512_setzero_si512();
  for (size_t block = 0; block < stride; ++block) {
    const Live& live = live_[block];
    const __m512i rest = Read(&live.rest);
    const __m512i bias = Read(&live.bias);
    __m512i flipped = _mm512_setzero_si512();
    __m512i carried = _mm512_setzero_si512();
    for (size_t slot = first; slot < end; ++slot) {
      const __m512i now = Read(&copies_[slot * stride + block]);
      flipped |= now ^ rest;
      carried |= now & ~_mm512_add_epi64(now, bias);
    }
    illegal |= (flipped & Read(&live.frozen)) | (carried & Read(&live.tops));
  }
  return _mm512_test_epi64_mask(illegal, illegal) != 0;
}

void Avx512KeyBuilder::ThrowIllegal(size_t slot) {
  for (size_t block = 0; block < live_.size(); ++block) {
    std::memcpy(object_ + live_offsets_[block],
                &copies_[slot * live_.size() + block], abi::kBlockBytes);
  }
  packer_.ThrowIllegal();
}

// Only padding may change in an idle block.
void Avx512KeyBuilder::RestoreIdleBlocks() {
  for (const size_t offset : idle_offsets_) {
    for (size_t at = offset; at < offset + abi::kBlockBytes; ++at) {
      const uint64_t frozen = packer_.PlanOf(at / 8).frozen >> at % 8 * 8;
      if ((std::to_integer<uint64_t>(object_[at] ^ parent_[at]) & frozen) !=
          0) {
        packer_.ThrowIllegal();
      }
      object_[at] = parent_[at];
    }
  }
}

}  // namespace cq

#endif  // defined(__x86_64__)
