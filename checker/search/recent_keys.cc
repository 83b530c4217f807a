#include "checker/search/recent_keys.h"

#include <algorithm>
#include <bit>

#include "checker/search/key_words.h"

namespace cq {
namespace {

// Well within a core's own cache.
constexpr size_t kWords = (size_t{256} << 10) / sizeof(uint64_t);

}  // namespace

RecentKeys::RecentKeys(const Key& stored)
    : words_(stored.size()),
      slot_mask_(std::bit_floor(std::max<size_t>(kWords / words_, 1)) - 1),
      slots_((slot_mask_ + 1) * words_) {
  for (size_t at = 0; at < slots_.size(); at += words_) {
    std::ranges::copy(stored, &slots_[at]);
  }
}

size_t RecentKeys::DropSeen(uint64_t* keys, std::span<uint64_t> hashes) {
  return WithKeyWords(
      words_, [=, slots = slots_.data(), mask = slot_mask_](auto words) {
        size_t kept = 0;
        const uint64_t* key = keys;
        // Every key is copied, wanted or not: a branch would mispredict.
        for (const uint64_t hash : hashes) {
          uint64_t* const slot = slots + (hash >> 8 & mask) * words;
          uint64_t difference = 0;
          for (size_t i = 0; i < words; ++i) {
            const uint64_t word = *key++;
            difference |= slot[i] ^ word;
            slot[i] = keys[kept * words + i] = word;
          }
          hashes[kept] = hash;
          kept += static_cast<size_t>(difference != 0);
        }
        return kept;
      });
}

}  // namespace cq
