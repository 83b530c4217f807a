// Gives the early part of a model's campaign to the settings of check's default
// searches. They turn on the features that a campaign leaves off, and a race
// among two requests is far likelier there than among two thousand.
//
// They take turns, in rounds that grow, and get up to two thirds of the effort
// until the last round is over. No clock is involved, so a seed repeats it all.

#ifndef CQCHECK_FUZZ_JOBS_SMALL_SETTINGS_H_
#define CQCHECK_FUZZ_JOBS_SMALL_SETTINGS_H_

#include <cstddef>
#include <cstdint>
#include <optional>

namespace cq {

class SmallSettings {
 public:
  struct Turn {
    size_t index = 0;
    uint64_t effort = 0;
  };

  // `spent` is the effort of all the campaign's tasks so far, these included.
  SmallSettings(size_t settings, uint64_t spent)
      : settings_(settings), spent_before_(spent) {}

  std::optional<Turn> Next(uint64_t spent) {
    if (turns_ == kRounds * settings_ ||
        3 * own_ >= 2 * (spent - spent_before_)) {
      return std::nullopt;
    }
    const Turn turn{turns_ % settings_, kFirstEffort << turns_ / settings_};
    ++turns_;
    own_ += turn.effort;
    return turn;
  }

 private:
  static constexpr uint64_t kFirstEffort = uint64_t{1} << 19;
  static constexpr size_t kRounds = 7;

  const size_t settings_;
  const uint64_t spent_before_;
  size_t turns_ = 0;
  uint64_t own_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_JOBS_SMALL_SETTINGS_H_
