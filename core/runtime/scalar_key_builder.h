// A key builder turns the results of many steps into keys. This one has the
// Packer pack each immediately; an Avx512KeyBuilder does the same faster, where
// the CPU allows.

#ifndef CQCHECK_CORE_RUNTIME_SCALAR_KEY_BUILDER_H_
#define CQCHECK_CORE_RUNTIME_SCALAR_KEY_BUILDER_H_

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "core/runtime/avx512_key_builder.h"
#include "core/runtime/cpu.h"
#include "core/runtime/packer.h"

namespace cq {

// For code that is inside Cpu::Run().
template <typename ForCpu>
class ScalarKeyBuilder {
 public:
  using Cpu = ForCpu;

  explicit ScalarKeyBuilder(Packer& packer)
      : packer_(packer), key_words_((packer.key_bits() + 63) / 64) {}

  // How many states it can take before a Finish().
  size_t slots() const { return 64; }

  // As in Packer.
  [[gnu::always_inline]] void Load(const uint64_t* key) {
    packer_.Load<Cpu>(key);
  }

  // Takes the object's state into the next slot, and restores the parent.
  // `keys` has room for a key for each slot, and a spare word. It may throw as
  // Packer::TakeKey() does, or leave that to Finish().
  [[gnu::always_inline]] void Take(size_t slot, uint64_t* keys) {
    packer_.TakeKey<Cpu>(keys + slot * key_words_);
  }

  // Completes the keys of the first `count` slots. Returns `count`, or else the
  // first slot that no key can hold, for ThrowIllegal().
  size_t Finish(size_t count, uint64_t* /*keys*/) { return count; }
  [[noreturn]] void ThrowIllegal(size_t /*slot*/) { packer_.ThrowIllegal(); }

 private:
  Packer& packer_;
  const size_t key_words_;
};

#if defined(__x86_64__)
template <typename Cpu>
using KeyBuilder =
    std::conditional_t<std::is_same_v<Cpu, Avx512KeyBuilder::Cpu>,
                       Avx512KeyBuilder, ScalarKeyBuilder<Cpu>>;
#else
template <typename Cpu>
using KeyBuilder = ScalarKeyBuilder<Cpu>;
#endif

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_SCALAR_KEY_BUILDER_H_
