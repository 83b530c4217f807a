// Remembers what threads did, so that most steps need not be run.
//
// A step depends only on its thread's stack and on the parts of the state that
// it touches. For each stack the cache keeps all the parts that a step from
// there has touched, and looks a step up by their values, compared in full.

#ifndef CQCHECK_KERNEL_SEARCH_STEP_CACHE_H_
#define CQCHECK_KERNEL_SEARCH_STEP_CACHE_H_

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernel/search/key_codec.h"

namespace cq::kernel {

class StepCache {
 public:
  explicit StepCache(const KeyCodec& codec)
      : codec_(codec), stacks_(KeyCodec::kFirstChunk) {}

  // These are about the codec's unpacked state. Find() gives null, or the words
  // that were kept, which last until the next Keep(). Steps of different
  // variants are kept apart.
  const uint32_t* Find(int thread, uint32_t variant);
  // `touched` is sorted. It has the addresses of chunks, and the numbers of
  // threads whose stacks were used.
  void Keep(int thread, uint32_t variant, std::span<const uint32_t> touched,
            std::span<const uint32_t> words);

  void Clear();

  uint64_t bytes() const;

 private:
  struct Inputs {
    std::vector<uint32_t> touched;
    // Those of them that have ever changed, when the codec had so many chunks.
    std::vector<uint32_t> parts;
    size_t chunk_count = SIZE_MAX;
  };

  struct Stack {
    uint32_t inputs = 0;
    // The entry that was last found. Neighbouring states mostly need the same.
    uint32_t latest = 0;
  };

  Stack& StackOf(int thread);
  const std::vector<uint32_t>& PartsOf(Inputs& inputs) const;
  // Fills `key_`, and returns its hash.
  uint64_t MakeKey(int thread, uint32_t variant);

  const KeyCodec& codec_;
  std::vector<Inputs> inputs_ = {{}};
  std::map<std::vector<uint32_t>, uint32_t> input_numbers_;
  std::vector<std::vector<Stack>> stacks_;  // For each thread.
  uint64_t input_bytes_ = 0;
  // Each entry is a key's length, the key, and the words.
  std::vector<uint32_t> entries_ = std::vector<uint32_t>(4);
  absl::flat_hash_map<uint64_t, uint32_t> starts_;  // By the key's hash.
  std::vector<uint32_t> key_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_STEP_CACHE_H_
