#include "core/runtime/packer.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <stdexcept>
#include <utility>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace cq {
namespace {

constexpr size_t kBlockWords = abi::kBlockBytes / 8;

uint64_t LowBits(size_t count) {
  return count >= 64 ? ~uint64_t{0} : (uint64_t{1} << count) - 1;
}

uint64_t ReadWord(const std::byte* object, size_t word) {
  uint64_t value = 0;
  std::memcpy(&value, object + word * 8, 8);
  return value;
}

void WriteWord(std::byte* object, size_t word, uint64_t value) {
  std::memcpy(object + word * 8, &value, 8);
}

// Each of these has Differing(), the set of words that differ between two
// blocks, and Gather() and Scatter(), which move the bits under a mask to and
// from the low end of a word.
struct PortableCpu {
  static uint64_t Differing(const std::byte* block, const uint64_t* parent) {
    uint64_t words = 0;
    for (size_t i = 0; i < kBlockWords; ++i) {
      words |= uint64_t{ReadWord(block, i) != parent[i]} << i;
    }
    return words;
  }

  static uint64_t Gather(uint64_t value, uint64_t mask) {
    uint64_t bits = 0;
    for (value &= mask; value != 0; value &= value - 1) {
      bits |= uint64_t{1} << std::popcount(mask & (value - 1) & ~value);
    }
    return bits;
  }

  static uint64_t Scatter(uint64_t bits, uint64_t mask) {
    uint64_t value = 0;
    for (; mask != 0; mask &= mask - 1, bits >>= 1) {
      value |= (bits & 1) * (mask & -mask);
    }
    return value;
  }
};

#if defined(__x86_64__)
struct Avx2Cpu {
  [[gnu::target("avx2")]] static uint64_t Differing(const std::byte* block,
                                                    const uint64_t* parent) {
    const auto* now = reinterpret_cast<const __m256i*>(block);
    const auto* before = reinterpret_cast<const __m256i*>(parent);
    const __m256i low =
        _mm256_cmpeq_epi64(_mm256_load_si256(now), _mm256_loadu_si256(before));
    const __m256i high = _mm256_cmpeq_epi64(_mm256_load_si256(now + 1),
                                            _mm256_loadu_si256(before + 1));
    return 0xff ^ (_mm256_movemask_pd(_mm256_castsi256_pd(low)) |
                   _mm256_movemask_pd(_mm256_castsi256_pd(high)) << 4);
  }

  [[gnu::target("bmi2")]] static uint64_t Gather(uint64_t value,
                                                 uint64_t mask) {
    return _pext_u64(value, mask);
  }

  [[gnu::target("bmi2")]] static uint64_t Scatter(uint64_t bits,
                                                  uint64_t mask) {
    return _pdep_u64(bits, mask);
  }
};

struct Avx512Cpu : Avx2Cpu {
  [[gnu::target("avx512f")]] static uint64_t Differing(const std::byte* block,
                                                       const uint64_t* parent) {
    return _mm512_cmpneq_epi64_mask(_mm512_load_si512(block),
                                    _mm512_loadu_si512(parent));
  }
};
#endif

}  // namespace

// The packer's two loops, compiled once for each kind of CPU.
struct PackerKernels {
  template <typename Cpu>
  [[gnu::always_inline]] static void Load(Packer& packer, const uint64_t* key) {
    std::byte* const object = packer.object_;
    uint64_t* const parent = packer.parent_.data();
    const Packer::Word* const plans = packer.words_.data();
    const uint32_t last = (packer.key_bits_ - 1) / 64;
    for (const uint32_t word : packer.packed_words_) {
      const Packer::Word& plan = plans[word];
      const uint64_t next = key[std::min(plan.key_word + 1, last)];
      const uint64_t bits = key[plan.key_word] >> plan.key_shift |
                            next << 1 << (63 - plan.key_shift);
      parent[word] =
          (parent[word] & ~plan.packed) | Cpu::Scatter(bits, plan.packed);
      WriteWord(object, word, parent[word]);
    }
  }

  template <typename Cpu>
  [[gnu::always_inline]] static bool TakeChanges(Packer& packer,
                                                 uint64_t* key) {
    std::byte* const object = packer.object_;
    const uint64_t* const parent = packer.parent_.data();
    const Packer::Word* const plans = packer.words_.data();
    const size_t words = packer.parent_.size();
    uint64_t changed = 0;
    for (size_t first = 0; first < words; first += 64) {
      const size_t count = std::min<size_t>(64, words - first);
      uint64_t differing = 0;
      for (size_t i = 0; i < count; i += kBlockWords) {
        differing |=
            Cpu::Differing(object + (first + i) * 8, parent + first + i) << i;
      }
      for (; differing != 0; differing &= differing - 1) {
        const size_t word = first + std::countr_zero(differing);
        const Packer::Word plan = plans[word];
        const uint64_t value = ReadWord(object, word);
        const uint64_t flipped = value ^ parent[word];
        WriteWord(object, word, parent[word]);

        const uint64_t fields = value & plan.packed;
        const uint64_t sum = fields + plan.bias;
        if (((flipped & plan.frozen) |
             ((sum ^ fields ^ plan.bias) & plan.carries)) != 0 ||
            sum < fields) [[unlikely]] {
          packer.ThrowIllegal(word, value);
        }
        const uint64_t bits = Cpu::Gather(flipped, plan.packed);
        key[plan.key_word] ^= bits << plan.key_shift;
        key[plan.key_word + 1] ^= bits >> 1 >> (63 - plan.key_shift);
        changed |= bits;
      }
    }
    return changed != 0;
  }

#if defined(__x86_64__)
  [[gnu::target("avx2,bmi,bmi2")]] static void LoadAvx2(Packer& packer,
                                                        const uint64_t* key) {
    Load<Avx2Cpu>(packer, key);
  }

  [[gnu::target("avx2,bmi,bmi2")]] static bool TakeAvx2(Packer& packer,
                                                        uint64_t* key) {
    return TakeChanges<Avx2Cpu>(packer, key);
  }

  [[gnu::target("avx512f,bmi,bmi2")]] static bool TakeAvx512(Packer& packer,
                                                             uint64_t* key) {
    return TakeChanges<Avx512Cpu>(packer, key);
  }
#endif

  static void Choose(Packer& packer, [[maybe_unused]] bool portable) {
    packer.load_ = Load<PortableCpu>;
    packer.take_changes_ = TakeChanges<PortableCpu>;
#if defined(__x86_64__)
    // Zen 1 and 2 have PEXT, but in microcode that is slower than the loop.
    if (!portable && __builtin_cpu_supports("avx2") &&
        __builtin_cpu_supports("bmi2") && !__builtin_cpu_is("amdfam17h")) {
      packer.load_ = LoadAvx2;
      packer.take_changes_ =
          __builtin_cpu_supports("avx512f") ? TakeAvx512 : TakeAvx2;
    }
#endif
  }
};

Packer::Packer(std::span<std::byte> object, std::span<const std::byte> state,
               std::vector<FlatField> layout, bool portable)
    : object_(object.data()),
      layout_(std::move(layout)),
      words_(object.size() / 8),
      parent_(object.size() / 8) {
  std::memcpy(parent_.data(), object_, object.size());
  const auto state_begin = static_cast<size_t>(state.data() - object_);
  for (size_t byte = 0; byte < object.size(); ++byte) {
    if (byte < state_begin || byte >= state_begin + state.size()) {
      words_[byte / 8].frozen |= uint64_t{0xff} << byte % 8 * 8;
    }
  }
  for (const FlatField& field : layout_) {
    Plan(field);
  }
  for (uint32_t word = 0; word < words_.size(); ++word) {
    if (words_[word].packed != 0) {
      words_[word].key_word = key_bits_ / 64;
      words_[word].key_shift = key_bits_ % 64;
      key_bits_ += std::popcount(words_[word].packed);
      packed_words_.push_back(word);
    }
  }
  key_bits_ = std::max(key_bits_, 1);
  PackerKernels::Choose(*this, portable);
}

void Packer::Plan(const FlatField& field) {
  // A scalar is aligned to its size, so it lies within one word.
  Word& plan = words_[field.offset / 8];
  const size_t shift = field.offset % 8 * 8;
  const size_t width =
      field.declared.in_use ? std::bit_width(field.declared.max) : 0;
  plan.packed |= LowBits(width) << shift;
  plan.frozen |= (LowBits(field.declared.bytes * 8) & ~LowBits(width)) << shift;
  if (width > 0) {
    plan.bias |= (LowBits(width) - field.declared.max) << shift;
    plan.carries |= uint64_t{2} << (shift + width - 1);
  }
}

void Packer::ThrowIllegal(size_t word, uint64_t value) const {
  for (const FlatField& field : layout_) {
    if (field.offset / 8 != word) {
      continue;
    }
    const uint64_t now =
        (value >> field.offset % 8 * 8) & LowBits(field.declared.bytes * 8);
    if (field.declared.in_use && now > field.declared.max) {
      throw std::logic_error(OutOfRange(field, now));
    }
    if (!field.declared.in_use && now != field.value) {
      throw std::logic_error("it writes " + field.path +
                             ", which is beyond the declared length");
    }
  }
  throw std::logic_error(
      "it changes a member of the model that is not in `state`");
}

}  // namespace cq
