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
#include <type_traits>

#include "core/kit/abi.h"
#include "core/kit/context.h"
#include "core/kit/profile.h"

namespace cq {
inline namespace CQCHECK_PROFILE {
namespace internal {

// Compiling a call of ChooseSeq() instantiates the second of these, which sets
// the first. So `prove` knows without a search that a model gives it no work.
inline bool chooses_seq = false;
template <typename>
inline const bool kNotesChooseSeq = (chooses_seq = true);

}  // namespace internal

class Seq;

// Draws any value from `low` to `high`. `prove` covers them all; an exhaustive
// search tries `sample`, or every value if none is given.
template <typename Never = void>
Seq ChooseSeq(const char* name, Seq low, Seq high, Sample sample = {});

class Seq {
 public:
  constexpr Seq() = default;
  // NOLINTNEXTLINE(google-explicit-constructor): `psn + 1` should read as C.
  constexpr Seq(uint32_t value) : value_(value) {}

  friend Seq operator+(Seq a, Seq b) {
    return Apply(Operation::kAdd, a, b, a.value_ + b.value_);
  }
  friend Seq operator-(Seq a, Seq b) {
    return Apply(Operation::kSubtract, a, b, a.value_ - b.value_);
  }
  friend Seq operator&(Seq a, uint32_t mask) {
    return Apply(Operation::kMask, a, mask, a.value_ & mask);
  }
  friend Seq operator/(Seq a, uint32_t divisor) {
    return Apply(Operation::kDivide, a, divisor, a.value_ / divisor);
  }

  // Plain unsigned comparisons, which know nothing of wrapping.
  friend bool operator==(Seq a, Seq b) {
    return Apply(Operation::kEqual, a, b, a.value_ == b.value_).value_ != 0;
  }
  friend bool operator<(Seq a, Seq b) {
    return Apply(Operation::kLess, a, b, a.value_ < b.value_).value_ != 0;
  }
  friend bool operator>(Seq a, Seq b) { return b < a; }
  friend bool operator<=(Seq a, Seq b) { return !(b < a); }
  friend bool operator>=(Seq a, Seq b) { return !(a < b); }

  friend void AppendText(std::string& text, Seq seq) {
    text += std::to_string(seq.value_);
  }

 private:
  using Operation = abi::SeqOperation;
  using Value = std::conditional_t<kSymbolic, abi::SeqHandle, uint32_t>;

  friend Seq Max(Seq a, Seq b);
  template <typename Never>
  friend Seq ChooseSeq(const char* name, Seq low, Seq high, Sample sample);

  static Seq FromHandle(abi::SeqHandle handle) {
    Seq seq;
    seq.value_ = static_cast<Value>(handle);
    return seq;
  }

  // `plain` is the result if neither operand is a term.
  [[gnu::always_inline]] static Seq Apply(Operation operation, Seq a, Seq b,
                                          Value plain) {
    if constexpr (kSymbolic) {
      if ((a.value_ | b.value_) > UINT32_MAX) {
        return FromHandle(
            internal::context->seq_host->Apply(operation, a.value_, b.value_));
      }
    }
    return static_cast<uint32_t>(plain);
  }

  Value value_ = 0;
};

// The larger by plain order. Unlike a comparison, it does not make `prove`
// follow two cases.
inline Seq Max(Seq a, Seq b) {
  return Seq::Apply(abi::SeqOperation::kMax, a, b,
                    a.value_ < b.value_ ? b.value_ : a.value_);
}

template <typename Never>
Seq ChooseSeq(const char* name, Seq low, Seq high, Sample sample) {
  if constexpr (kSymbolic) {
    static_cast<void>(internal::kNotesChooseSeq<Never>);
    return Seq::FromHandle(
        internal::context->seq_host->ChooseSeq(name, low.value_, high.value_));
  }
  const auto first = static_cast<int64_t>(low.value_);
  const auto last = static_cast<int64_t>(high.value_);
  if (sample.count == 0) {
    sample = {first, last - first + 1};
  }
  return static_cast<uint32_t>(internal::context->host->Choose(
      {name, ValueType::kSeq, first, last, sample, {}, 0, 0}));
}

// Serial-number order modulo mask + 1: `b` is less than half a window past `a`.
inline bool SerialLessEqual(Seq a, Seq b, uint32_t mask) {
  return ((b - a) & mask) <= mask / 2;
}

}  // namespace CQCHECK_PROFILE
}  // namespace cq

#endif  // CQCHECK_CORE_KIT_SEQ_H_
