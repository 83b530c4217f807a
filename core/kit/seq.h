// A sequence number or a message length: a 32-bit value with explicit masks, as
// in the driver, so that a missing mask can be modelled.
//
//   next_psn = (next_psn + packets) & kPsnMask;
//
// A Seq never turns into an integer. It can only be combined and compared,
// which lets a profile make it a term that stands for every value at once.

#ifndef CQCHECK_CORE_KIT_SEQ_H_
#define CQCHECK_CORE_KIT_SEQ_H_

#include <cstdint>
#include <string>

#include "core/kit/abi.h"
#include "core/kit/context.h"
#include "core/kit/profile.h"

namespace cq {
inline namespace CQCHECK_PROFILE {

class Seq {
 public:
  constexpr Seq() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): `psn + 1` should read as C.
  constexpr Seq(uint32_t value) : value_(value) {}

  friend Seq operator+(Seq a, Seq b) { return a.value_ + b.value_; }
  friend Seq operator-(Seq a, Seq b) { return a.value_ - b.value_; }
  // `mask` is one less than a power of two.
  friend Seq operator&(Seq a, uint32_t mask) { return a.value_ & mask; }
  friend Seq operator/(Seq a, uint32_t divisor) { return a.value_ / divisor; }

  // Plain unsigned comparisons, which know nothing of wrapping.
  friend bool operator==(Seq a, Seq b) { return a.value_ == b.value_; }
  friend bool operator<(Seq a, Seq b) { return a.value_ < b.value_; }
  friend bool operator>(Seq a, Seq b) { return b < a; }
  friend bool operator<=(Seq a, Seq b) { return !(b < a); }
  friend bool operator>=(Seq a, Seq b) { return !(a < b); }

  friend void AppendText(std::string& text, Seq seq) {
    text += std::to_string(seq.value_);
  }

 private:
  friend Seq ChooseSeq(const char* name, Seq low, Seq high, Sample sample);

  uint32_t value_ = 0;
};

// Draws any value from `low` to `high`. An exhaustive search tries `sample`, or
// every value if none is given.
inline Seq ChooseSeq(const char* name, Seq low, Seq high, Sample sample = {}) {
  if (sample.count == 0) {
    sample = {low.value_, int64_t{high.value_} - low.value_ + 1};
  }
  return static_cast<uint32_t>(internal::context->host->Choose(
      {name, ValueType::kSeq, low.value_, high.value_, sample, {}, 0, 0}));
}

// Serial-number order modulo mask + 1: `b` is less than half a window past `a`.
inline bool SerialLessEqual(Seq a, Seq b, uint32_t mask) {
  return ((b - a) & mask) <= mask / 2;
}

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_SEQ_H_
