#include "checker/search/state_store.h"

#include <algorithm>
#include <utility>

namespace cq {
namespace {

// Below this size, saving memory is not worth any speed.
constexpr uint64_t kSmallBytes = uint64_t{256} << 20;
// This many keys fit in the cache.
constexpr size_t kBatchKeys = 2048;

}  // namespace

StateStore::StateStore(int key_bits, MemoryBudget& budget, ThreadPool& pool,
                       uint64_t hash_mask)
    : words_((key_bits + 63) / 64),
      hash_mask_(hash_mask),
      budget_(budget),
      try_parts_at_bytes_(std::min(kSmallBytes, budget.limit_bytes() / 4)),
      adder_(pool),
      whole_(std::make_unique<KeySet>(key_bits, budget, hash_mask)) {}

bool StateStore::Add(std::span<const KeyBatch> batches) {
  if (whole_ && whole_->bytes() > try_parts_at_bytes_ &&
      std::cmp_greater(words_, PartedKeySet::kPartWords)) {
    TryParts();
    // Parts repeat more as a search goes on, so another try may do better.
    try_parts_at_bytes_ = whole_ ? whole_->bytes() * 3 / 2 : 0;
  }
  const bool added =
      whole_ ? adder_.Add(batches, *whole_) : parted_->Add(batches, adder_);
  size_ = whole_ ? whole_->size() : parted_->size();
  return added;
}

std::vector<KeyBatch> StateStore::Split(std::span<const uint64_t> keys,
                                        std::vector<uint64_t>& hashes,
                                        std::vector<StateId>& ids) {
  hashes.resize(keys.size() / words_);
  ids.resize(hashes.size());
  std::vector<KeyBatch> batches((hashes.size() + kBatchKeys - 1) / kBatchKeys);
  adder_.pool().ForEach(batches.size(), [&](int /*thread*/, size_t i) {
    const size_t first = i * kBatchKeys;
    const std::span own = std::span(hashes).subspan(
        first, std::min(kBatchKeys, hashes.size() - first));
    batches[i] = {&keys[first * words_], own, &ids[first]};
    Hash(batches[i].keys, own);
  });
  return batches;
}

bool StateStore::Add(std::span<const uint64_t> keys,
                     std::vector<StateId>& ids) {
  std::vector<uint64_t> hashes;
  return Add(Split(keys, hashes, ids));
}

void StateStore::TryParts() {
  auto parted = std::make_unique<PartedKeySet>(words_, budget_, hash_mask_);
  const int threads = adder_.pool().threads();
  const size_t step = threads == 1 ? kBatchKeys / 4 : 4 * kBatchKeys * threads;
  std::vector<uint64_t> keys;
  std::vector<uint64_t> hashes;
  std::vector<StateId> ids;
  for (size_t first = 0; first < size_; first += step) {
    whole_->ReadKeys(first, std::min<size_t>(first + step, size_), keys);
    if (!parted->Add(Split(keys, hashes, ids), adder_) ||
        parted->bytes() > whole_->bytes() * 3 / 4) {
      return;
    }
  }
  parted_ = std::move(parted);
  whole_.reset();
}

std::optional<StateId> StateStore::Find(const Key& key) const {
  return whole_ ? whole_->Find(key.data()) : parted_->Find(key.data());
}

void StateStore::ReadKeys(StateId first, StateId end,
                          std::vector<uint64_t>& keys) const {
  if (whole_) {
    whole_->ReadKeys(first, end, keys);
  } else {
    parted_->ReadKeys(first, end, keys);
  }
}

Key StateStore::KeyOf(StateId id) const {
  Key key;
  ReadKeys(id, id + 1, key);
  return key;
}

}  // namespace cq
