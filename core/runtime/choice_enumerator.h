// Enumerates the choices of one action by running its body again and again. A
// body draws choices as it needs them, so later choices depend on earlier ones.
// Each choice is one digit of a counter.

#ifndef CQCHECK_CORE_RUNTIME_CHOICE_ENUMERATOR_H_
#define CQCHECK_CORE_RUNTIME_CHOICE_ENUMERATOR_H_

#include <array>
#include <bit>
#include <cstdint>
#include <stdexcept>
#include <string>

#include "core/kit/abi.h"

namespace cq {

[[noreturn, gnu::cold]] inline void ThrowBadChoice(const abi::Choice& choice,
                                                   const char* problem) {
  throw std::logic_error(std::string("the choice '") + choice.name + "' " +
                         problem);
}

// How many of its values a search tries.
inline int64_t SampleCount(const abi::Choice& choice) {
  return choice.type == ValueType::kEnum ? std::popcount(choice.sampled)
                                         : choice.sample.count;
}

inline int64_t LegalCount(const abi::Choice& choice) {
  return choice.type == ValueType::kEnum ? std::popcount(choice.legal)
                                         : choice.high - choice.low + 1;
}

inline bool IsLegal(const abi::Choice& choice, int64_t value) {
  if (choice.type == ValueType::kEnum) {
    return value >= 0 && value < 32 && (choice.legal >> value & 1) != 0;
  }
  return choice.low <= value && value <= choice.high;
}

// The `pick`th value that a search tries. Throws if there is no such value.
inline int64_t SampleValue(const abi::Choice& choice, int64_t pick) {
  const Sample& sample = choice.sample;
  int64_t value = sample.values != nullptr
                      ? sample.values[pick]
                      : sample.first + pick * sample.stride;
  if (choice.type == ValueType::kEnum) {
    uint32_t remaining = choice.sampled;
    for (; pick > 0; --pick) {
      remaining &= remaining - 1;
    }
    value = std::countr_zero(remaining);
  }
  if (!IsLegal(choice, value)) [[unlikely]] {
    ThrowBadChoice(choice, "has no values, or samples one outside its range");
  }
  return value;
}

class ChoiceEnumerator {
 public:
  static constexpr int kMaxChoices = 64;

  [[gnu::always_inline]] int64_t Draw(const abi::Choice& choice) {
    if (drawn_ == known_) {
      if (known_ == kMaxChoices) [[unlikely]] {
        ThrowBadChoice(choice, "is one too many for a single step");
      }
      digits_[known_++] = {.pick = 0, .count = SampleCount(choice)};
    }
    const Digit& digit = digits_[drawn_++];
    if (digit.count != SampleCount(choice)) [[unlikely]] {
      ThrowBadChoice(choice, "differs between runs: it is not deterministic");
    }
    const int64_t value = SampleValue(choice, digit.pick);
    first_ = drawn_ == 1 ? value : first_;
    return value;
  }

  // Whether the next choice is one that the last run of the body did not draw.
  bool at_new_choice() const { return drawn_ == known_; }

  // The budget of a step whose action has one.
  int budget() const { return drawn_ > 0 ? static_cast<int>(first_) : 1; }

  // Moves on to the next combination; false, and reset, after the last.
  bool Advance() {
    drawn_ = 0;
    while (known_ > 0 &&
           ++digits_[known_ - 1].pick >= digits_[known_ - 1].count) {
      --known_;
    }
    return known_ > 0;
  }

 private:
  struct Digit {
    int64_t pick = 0;
    int64_t count = 0;
  };

  int drawn_ = 0;
  int known_ = 0;
  int64_t first_ = 0;
  std::array<Digit, kMaxChoices> digits_;
};

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_CHOICE_ENUMERATOR_H_
