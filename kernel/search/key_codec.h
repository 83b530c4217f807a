// Converts between the state in memory and a short key that stands for it
// exactly; see key_tables.h.
//
// Most steps are known without running them, so a key can be unpacked, changed
// and packed again without touching the memory.

#ifndef CQCHECK_KERNEL_SEARCH_KEY_CODEC_H_
#define CQCHECK_KERNEL_SEARCH_KEY_CODEC_H_

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "kernel/run/learning_gate.h"
#include "kernel/run/memory.h"
#include "kernel/run/program.h"
#include "kernel/search/key_tables.h"

namespace cq::kernel {

struct PartChange {
  uint32_t part = 0;
  uint32_t value = 0;
};

// Use it only within Machine::Use().
class KeyCodec {
 public:
  // The parts below this are stacks, and have their thread's number.
  static constexpr uint32_t kFirstChunk = 32;
  static_assert(CQ_MAX_THREADS < kFirstChunk);

  // The arguments must outlive this.
  KeyCodec(const KernelProgram& program, KeyTables& tables, LearningGate& gate)
      : program_(program),
        tables_(tables),
        gate_(gate),
        threads_(tables.threads()) {}

  int threads() const { return threads_; }

  // Loads and unpacks the initial state. Call this first, and whenever anything
  // else may have changed the memory.
  void Reset();

  void Unpack(const uint64_t* key);
  // The values of the unpacked state's parts. A thread that has ended has 0.
  const std::vector<uint32_t>& values() const { return values_; }
  // Writes the key of the unpacked state with `changes`, which are in the order
  // of their parts, to words that are zero.
  void Pack(std::span<const PartChange> changes, uint64_t* key);

  // Swaps the values of `changes` with those of the unpacked state. Swap them
  // back before packing.
  void Exchange(std::span<PartChange> changes) {
    for (PartChange& change : changes) {
      std::swap(values_[change.part], change.value);
    }
  }

  // Puts the unpacked state in memory.
  void Load();
  // Finds how memory differs from the loaded state, and undoes that.
  void TakeChanges(std::vector<PartChange>& changes);

  // After an exception, undoes the changes and leaves no state unpacked.
  void DropChanges();

  size_t chunk_count() const { return chunks_.size(); }
  uint32_t AddressOfPart(uint32_t part) const {
    return chunks_[part - kFirstChunk].address;
  }
  std::optional<uint32_t> PartAt(uint32_t address) const;
  // Whether the unpacked state's run has had a reordering.
  bool HasReordered() const {
    return count_part_ != 0 && values_[count_part_] != 0;
  }

 private:
  static constexpr uint32_t kGroup = 16;

  struct Chunk {
    uint32_t address;
    uint32_t initial;  // In KeyTables::contents.
  };

  bool ReachesBound(std::span<const PartChange> changes) const;
  uint32_t WithoutWindow(int thread, uint32_t stack);
  void CollectChanges(std::vector<PartChange>& changes);
  void TakeChunk(uint64_t address, std::vector<PartChange>& changes);
  void TakeChunks(MemoryRegion region, std::vector<PartChange>& changes);

  const KernelProgram& program_;
  KeyTables& tables_;
  LearningGate& gate_;  // For the order of the chunks.
  const int threads_;
  bool has_met_new_chunk_ = false;  // While the gate was closed.
  std::vector<Chunk> chunks_;
  absl::flat_hash_map<uint32_t, uint32_t> parts_;  // By address.

  uint32_t count_part_ = 0;  // With the count of reorderings, once it changes.

  uint32_t list_ = 0;
  std::vector<uint32_t> group_numbers_;
  std::vector<uint32_t> values_ = std::vector<uint32_t>(kFirstChunk);
  // The values of the state in memory. Comparing it with its shadow finds every
  // write, even one that no hook has reported.
  std::vector<uint32_t> loaded_ = values_;
  std::vector<uint32_t> next_list_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_KEY_CODEC_H_
