#include "checker/search/key_set.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstring>

#include "core/key_words.h"

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

namespace cq {
namespace {

// Out of twelve slots. Beyond this, probes start to spill into further lines.
constexpr size_t kFullSlots = 10;
// How many probes ahead each kind of memory is asked for.
constexpr size_t kBucketsAhead = 64;
constexpr size_t kKeysAhead = 24;
constexpr size_t kRebuildBatch = 2048;
constexpr size_t kRebuildJob = 32 * kRebuildBatch;
constexpr size_t kClearedBuckets = 32 << 10;

uint64_t Mix(uint64_t value, uint64_t odd) {
  const auto product = static_cast<unsigned __int128>(value) * odd;
  return static_cast<uint64_t>(product) ^ static_cast<uint64_t>(product >> 64);
}

uint8_t Tag(uint64_t hash) { return static_cast<uint8_t>(hash); }

void Prefetch(uintptr_t address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): it is never dereferenced.
  __builtin_prefetch(reinterpret_cast<const void*>(address));
}

uint64_t LoadWord(const std::byte* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof(word));
  return word;
}

}  // namespace

uint32_t KeySet::Bucket::Matching(uint8_t tag) const {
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

bool KeySet::Bucket::TryAppend(uint8_t tag, StateId id) {
  const std::atomic_ref count(used);
  for (uint32_t slot = count.load(std::memory_order_relaxed); slot < kSlots;) {
    if (count.compare_exchange_weak(slot, slot + 1,
                                    std::memory_order_relaxed)) {
      tags[slot] = tag;
      ids[slot] = id;
      return true;
    }
  }
  return false;
}

KeySet::KeySet(int key_bits, MemoryBudget& budget, uint64_t hash_mask)
    : words_((key_bits + 63) / 64),
      key_bytes_((key_bits + 7) / 8),
      last_word_mask_(~uint64_t{0} >> (words_ * size_t{64} - key_bytes_ * 8)),
      hash_mask_(hash_mask),
      budget_(budget),
      arena_(budget),
      buckets_(budget) {}

void HashKeys(const uint64_t* keys, size_t key_words, uint64_t mask,
              std::span<uint64_t> hashes) {
  WithKeyWords(key_words, [&](auto words) {
    for (uint64_t& out : hashes) {
      uint64_t hash = 0x243f6a8885a308d3;
      for (size_t i = 0; i < words; ++i) {
        hash = Mix(hash ^ *keys++, 0x9e3779b97f4a7c15);
      }
      out = Mix(hash, 0xd6e8feb86659fd93) & mask;
    }
  });
}

// The table and the arena, as values that a loop can keep in registers.
template <typename Words>
class KeySet::Prober {
 public:
  Prober(const KeySet& store, Words words)
      : buckets_(store.buckets_.span()),
        arena_(store.arena_.data()),
        words_(words),
        key_bytes_(store.key_bytes_),
        last_word_mask_(store.last_word_mask_) {}

  void PrefetchBucket(uint64_t hash) const { __builtin_prefetch(Home(hash)); }

  // For a loop that does little else: the second-level cache can wait for many
  // more lines at once than the first.
  void PrefetchBucketFar(uint64_t hash) const {
    __builtin_prefetch(Home(hash), /*rw=*/0, /*locality=*/2);
  }

  // Fetches what a probe will read after its bucket, which must have arrived:
  // the key that matches, or else the bucket that a full one spills into.
  void PrefetchBeyond(uint64_t hash) const {
    const Bucket* const bucket = Home(hash);
    const uint32_t slots = bucket->Matching(Tag(hash));
    const StateId id =
        bucket->ids[std::countr_zero(slots | 1U << (kSlots - 1))];
    const auto key = reinterpret_cast<uintptr_t>(KeyAt(id));
    const auto spill =
        reinterpret_cast<uintptr_t>(bucket + (bucket->used == kSlots));
    // With masks, since a branch would mispredict.
    const uintptr_t matches = -uintptr_t{slots != 0};
    Prefetch((key & matches) | (spill & ~matches));
    if (words_ > 2) {
      Prefetch(((key + key_bytes_ - 1) & matches) | (spill & ~matches));
    }
  }

  bool Holds(StateId id, const uint64_t* key) const {
    const size_t last = words_ - 1;
    const std::byte* const stored = KeyAt(id);
    uint64_t difference =
        (LoadWord(stored + last * 8) & last_word_mask_) ^ key[last];
    for (size_t i = 0; i < last; ++i) {
      difference |= LoadWord(stored + i * 8) ^ key[i];
    }
    return difference == 0;
  }

  // Returns the key's number, or else the bucket where it belongs.
  [[gnu::always_inline]] std::optional<StateId> Probe(const uint64_t* key,
                                                      uint64_t hash,
                                                      Bucket*& bucket) const {
    for (bucket = Home(hash);; bucket = Next(bucket)) {
      for (uint32_t slots = bucket->Matching(Tag(hash)); slots != 0;
           slots &= slots - 1) {
        const StateId id = bucket->ids[std::countr_zero(slots)];
        if (Holds(id, key)) {
          return id;
        }
      }
      if (bucket->used < kSlots) [[likely]] {
        return std::nullopt;
      }
    }
  }

  // Where a key belongs that is known to be absent.
  Bucket* FirstWithRoom(uint64_t hash) const {
    Bucket* bucket = Home(hash);
    while (bucket->used == kSlots) {
      bucket = Next(bucket);
    }
    return bucket;
  }

  void AppendBesideOthers(uint64_t hash, StateId id) const {
    for (Bucket* bucket = Home(hash); !bucket->TryAppend(Tag(hash), id);) {
      bucket = Next(bucket);
    }
  }

  // Probes for each key, and gives `on_absent` the index and the bucket of each
  // that is not there. That returns its number.
  template <typename OnAbsent>
  void ProbeAll(const KeyBatch& batch, OnAbsent on_absent) const {
    const auto [first_key, hashes, ids] = batch;
    const size_t count = hashes.size();
    for (size_t i = 0; i < std::min(count, kBucketsAhead); ++i) {
      PrefetchBucket(hashes[i]);
    }
    for (size_t i = 0; i < std::min(count, kKeysAhead); ++i) {
      PrefetchBeyond(hashes[i]);
    }
    const uint64_t* key = first_key;
    for (size_t i = 0; i < count; ++i, key += words_) {
      if (i + kBucketsAhead < count) {
        PrefetchBucket(hashes[i + kBucketsAhead]);
      }
      if (i + kKeysAhead < count) {
        PrefetchBeyond(hashes[i + kKeysAhead]);
      }
      Bucket* bucket = nullptr;
      const std::optional<StateId> id = Probe(key, hashes[i], bucket);
      ids[i] = id ? *id : on_absent(i, bucket);
    }
  }

  void StoreExactly(StateId id, const uint64_t* key) const {
    std::memcpy(KeyAt(id), key, key_bytes_);
  }

  // Whole words run past the key's end, into room that the next key takes.
  void Store(StateId id, const uint64_t* key) const {
    for (size_t i = 0; i < words_; ++i) {
      std::memcpy(KeyAt(id) + i * 8, key + i, 8);
    }
  }

 private:
  Bucket* Home(uint64_t hash) const {
    return &buckets_[(hash >> 32) * buckets_.size() >> 32];
  }

  Bucket* Next(Bucket* bucket) const {
    return bucket == &buckets_.back() ? buckets_.data() : bucket + 1;
  }

  std::byte* KeyAt(StateId id) const { return arena_ + id * key_bytes_; }

  const std::span<Bucket> buckets_;
  std::byte* const arena_;
  const Words words_;
  const size_t key_bytes_;
  const uint64_t last_word_mask_;
};

void KeySet::Add(const KeyBatch& batch) {
  WithKeyWords(words_, [&](auto words) {
    const Prober<decltype(words)> prober(*this, words);
    StateId size = size_;
    prober.ProbeAll(batch, [&, batch](size_t i, Bucket* bucket) {
      prober.Store(size, batch.keys + i * words);
      bucket->Append(Tag(batch.hashes[i]), size);
      return size++;
    });
    size_ = size;
  });
}

void KeySet::FindAll(const KeyBatch& batch) const {
  if (size_ == 0) {
    std::fill_n(batch.ids, batch.hashes.size(), kAbsent);
    return;
  }
  WithKeyWords(words_, [&](auto words) {
    Prober<decltype(words)>(*this, words)
        .ProbeAll(batch,
                  [](size_t /*i*/, Bucket* /*bucket*/) { return kAbsent; });
  });
}

void KeySet::Place(const KeyBatch& batch, std::span<const uint32_t> indices) {
  WithKeyWords(words_, [&](auto words) {
    const Prober<decltype(words)> prober(*this, words);
    for (size_t at = 0; at < indices.size(); ++at) {
      const uint64_t* const key = batch.keys + indices[at] * size_t{words};
      // The room after the last few belongs to another thread.
      if ((indices.size() - at) * key_bytes_ >= words * sizeof(uint64_t)) {
        prober.Store(batch.ids[indices[at]], key);
      } else {
        prober.StoreExactly(batch.ids[indices[at]], key);
      }
    }
    for (size_t at = 0; at < indices.size() + kKeysAhead; ++at) {
      if (at < indices.size()) {
        prober.PrefetchBucket(batch.hashes[indices[at]]);
      }
      if (at >= kKeysAhead) {
        const size_t i = indices[at - kKeysAhead];
        prober.AppendBesideOthers(batch.hashes[i], batch.ids[i]);
      }
    }
  });
}

std::optional<StateId> KeySet::Find(const uint64_t* key) const {
  if (size_ == 0) {
    return std::nullopt;
  }
  uint64_t hash = 0;
  Hash(key, {&hash, 1});
  Bucket* bucket = nullptr;
  return Prober<size_t>(*this, words_).Probe(key, hash, bucket);
}

bool KeySet::MakeRoom(size_t more, ThreadPool& pool) {
  const size_t states = size_ + more;
  if (states >= kAbsent) {
    return false;
  }
  const size_t arena_bytes = states * key_bytes_ + sizeof(uint64_t);
  if (!arena_.Reserve(arena_bytes)) {
    return false;
  }
  if (states < buckets_.size() * kFullSlots) {
    return true;
  }

  // Near the limit, the table takes only its share of what is left.
  const size_t needed = states / kFullSlots + 1;
  const size_t spendable = budget_.available_bytes() + bytes();
  const size_t affordable =
      spendable / (sizeof(Bucket) + kFullSlots * key_bytes_);
  const size_t wanted =
      std::min(affordable, std::bit_ceil(std::max<size_t>(needed, 256)));
  const bool worthwhile =
      wanted >= needed && wanted > buckets_.size() * 33 / 32;
  if (!worthwhile || !buckets_.ReserveMore(wanted - buckets_.size())) {
    return false;
  }
  // New pages are zero already.
  const std::span<Bucket> old = buckets_.span();
  pool.ForEach((old.size() + kClearedBuckets - 1) / kClearedBuckets,
               [&](int /*thread*/, size_t job) {
                 const std::span<Bucket> rest =
                     old.subspan(job * kClearedBuckets);
                 std::fill_n(rest.begin(),
                             std::min(rest.size(), kClearedBuckets), Bucket());
               });
  buckets_.ExtendReserved(wanted - old.size());
  Rebuild(pool);
  return true;
}

void KeySet::Rebuild(ThreadPool& pool) {
  pool.ForEach((size_ + kRebuildJob - 1) / kRebuildJob,
               [&](int /*thread*/, size_t job) {
                 Reinsert(job * kRebuildJob,
                          std::min<size_t>((job + 1) * kRebuildJob, size_),
                          /*is_alone=*/pool.threads() == 1);
               });
}

void KeySet::Reinsert(StateId start, StateId end, bool is_alone) {
  const Prober<size_t> prober(*this, words_);
  std::vector<uint64_t> keys;
  std::vector<uint64_t> hashes;
  for (size_t first = start; first < end; first += kRebuildBatch) {
    const size_t count = std::min<size_t>(kRebuildBatch, end - first);
    ReadKeys(first, first + count, keys);
    hashes.resize(count);
    Hash(keys.data(), hashes);
    for (size_t i = 0; i < count + kBucketsAhead; ++i) {
      if (i < count) {
        prober.PrefetchBucketFar(hashes[i]);
      }
      if (i < kBucketsAhead) {
        continue;
      }
      const uint64_t hash = hashes[i - kBucketsAhead];
      const StateId id = first + i - kBucketsAhead;
      if (is_alone) {
        prober.FirstWithRoom(hash)->Append(Tag(hash), id);
      } else {
        prober.AppendBesideOthers(hash, id);
      }
    }
  }
}

void KeySet::ReadKeys(StateId first, StateId end,
                      std::vector<uint64_t>& keys) const {
  keys.resize(static_cast<size_t>(end - first) * words_);
  WithKeyWords(
      words_, [&, key_bytes = key_bytes_, mask = last_word_mask_](auto words) {
        const std::byte* stored = arena_.data() + first * key_bytes;
        const std::byte* const stored_end = arena_.data() + end * key_bytes;
        // The arena has a word to spare.
        for (uint64_t* key = keys.data(); stored != stored_end;
             stored += key_bytes, key += words) {
          for (size_t i = 0; i + 1 < words; ++i) {
            key[i] = LoadWord(stored + i * 8);
          }
          key[words - 1] = LoadWord(stored + (words - 1) * 8) & mask;
        }
      });
}

void KeySet::Gather(std::span<const StateId> ids, uint64_t* keys,
                    size_t stride) const {
  const auto* const arena = reinterpret_cast<const uint64_t*>(arena_.data());
  WithKeyWords(words_, [&](auto words) {
    for (const StateId id : ids) {
      std::memcpy(keys, arena + id * size_t{words}, words * sizeof(uint64_t));
      keys += stride;
    }
  });
}

}  // namespace cq
