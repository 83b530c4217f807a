// Between the state in memory and a short key that stands for it exactly.
//
// A step changes one stack and a few bytes, and most of those have been seen
// before. So each distinct stack and each distinct chunk of memory is kept
// once, under a number; so is each list of the chunks that differ from the
// initial state. A key is the number of that list, and the number of each
// stack.

#ifndef CQCHECK_KERNEL_RUN_KEY_CODEC_H_
#define CQCHECK_KERNEL_RUN_KEY_CODEC_H_

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernel/run/memory.h"

namespace cq::kernel {

// Numbers pieces of states from 0, which is the empty one.
class StringTable {
 public:
  StringTable() { Add(""); }

  uint32_t Add(std::string_view text);
  std::string_view operator[](uint32_t number) const { return texts_[number]; }
  uint64_t bytes() const;

  // For each, the threads into whose stacks it may point. The caller appends.
  std::vector<uint16_t> pointees = {0};

 private:
  struct Hash {
    size_t operator()(std::string_view text) const;
  };

  absl::flat_hash_map<std::string_view, uint32_t, Hash, std::equal_to<>>
      numbers_;
  std::vector<std::string_view> texts_;
  std::vector<std::string> blocks_;
  uint64_t block_bytes_ = 0;
};

// Use it only within Machine::Use().
class KeyCodec {
 public:
  KeyCodec(int threads, std::string_view initial_state)
      : threads_(threads), initial_state_(initial_state), stacks_(threads) {}

  int key_bits() const { return 8 * (kListBytes + threads_ * kStackBytes); }
  uint64_t bytes() const;

  // Loads the initial state. This comes first, and whenever anything else may
  // have changed the memory.
  void Reset();
  void Load(const uint64_t* key);
  // Writes the key of the state in memory, to words that are zero, and puts
  // back the state that was loaded.
  void TakeKey(uint64_t* key);

  static uint32_t ListOf(const uint64_t* key);
  // 0 if the thread has ended.
  static uint32_t StackOf(const uint64_t* key, int thread);
  // The threads whose stacks `thread` can get at, itself among them. With the
  // list, they are all that its next step depends on.
  uint32_t Reach(const uint64_t* key, int thread) const;
  // The bits of a key that hold the list, and the stacks of these threads.
  std::vector<uint64_t> MaskOf(uint32_t threads) const;

  // The value of Machine::uses() when the memory was last left as loaded.
  uint64_t last_use = 0;

 private:
  static constexpr int kListBytes = 4;
  static constexpr int kStackBytes = 3;

  struct Change {
    uint32_t address;
    uint32_t chunk;
  };

  struct alignas(64) Chunk {
    std::array<char, Memory::kChunkBytes> bytes;
  };

  char* Loaded(uint64_t address) {
    return reinterpret_cast<char*>(loaded_.data()) +
           (address - Memory::kLowest);
  }
  void CoverUpTo(uint64_t end);
  std::string_view Initial(uint64_t address) const;
  void Put(uint64_t address, std::string_view chunk);
  void LoadList(uint32_t list);
  void TakeChunk(uint64_t address);
  uint32_t TakeList();
  uint32_t AddList();

  const int threads_;
  const std::string_view initial_state_;
  StringTable chunks_;
  StringTable lists_;
  std::vector<StringTable> stacks_;
  uint64_t initial_begin_ = 0;
  std::string initial_;

  // The state that was last loaded. Comparing all memory with it finds every
  // write, even one that inline assembly made.
  std::vector<Chunk> loaded_;
  uint32_t list_ = 0;
  std::vector<Change> changes_;  // By address.
  std::array<uint32_t, CQ_MAX_THREADS> stack_numbers_ = {};
  std::vector<Change> next_changes_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_KEY_CODEC_H_
