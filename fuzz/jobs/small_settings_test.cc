// Tests the schedule of small settings, and that a campaign finds bugs there.

#include "fuzz/jobs/small_settings.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <memory>

#include "fuzz/campaign.h"
#include "loader/loader.h"
#include "support/scratch_folder.h"

namespace cq {
namespace {

TEST(SmallSettings, TakeEqualTurnsBesideTheMainTasksAndThenEnd) {
  constexpr uint64_t kResumedAt = uint64_t{1} << 40;
  constexpr uint64_t kMainEffort = 1 << 21;
  SmallSettings rounds(3, kResumedAt);
  EXPECT_FALSE(rounds.Next(kResumedAt));
  std::array<uint64_t, 3> efforts = {};
  uint64_t spent = kResumedAt;
  int last_turn = 0;
  for (int task = 0; task < 1000; ++task) {
    if (const auto turn = rounds.Next(spent)) {
      efforts.at(turn->index) += turn->effort;
      spent += turn->effort;
      last_turn = task;
    } else {
      spent += kMainEffort;
    }
  }
  EXPECT_EQ(efforts[0], efforts[2]);
  EXPECT_GT(last_turn, 40);
  EXPECT_LT(last_turn, 100);
}

CampaignResult FuzzUmr(const Settings& settings) {
  const ScratchFolder scratch;
  const std::unique_ptr<Model> model =
      Loader(CQCHECK_BUILD_DIR "/models").Load("mlx5-umr").value();
  return RunCampaign(*model, settings,
                     {.folder = scratch / "out",
                      .time = absl::Hours(1),
                      .effort = 4'500'000,
                      .engines = {Engine::kWalks},
                      .seed = 1,
                      .minimize = false})
      .value();
}

// Each bug of this variant needs a feature that is off by default.
TEST(SmallSettings, FindWhatOnlyADefaultSearchTurnsOn) {
  const CampaignResult campaign = FuzzUmr({.variant = "plain-stores"});
  EXPECT_EQ(FindProperty(campaign.result, "eventually-completes")->verdict,
            Verdict::kViolated);
  // The summary still describes the campaign's own, large settings.
  const auto ring =
      std::ranges::find(campaign.stats.rings, "driver.wrid", &RingUse::name);
  ASSERT_NE(ring, campaign.stats.rings.end());
  EXPECT_EQ(ring->length, 128);
}

TEST(SmallSettings, AreLeftOutIfABoundIsGiven) {
  const CampaignResult campaign =
      FuzzUmr({.variant = "plain-stores", .set = {{"ring", "64"}}});
  EXPECT_TRUE(campaign.stats.further.empty());
  EXPECT_EQ(OverallVerdict(campaign.result), Verdict::kNotFound);
}

}  // namespace
}  // namespace cq
