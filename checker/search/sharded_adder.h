// Adds batches of keys to a set on several threads, and gives them the numbers
// that one thread would.
//
// All threads look the keys up. Each absent key goes by its hash to one of up
// to 256 shards. One thread takes a shard's arrivals in order, and finds the
// first of each key. A prefix sum over the batches numbers the new keys, and
// all threads put them in the table. A single thread skips the shards.

#ifndef CQCHECK_CHECKER_SEARCH_SHARDED_ADDER_H_
#define CQCHECK_CHECKER_SEARCH_SHARDED_ADDER_H_

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "checker/search/key_set.h"
#include "checker/search/thread_pool.h"

namespace cq {

class ShardedAdder {
 public:
  explicit ShardedAdder(ThreadPool& pool) : pool_(pool) {}

  // Returns false, and adds nothing, if there is no memory or no numbers left.
  [[nodiscard]] bool Add(std::span<const KeyBatch> batches, KeySet& set);

  ThreadPool& pool() const { return pool_; }
  uint64_t bytes() const;

 private:
  // A key, as its batch and its index there.
  struct KeyIndex {
    uint32_t batch = 0;
    uint32_t index = 0;

    bool operator==(const KeyIndex&) const = default;
  };

  struct Arrival {
    uint32_t hash = 0;
    uint32_t index = 0;
    KeyIndex first;  // Of the equal keys.
  };

  // The keys of one batch that the set lacks.
  struct alignas(64) Absent {
    std::vector<Arrival> arrivals;  // By shard, and then in order.
    std::vector<uint32_t> shard_starts;
    std::vector<uint32_t> indices;
    StateId first_number = 0;
  };

  // The first arrival of a key.
  struct First {
    const uint64_t* key;
    uint32_t hash;
    KeyIndex place;
  };

  struct alignas(64) Shard {
    std::vector<First> firsts;
    std::vector<uint32_t> slots;       // One more than an index of those, or 0.
    std::vector<uint32_t> new_counts;  // For each batch.
  };

  void Route(const KeyBatch& batch, Absent& absent) const;
  template <typename Words>
  void FindFirsts(std::span<const KeyBatch> batches, Words words, size_t shard);
  void Number(const KeyBatch& batch, uint32_t position);

  ThreadPool& pool_;
  size_t shard_count_ = 0;
  std::vector<Absent> absent_;
  std::vector<Shard> shards_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_SHARDED_ADDER_H_
