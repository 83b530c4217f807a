#include "fuzz/jobs/time_shares.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

namespace cq {
namespace {

TEST(RotaTest, TheFirstSettingsGoFirstAndGetMostOfTheTime) {
  TimeShares rota({false, false, false, true}, /*slots=*/2);
  std::array<double, 2> ends = {};
  std::array<double, 4> seconds = {};
  for (double now = 0; now < 60; now = std::ranges::min(ends)) {
    const size_t slot = std::ranges::min_element(ends) - ends.begin();
    const TimeShares::Turn turn = rota.Next(slot, now);
    EXPECT_TRUE(now > 0 || turn.settings == 0);
    ends[slot] = std::min(now + turn.most_seconds, 60.0);
    seconds[turn.settings] += ends[slot] - now;
  }
  EXPECT_NEAR(seconds[0], 72, 6);
  EXPECT_NEAR(seconds[1], 12, 3);
  EXPECT_NEAR(seconds[2], 12, 3);
  EXPECT_NEAR(seconds[3], 24, 3);
}

// Its shifts are then measured in steps, so that a seed repeats them.
TEST(RotaTest, OneSettingHasNoTimeLimit) {
  EXPECT_GT(TimeShares({true}, /*slots=*/1).Next(0, 0).most_seconds, 1e6);
}

}  // namespace
}  // namespace cq
