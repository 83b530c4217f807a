// Tests that each of the settings gets its share of a simulated minute.

#include "fuzz/jobs/time_shares.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>

namespace cq {
namespace {

TEST(TimeSharesTest, TheFirstSettingsGoFirstAndGetMostOfTheTime) {
  TimeShares shares({false, false, false, true}, /*jobs=*/2);
  std::array<double, 2> ends = {};
  std::array<double, 4> seconds = {};
  for (double now = 0; now < 60; now = std::ranges::min(ends)) {
    const size_t job = std::ranges::min_element(ends) - ends.begin();
    const TimeShares::Turn turn = shares.Next(job, now);
    EXPECT_TRUE(now > 0 || turn.settings == 0);
    ends[job] = std::min(now + turn.most_seconds, 60.0);
    seconds[turn.settings] += ends[job] - now;
  }
  EXPECT_NEAR(seconds[0], 72, 6);
  EXPECT_NEAR(seconds[1], 12, 3);
  EXPECT_NEAR(seconds[2], 12, 3);
  EXPECT_NEAR(seconds[3], 24, 3);
}

// Tasks are then measured in steps, so that a seed repeats them.
TEST(TimeSharesTest, OneSettingHasNoTimeLimit) {
  EXPECT_GT(TimeShares({true}, /*jobs=*/1).Next(0, 0).most_seconds, 1e6);
}

}  // namespace
}  // namespace cq
