#include "checker/search/state_store.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <limits>
#include <mutex>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace cq {
namespace {

// Out of twelve slots. Beyond this, probes start to spill into further lines.
constexpr size_t kFullSlots = 9;
constexpr size_t kPrefetchDistance = 24;
constexpr StateId kRebuildBatch = 1024;

uint64_t Mix(uint64_t value, uint64_t odd) {
  const auto product = static_cast<unsigned __int128>(value) * odd;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

uint8_t Tag(uint64_t hash) { return static_cast<uint8_t>(hash); }

uint64_t LoadWord(const std::byte* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

}  // namespace

uint32_t StateStore::Bucket::Matching(uint8_t tag) const {
#if defined(__SSE2__)
  const auto equal = static_cast<uint32_t>(_mm_movemask_epi8(
      _mm_cmpeq_epi8(_mm_load_si128(reinterpret_cast<const __m128i*>(this)),
                     _mm_set1_epi8(static_cast<char>(tag)))));
#else
  uint32_t equal = 0;
  for (int slot = 0; slot < kSlots; ++slot) {
    equal |= uint32_t{tags[slot] == tag} << slot;
  }
#endif
  return equal & ((1U << used) - 1);
}

StateStore::StateStore(int key_bits, MemoryBudget& budget, uint64_t hash_mask)
    : words_((key_bits + 63) / 64),
      key_bytes_((key_bits + 7) / 8),
      last_word_mask_(~uint64_t{0} >> (words_ * size_t{64} - key_bytes_ * 8)),
      hash_mask_(hash_mask),
      budget_(budget),
      arena_(budget),
      buckets_(budget) {}

void StateStore::Hash(const uint64_t* keys, std::span<uint64_t> hashes) const {
  const int words = words_;
  const uint64_t mask = hash_mask_;
  for (uint64_t& out : hashes) {
    uint64_t hash = 0x243f6a8885a308d3;
    for (int i = 0; i < words; ++i) {
      hash = Mix(hash ^ *keys++, 0x9e3779b97f4a7c15);
    }
    out = Mix(hash, 0xd6e8feb86659fd93) & mask;
  }
}

StateStore::Bucket* StateStore::Home(uint64_t hash) const {
  return &buckets_[(hash >> 32) * buckets_.size() >> 32];
}

StateStore::Bucket* StateStore::Next(Bucket* bucket) const {
  return bucket == &buckets_.back() ? buckets_.data() : bucket + 1;
}

template <int kWords>
bool StateStore::Holds(StateId id, const uint64_t* key) const {
  const int last = (kWords != 0 ? kWords : words_) - 1;
  const std::byte* const stored = arena_.data() + id * key_bytes_;
  uint64_t difference =
      (LoadWord(stored + last * 8) & last_word_mask_) ^ key[last];
  for (int i = 0; i < last; ++i) {
    difference |= LoadWord(stored + i * 8) ^ key[i];
  }
  return difference == 0;
}

template <int kWords>
[[gnu::always_inline]] inline std::optional<StateId> StateStore::Probe(
    const uint64_t* key, uint64_t hash, Bucket*& bucket) const {
  for (bucket = Home(hash);; bucket = Next(bucket)) {
    for (uint32_t slots = bucket->Matching(Tag(hash)); slots != 0;
         slots &= slots - 1) {
      const StateId id = bucket->ids[std::countr_zero(slots)];
      if (Holds<kWords>(id, key)) {
        return id;
      }
    }
    if (bucket->used < kSlots) [[likely]] {
      return std::nullopt;
    }
  }
}

template <int kWords>
void StateStore::AddAll(const uint64_t* keys, std::span<const uint64_t> hashes,
                        StateId* ids) {
  const int words = kWords != 0 ? kWords : words_;
  const size_t count = hashes.size();
  for (size_t i = 0; i < std::min(count, kPrefetchDistance); ++i) {
    __builtin_prefetch(Home(hashes[i]));
  }
  for (size_t i = 0; i < count; ++i, keys += words) {
    __builtin_prefetch(
        Home(hashes[std::min(i + kPrefetchDistance, count - 1)]));
    Bucket* bucket = nullptr;
    if (const auto id = Probe<kWords>(keys, hashes[i], bucket)) {
      ids[i] = *id;
      continue;
    }
    // Whole words run past the key's end, into room that the next key takes.
    std::memcpy(arena_.data() + size_ * key_bytes_, keys, words * size_t{8});
    const uint32_t slot = bucket->used++;
    bucket->tags[slot] = Tag(hashes[i]);
    bucket->ids[slot] = ids[i] = size_++;
  }
}

bool StateStore::Add(const uint64_t* keys, std::span<const uint64_t> hashes,
                     StateId* ids) {
  if (!MakeRoom(hashes.size())) {
    return false;
  }
  if (words_ == 1) {
    AddAll<1>(keys, hashes, ids);
  } else if (words_ == 2) {
    AddAll<2>(keys, hashes, ids);
  } else {
    AddAll<0>(keys, hashes, ids);
  }
  return true;
}

std::optional<StateId> StateStore::Find(const Key& key) const {
  uint64_t hash = 0;
  Hash(key.data(), {&hash, 1});
  Bucket* bucket = nullptr;
  return Probe<0>(key.data(), hash, bucket);
}

bool StateStore::MakeRoom(size_t more) {
  const size_t states = size_ + more;
  if (states >= std::numeric_limits<StateId>::max()) {
    return false;
  }
  const size_t arena_bytes = states * key_bytes_ + sizeof(uint64_t);
  if (arena_bytes > arena_.bytes()) {
    const std::unique_lock lock(arena_mutex_);
    if (!arena_.Reserve(arena_bytes)) {
      return false;
    }
  }
  if (states < buckets_.size() * kFullSlots) {
    return true;
  }

  // Near the limit, the table takes only its share of what is left.
  const size_t needed = states / kFullSlots + 1;
  const size_t spendable = budget_.available_bytes() + arena_.bytes() +
                           buckets_.size() * sizeof(Bucket);
  const size_t affordable =
      spendable / (sizeof(Bucket) + kFullSlots * key_bytes_);
  const size_t wanted =
      std::min(affordable, std::bit_ceil(std::max<size_t>(needed, 256)));
  const bool worthwhile =
      wanted >= needed && wanted > buckets_.size() * 33 / 32;
  if (!worthwhile || !buckets_.AssignZeroes(wanted)) {
    return false;
  }
  Rebuild();
  return true;
}

void StateStore::Rebuild() {
  std::vector<uint64_t> keys;
  std::vector<uint64_t> hashes;
  for (size_t first = 0; first < size_; first += kRebuildBatch) {
    const size_t count = std::min<size_t>(kRebuildBatch, size_ - first);
    ReadKeys(first, first + count, keys);
    hashes.resize(count);
    Hash(keys.data(), hashes);
    for (size_t i = 0; i < count; ++i) {
      __builtin_prefetch(
          Home(hashes[std::min(i + 2 * kPrefetchDistance, count - 1)]));
      Bucket* bucket = Home(hashes[i]);
      while (bucket->used == kSlots) {
        bucket = Next(bucket);
      }
      const uint32_t slot = bucket->used++;
      bucket->tags[slot] = Tag(hashes[i]);
      bucket->ids[slot] = static_cast<StateId>(first + i);
    }
  }
}

void StateStore::ReadKeys(StateId first, StateId end,
                          std::vector<uint64_t>& keys) const {
  const size_t words = words_;
  const size_t key_bytes = key_bytes_;
  keys.resize((end - first) * words);
  const std::shared_lock lock(arena_mutex_);
  const std::byte* stored = arena_.data() + first * key_bytes;
  const std::byte* const stored_end = arena_.data() + end * key_bytes;
  for (uint64_t* key = keys.data(); stored != stored_end;
       stored += key_bytes, key += words) {
    if (stored + words * 8 > stored_end) {
      // Another thread may be writing the bytes that follow the last key.
      key[words - 1] = 0;
      std::memcpy(key, stored, key_bytes);
      continue;
    }
    for (size_t i = 0; i + 1 < words; ++i) {
      key[i] = LoadWord(stored + i * 8);
    }
    key[words - 1] = LoadWord(stored + (words - 1) * 8) & last_word_mask_;
  }
}

Key StateStore::KeyOf(StateId id) const {
  Key key;
  ReadKeys(id, id + 1, key);
  return key;
}

}  // namespace cq
