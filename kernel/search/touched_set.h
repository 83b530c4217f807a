// What a thread's steps have touched: the addresses of chunks, and the numbers
// of the other threads whose stacks they have used.

#ifndef CQCHECK_KERNEL_SEARCH_TOUCHED_SET_H_
#define CQCHECK_KERNEL_SEARCH_TOUCHED_SET_H_

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace cq::kernel {

class TouchedSet {
 public:
  // Most steps touch the same few chunks many times, and sorting is slow.
  void Add(uint32_t place) {
    if (std::exchange(recent_[SlotOf(place)], ~place) != ~place) {
      places_.push_back(place);
    }
  }

  void Clear() {
    for (const uint32_t place : places_) {
      recent_[SlotOf(place)] = 0;
    }
    places_.clear();
  }

  std::span<const uint32_t> Sorted() {
    std::ranges::sort(places_);
    places_.erase(std::ranges::unique(places_).begin(), places_.end());
    return places_;
  }

 private:
  static constexpr int kSlotBits = 10;

  static uint32_t SlotOf(uint32_t place) {
    return place * 0x9e3779b1 >> (32 - kSlotBits);
  }

  std::array<uint32_t, 1 << kSlotBits> recent_ = {};
  std::vector<uint32_t> places_;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_TOUCHED_SET_H_
