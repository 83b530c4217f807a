// Remembers what threads did, so that most steps need not be run. All processes
// of a search share it.
//
// A step depends only on its thread's stack and on the parts of the state that
// it touches. For each stack the cache keeps all the parts that a step from
// there has touched, and looks a step up by their values, compared in full.

#ifndef CQCHECK_KERNEL_SEARCH_STEP_CACHE_H_
#define CQCHECK_KERNEL_SEARCH_STEP_CACHE_H_

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "kernel/run/learning_gate.h"
#include "kernel/search/key_codec.h"
#include "kernel/search/shared_memory.h"
#include "kernel/search/string_table.h"

namespace cq::kernel {

class StepCache {
 public:
  // The arguments must outlive it.
  StepCache(const KeyCodec& codec, const LearningGate& gate,
            SharedArena& tables);

  // These are about the codec's unpacked state. Find() gives null, or the words
  // that were kept, which last until the cache is cleared. Steps of different
  // variants are kept apart.
  const uint32_t* Find(int thread, uint32_t variant);
  // `touched` is as TouchedSet::Sorted() gives it.
  void Keep(int thread, uint32_t variant, std::span<const uint32_t> touched,
            std::span<const uint32_t> words);

  // Only while no other process uses it. Each of them must then CatchUp().
  void Clear();
  void ClearIfFull();
  void CatchUp();

  uint64_t shared_bytes() const { return entries_.bytes(); }
  uint64_t own_bytes() const;

 private:
  // An entry is this, the values of the parts, the generation of the knowledge
  // that it needs, and the words. The first two are its key.
  struct Header {
    uint32_t part_count;
    uint32_t inputs_and_thread;
    uint32_t stack;
    uint32_t variant;
  };
  static constexpr size_t kHeaderWords = sizeof(Header) / sizeof(uint32_t);

  // The inputs that have ever changed, as of the codec's `chunk_count`.
  struct Parts {
    std::vector<uint32_t> parts;
    size_t chunk_count = SIZE_MAX;
  };

  const uint32_t* EntryAt(uint32_t offset) const {
    return reinterpret_cast<const uint32_t*>(entries_.start() +
                                             uint64_t{offset} * 8);
  }
  const std::vector<uint32_t>& PartsOf(uint32_t inputs) {
    return inputs < parts_.size() &&
                   parts_[inputs].chunk_count == codec_.chunk_count()
               ? parts_[inputs].parts
               : ListParts(inputs);
  }
  const std::vector<uint32_t>& ListParts(uint32_t inputs);
  // Returns its words, if the entry is that of this step.
  const uint32_t* Match(const uint32_t* entry, uint32_t variant);
  // Fills `key_`, and returns its hash.
  uint64_t MakeKey(int thread, uint32_t variant, uint32_t inputs);
  bool HasKey(uint32_t offset) const;

  const KeyCodec& codec_;
  const LearningGate& gate_;
  SharedArena entries_;
  SharedIndex offsets_;
  StringTable inputs_;  // Each is a list of what has been touched.
  // By thread.
  std::vector<SharedArray<std::atomic<uint32_t>>> inputs_of_stack_;
  std::atomic<uint64_t>& clearings_;

  // The rest is private to this process.
  uint64_t seen_clearings_ = 0;
  std::vector<Parts> parts_;
  // For each thread and stack, the entry that was last found. Neighbouring
  // states mostly need the same.
  std::vector<std::vector<uint32_t>> latest_;
  std::vector<uint32_t> key_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_STEP_CACHE_H_
