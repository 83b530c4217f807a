#include "checker/search/recent_keys.h"

#include <algorithm>
#include <bit>

#include "core/key_words.h"

namespace cq {
namespace {

// Well within a core's own cache.
constexpr size_t kWords = (size_t{128} << 10) / sizeof(uint64_t);
constexpr size_t kSlotsAhead = 24;

}  // namespace

RecentKeys::RecentKeys(const Key& stored)
    : words_(stored.size()),
      slot_mask_(std::bit_floor(std::max<size_t>(kWords / words_, 1)) - 1),
      slots_((slot_mask_ + 1) * words_) {
  for (size_t at = 0; at < slots_.size(); at += words_) {
    std::ranges::copy(stored, &slots_[at]);
  }
}

void RecentKeys::DropSeen(Expansion& expansion,
                          std::vector<uint64_t>& all_hashes) {
  const std::span<uint64_t> hashes = all_hashes;
  kept_before_.resize(std::max(kept_before_.size(), hashes.size() + 1));
  uint32_t* const kept_before = kept_before_.data();
  uint64_t* const keys = expansion.keys.data();
  uint64_t* const slots = slots_.data();
  const size_t mask = slot_mask_;
  kept_before[hashes.size()] = WithKeyWords(words_, [=](auto words) {
    const auto slot_of = [&](uint64_t hash) {
      return slots + (hash >> 8 & mask) * words;
    };
    size_t kept = 0;
    // Every key is copied, wanted or not: a branch would mispredict.
    for (size_t at = 0; at < hashes.size(); ++at) {
      if (at + kSlotsAhead < hashes.size()) {
        __builtin_prefetch(slot_of(hashes[at + kSlotsAhead]));
      }
      uint64_t* const slot = slot_of(hashes[at]);
      uint64_t difference = 0;
      for (size_t i = 0; i < words; ++i) {
        const uint64_t word = keys[at * words + i];
        difference |= slot[i] ^ word;
        slot[i] = keys[kept * words + i] = word;
      }
      hashes[kept] = hashes[at];
      kept_before[at] = kept;
      kept += static_cast<size_t>(difference != 0);
    }
    return kept;
  });
  for (uint32_t& end : expansion.ends) {
    end = kept_before[end];
  }
  all_hashes.resize(kept_before[hashes.size()]);
}

}  // namespace cq
