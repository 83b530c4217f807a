// Tests a campaign on two ranks, from each side.

#include "fuzz/jobs/remote_jobs.h"

#include <set>

#include "checker/ranks/agreement.h"
#include "cluster/thread_ranks.h"
#include "fuzz/testing/campaign_fixture.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// A model's coverage counters belong to its process, so of two ranks that are
// threads only one can be real. The test plays the other.
class RankedCampaignTest : public CampaignTest {
 protected:
  RankedCampaignTest() {
    options_.engines = {Engine::kWalks};
    options_.minimize = false;
  }

  absl::Status Join(Cluster& cluster) const {
    return Agree(cluster, provenance_);
  }

  const Settings settings_ = WithBug("two_rules");
  const Provenance provenance_ =
      ProvenanceOf(
          *model_,
          **model_->Instantiate(Profile::kWide, settings_, Purpose::kFuzz), {})
          .value();
};

TEST_F(RankedCampaignTest, ARankReportsOnlyWhatRankZeroDoesNotKnow) {
  // What rank 1 sends during each of two equal tasks, by topic.
  std::array<std::map<FuzzTopic, int>, 2> received;
  const auto lead = [&](Cluster& cluster) {
    CQ_RETURN_IF_ERROR(Join(cluster));
    CQ_ASSIGN_OR_RETURN(RemoteJobs remote, RemoteJobs::Connect(&cluster));
    for (std::map<FuzzTopic, int>& counts : received) {
      std::vector<Message> messages;
      remote.Start(0, {.effort = kShortEffort / 10, .seed = 1});
      WaitUntil(
          [&] { return !remote.Receive(messages).ok() || !remote.AnyBusy(); });
      for (const Message& message : messages) {
        ++counts[TopicOf(message)];
        remote.Broadcast(message);
      }
    }
    return absl::OkStatus();
  };
  RunThreadRanks(2, [&](Cluster& cluster) {
    if (cluster.leads()) {
      return lead(cluster);
    }
    options_.cluster = &cluster;
    return AssistCampaign(*model_, settings_, options_);
  });
  EXPECT_GT(received[0][FuzzTopic::kFinding], received[1][FuzzTopic::kFinding]);
  EXPECT_GT(received[0][FuzzTopic::kRun], received[1][FuzzTopic::kRun]);
  EXPECT_GT(received[1][FuzzTopic::kCounters], 0);
  EXPECT_FALSE(std::filesystem::exists(options_.folder));
}

TEST_F(RankedCampaignTest, RankZeroSharesItsWorkAndFailsIfAnotherDoes) {
  std::set<FuzzTopic> received;
  const auto follow = [&](Cluster& cluster) {
    CQ_RETURN_IF_ERROR(Join(cluster));
    cluster.Send(0, EncodeMessage(FuzzMessage(FuzzTopic::kReady, {"2"})));
    while (received !=
           std::set{FuzzTopic::kTask, FuzzTopic::kRun, FuzzTopic::kFinding}) {
      CQ_ASSIGN_OR_RETURN(const std::string bytes, cluster.Receive(0));
      received.insert(TopicOf(DecodeMessage(bytes)));
    }
    return absl::InternalError("its fan has stopped");
  };
  absl::Status error;
  options_.on_error = [&](const absl::Status& status) { error = status; };
  options_.effort = UINT64_MAX;
  CampaignResult campaign;
  RunThreadRanks(2, [&](Cluster& cluster) {
    if (!cluster.leads()) {
      return follow(cluster);
    }
    options_.cluster = &cluster;
    campaign = RunCampaign(*model_, settings_, options_).value();
    return absl::OkStatus();
  });
  EXPECT_EQ(error.message(), "rank 1: its fan has stopped");
  EXPECT_EQ(campaign.stats.jobs, 3);
  EXPECT_GT(campaign.stats.causes, 0);
  EXPECT_FALSE(Record().progress.finished);
}

}  // namespace
}  // namespace cq
