#include "fuzz/store/corpus.h"

#include <algorithm>
#include <climits>
#include <utility>

namespace cq {
namespace {

constexpr int kUnreached = INT_MAX;

}  // namespace

Corpus::Corpus(size_t features)
    : holders_(features, entries_.end()), to_beat_(features, kUnreached) {}

bool Corpus::Offer(std::string_view moves, int steps,
                   std::span<const uint32_t> features,
                   const std::string& file) {
  const auto takes = [&](uint32_t feature) {
    return steps < to_beat_[feature];
  };
  if (std::ranges::none_of(features, takes)) {
    if (!file.empty()) {
      dropped_files_.push_back(file);
    }
    return false;
  }
  const auto entry =
      entries_.insert(entries_.end(), {std::string(moves), steps, 0, file});
  for (const uint32_t feature : features) {
    if (!takes(feature)) {
      continue;
    }
    // Requiring a quarter fewer steps keeps the files from changing constantly.
    to_beat_[feature] = steps - steps / 4;
    ++entry->features_held;
    const auto loser = std::exchange(holders_[feature], entry);
    if (loser != entries_.end() && --loser->features_held == 0) {
      if (!loser->file.empty()) {
        dropped_files_.push_back(loser->file);
      }
      entries_.erase(loser);
    }
  }
  return true;
}

uint64_t Corpus::Coverage(uint32_t first) const {
  return std::count_if(to_beat_.begin() + first, to_beat_.end(),
                       [](int to_beat) { return to_beat != kUnreached; });
}

}  // namespace cq
