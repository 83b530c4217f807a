// The few operations that packing needs from a CPU, once for each kind. The
// kind is chosen at run time, so one binary serves every machine.
//
//   WithCpu(BestCpu(), [&]<typename Cpu>(Cpu) {
//     return Cpu::Run([&] { return Cpu::Gather(value, mask); });
//   });

#ifndef CQCHECK_CORE_RUNTIME_CPU_H_
#define CQCHECK_CORE_RUNTIME_CPU_H_

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/kit/abi.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

namespace cq {

inline constexpr size_t kBlockWords = abi::kBlockBytes / 8;

// Each kind supports everything that the earlier ones do.
enum class CpuKind : uint8_t { kPortable, kAvx2, kAvx512 };

struct PortableCpu {
  // As many words as one register holds.
  using Lanes [[gnu::vector_size(16), gnu::may_alias]] = uint64_t;

  // Calls `code`, which is compiled for this CPU as far as it is inlined.
  template <typename Code>
  [[gnu::flatten]] static auto Run(Code code) {
    return code();
  }

  static bool Any(const Lanes& lanes) { return (lanes[0] | lanes[1]) != 0; }

  // The set of words that differ between two aligned blocks.
  static uint64_t Differing(const void* block, const void* other) {
    uint64_t words = 0;
    for (size_t i = 0; i < kBlockWords; ++i) {
      const bool differs =
          std::memcmp(static_cast<const std::byte*>(block) + i * 8,
                      static_cast<const std::byte*>(other) + i * 8, 8) != 0;
      words |= uint64_t{differs} << i;
    }
    return words;
  }

  // These move the bits under a mask to and from the low end of a word.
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
  using Lanes [[gnu::vector_size(32), gnu::may_alias]] = uint64_t;

  template <typename Code>
  [[gnu::target("avx2,bmi,bmi2"), gnu::flatten]] static auto Run(Code code) {
    return code();
  }

  [[gnu::target("avx2")]] static bool Any(const Lanes& lanes) {
    const auto bits = reinterpret_cast<__m256i>(lanes);
    return _mm256_testz_si256(bits, bits) == 0;
  }

  [[gnu::target("avx2")]] static uint64_t Differing(const void* block,
                                                    const void* other) {
    const auto* first = static_cast<const __m256i*>(block);
    const auto* second = static_cast<const __m256i*>(other);
    const __m256i low = _mm256_cmpeq_epi64(first[0], second[0]);
    const __m256i high = _mm256_cmpeq_epi64(first[1], second[1]);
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

#define CQCHECK_AVX512 "avx512f,avx512bw,avx512vbmi,bmi,bmi2"

struct Avx512Cpu : Avx2Cpu {
  using Lanes [[gnu::vector_size(64), gnu::may_alias]] = uint64_t;

  template <typename Code>
  [[gnu::target(CQCHECK_AVX512), gnu::flatten]] static auto Run(Code code) {
    return code();
  }

  [[gnu::target("avx512f")]] static bool Any(const Lanes& lanes) {
    const auto bits = reinterpret_cast<__m512i>(lanes);
    return _mm512_test_epi64_mask(bits, bits) != 0;
  }

  [[gnu::target("avx512f")]] static uint64_t Differing(const void* block,
                                                       const void* other) {
    return _mm512_cmpneq_epi64_mask(_mm512_load_si512(block),
                                    _mm512_load_si512(other));
  }
};

#endif

inline CpuKind BestCpu() {
#if defined(__x86_64__)
  // Zen 1 and 2 have PEXT, but in microcode that is slower than the loop.
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
      !__builtin_cpu_is("amdfam17h")) {
    return __builtin_cpu_supports("avx512bw") &&
                   __builtin_cpu_supports("avx512vbmi")
               ? CpuKind::kAvx512
               : CpuKind::kAvx2;
  }
#endif
  return CpuKind::kPortable;
}

// Calls `use` with the struct of that kind.
template <typename Use>
auto WithCpu([[maybe_unused]] CpuKind kind, Use use) {
#if defined(__x86_64__)
  if (kind == CpuKind::kAvx512) {
    return use(Avx512Cpu());
  }
  if (kind == CpuKind::kAvx2) {
    return use(Avx2Cpu());
  }
#endif
  return use(PortableCpu());
}

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_CPU_H_
