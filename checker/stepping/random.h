// A small, fast generator (SplitMix64) whose output depends on its seed alone.
// Abseil's generators change their sequences from one process to the next.

#ifndef CQCHECK_CHECKER_STEPPING_RANDOM_H_
#define CQCHECK_CHECKER_STEPPING_RANDOM_H_

#include <bit>
#include <cstdint>

namespace cq {

class Random {
 public:
  explicit Random(uint64_t seed) : state_(seed) {}

  uint64_t Next() {
    uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
  }

  // `count` is at most 2^32. The result is 0 if `count` is.
  uint32_t Below(uint64_t count) { return (Next() >> 32) * count >> 32; }

  bool OneIn(uint32_t count) { return Below(count) == 0; }

  // As Below(), with each number of bits about equally likely.
  uint32_t Skewed(uint64_t count) {
    const uint64_t scale = uint64_t{1} << Below(std::bit_width(count) + 1);
    return Below(scale < count ? scale : count);
  }

 private:
  uint64_t state_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_STEPPING_RANDOM_H_
