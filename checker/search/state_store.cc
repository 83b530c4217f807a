#include "checker/search/state_store.h"

#include <algorithm>
#include <mutex>
#include <utility>

namespace cq {
namespace {

// Below this, nobody would trade speed for memory.
constexpr uint64_t kSmallBytes = uint64_t{256} << 20;
constexpr size_t kCopyBatch = 512;

}  // namespace

StateStore::StateStore(int key_bits, MemoryBudget& budget, uint64_t hash_mask)
    : words_((key_bits + 63) / 64),
      hash_mask_(hash_mask),
      budget_(budget),
      try_parts_at_bytes_(std::min(kSmallBytes, budget.limit_bytes() / 4)),
      whole_(std::make_unique<KeySet>(key_bits, budget, hash_mask)) {}

bool StateStore::Add(const uint64_t* keys, std::span<const uint64_t> hashes,
                     StateId* ids) {
  if (whole_ && whole_->bytes() > try_parts_at_bytes_ &&
      std::cmp_greater(words_, PartedKeySet::kPartWords)) {
    TryParts();
    // Parts repeat more as a search goes on, so another try may do better.
    try_parts_at_bytes_ = whole_ ? whole_->bytes() * 3 / 2 : 0;
  }
  const bool added = whole_ ? whole_->Add(keys, hashes, ids)
                            : parted_->Add(keys, hashes.size(), ids);
  size_ = whole_ ? whole_->size() : parted_->size();
  return added;
}

void StateStore::TryParts() {
  auto parted = std::make_unique<PartedKeySet>(words_, budget_, hash_mask_);
  std::vector<uint64_t> keys;
  std::vector<StateId> ids(kCopyBatch);
  for (size_t first = 0; first < size_; first += kCopyBatch) {
    const size_t count = std::min(kCopyBatch, size_ - first);
    whole_->ReadKeys(first, first + count, keys);
    if (!parted->Add(keys.data(), count, ids.data()) ||
        parted->bytes() > whole_->bytes() * 3 / 4) {
      return;
    }
  }
  const std::unique_lock lock(mutex_);
  parted_ = std::move(parted);
  whole_.reset();
}

std::optional<StateId> StateStore::Find(const Key& key) const {
  return whole_ ? whole_->Find(key.data()) : parted_->Find(key.data());
}

void StateStore::ReadKeys(StateId first, StateId end,
                          std::vector<uint64_t>& keys) const {
  const std::shared_lock lock(mutex_);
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
