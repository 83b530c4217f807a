#include "checker/search/sharded_adder.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/key_words.h"

namespace cq {
namespace {

// Several for each thread, so that none waits long for the last.
constexpr size_t kShardsPerThread = 8;
constexpr size_t kMostShards = 256;

// These are bits that the set itself does not use.
size_t ShardOf(uint64_t hash, size_t shards) {
  return hash >> 8 & (shards - 1);
}

}  // namespace

bool ShardedAdder::Add(std::span<const KeyBatch> batches, KeySet& set) {
  if (pool_.threads() == 1 || batches.size() == 1) {
    size_t most = 0;
    for (const KeyBatch& batch : batches) {
      most += batch.hashes.size();
    }
    if (most != 0 && !set.MakeRoom(most, pool_)) {
      return false;
    }
    for (const KeyBatch& batch : batches) {
      set.Add(batch);
    }
    return true;
  }
  shard_count_ =
      std::min(std::bit_ceil(kShardsPerThread * pool_.threads()), kMostShards);
  shards_.resize(std::max(shards_.size(), shard_count_));
  absent_.resize(std::max(absent_.size(), batches.size()));
  pool_.ForEach(batches.size(), [&](int /*thread*/, size_t i) {
    set.FindAll(batches[i]);
    Route(batches[i], absent_[i]);
  });
  if (std::ranges::all_of(
          std::span(absent_).first(batches.size()),
          [](const Absent& one) { return one.arrivals.empty(); })) {
    return true;
  }
  pool_.ForEach(shard_count_, [&](int /*thread*/, size_t shard) {
    WithKeyWords(set.key_words(),
                 [&](auto words) { FindFirsts(batches, words, shard); });
  });
  size_t added = 0;
  for (size_t i = 0; i < batches.size(); ++i) {
    absent_[i].first_number = set.size() + added;
    for (const Shard& shard : std::span(shards_).first(shard_count_)) {
      added += shard.new_counts[i];
    }
  }
  if (!set.MakeRoom(added, pool_)) {
    return false;
  }
  pool_.ForEach(batches.size(), [&](int /*thread*/, size_t i) {
    Number(batches[i], i);
    set.Place(batches[i], absent_[i].indices);
  });
  set.Extend(added);
  pool_.ForEach(batches.size(), [&](int /*thread*/, size_t i) {
    for (const auto& [hash, index, first] : absent_[i].arrivals) {
      const StateId id = batches[first.batch].ids[first.index];
      StateId unused = 0;
      // Other threads read the number of a first arrival, so do not write it.
      (first == KeyIndex{static_cast<uint32_t>(i), index}
           ? unused
           : batches[i].ids[index]) = id;
    }
  });
  return true;
}

void ShardedAdder::Route(const KeyBatch& batch, Absent& absent) const {
  std::vector<uint32_t>& indices = absent.indices;
  indices.resize(batch.hashes.size());
  size_t count = 0;
  for (uint32_t i = 0; i < batch.hashes.size(); ++i) {
    indices[count] = i;
    count += batch.ids[i] == KeySet::kAbsent ? 1 : 0;
  }
  indices.resize(count);

  // Each start is one place late, and moves up as its shard's arrivals are put.
  std::vector<uint32_t>& starts = absent.shard_starts;
  starts.assign(shard_count_ + 2, 0);
  for (const uint32_t i : indices) {
    ++starts[ShardOf(batch.hashes[i], shard_count_) + 2];
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  absent.arrivals.resize(count);
  for (const uint32_t i : indices) {
    const uint64_t hash = batch.hashes[i];
    absent.arrivals[starts[ShardOf(hash, shard_count_) + 1]++] = {
        static_cast<uint32_t>(hash >> 16), i};
  }
}

template <typename Words>
void ShardedAdder::FindFirsts(std::span<const KeyBatch> batches, Words words,
                              size_t shard) {
  const auto arrivals_of = [&](size_t batch) {
    Absent& absent = absent_[batch];
    return std::span(absent.arrivals.data() + absent.shard_starts[shard],
                     absent.arrivals.data() + absent.shard_starts[shard + 1]);
  };
  size_t count = 0;
  for (size_t batch = 0; batch < batches.size(); ++batch) {
    count += arrivals_of(batch).size();
  }
  Shard& own = shards_[shard];
  own.slots.assign(std::bit_ceil(3 * count + 1), 0);
  own.firsts.resize(std::max(own.firsts.size(), count));
  own.new_counts.resize(batches.size());
  uint32_t* const slots = own.slots.data();
  First* const firsts = own.firsts.data();
  const size_t mask = own.slots.size() - 1;
  uint32_t found = 0;
  for (uint32_t batch = 0; batch < batches.size(); ++batch) {
    const uint32_t before = found;
    for (Arrival& arrival : arrivals_of(batch)) {
      const uint64_t* const key =
          batches[batch].keys + arrival.index * size_t{words};
      const auto is_same = [&](const First& first) {
        bool same = first.hash == arrival.hash;
        for (size_t i = 0; same && i < words; ++i) {
          same = first.key[i] == key[i];
        }
        return same;
      };
      size_t at = arrival.hash & mask;
      while (slots[at] != 0 && !is_same(firsts[slots[at] - 1])) {
        at = (at + 1) & mask;
      }
      if (slots[at] == 0) {
        firsts[found] = {key, arrival.hash, {batch, arrival.index}};
        slots[at] = ++found;
      }
      arrival.first = firsts[slots[at] - 1].place;
    }
    own.new_counts[batch] = found - before;
  }
}

// Leaves only the new keys in `indices`.
void ShardedAdder::Number(const KeyBatch& batch, uint32_t position) {
  Absent& absent = absent_[position];
  for (const Arrival& arrival : absent.arrivals) {
    batch.ids[arrival.index] =
        arrival.first == KeyIndex{position, arrival.index} ? 0
                                                           : KeySet::kAbsent;
  }
  // A branch would mispredict.
  size_t count = 0;
  for (const uint32_t i : absent.indices) {
    absent.indices[count] = i;
    count += batch.ids[i] == 0 ? 1 : 0;
  }
  absent.indices.resize(count);
  StateId next = absent.first_number;
  for (const uint32_t i : absent.indices) {
    batch.ids[i] = next++;
  }
}

uint64_t ShardedAdder::bytes() const {
  uint64_t total = 0;
  for (const Absent& absent : absent_) {
    total += absent.arrivals.capacity() * sizeof(Arrival) +
             absent.indices.capacity() * sizeof(uint32_t);
  }
  for (const Shard& shard : shards_) {
    total += shard.slots.capacity() * sizeof(uint32_t) +
             shard.firsts.capacity() * sizeof(First);
  }
  return total;
}

}  // namespace cq
