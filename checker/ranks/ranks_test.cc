// A check on several ranks, which are threads here, against one process.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "checker/check.h"
#include "checker/testing/digest.h"
#include "checker/testing/random_graph.h"
#include "cluster/thread_ranks.h"
#include "core/kit.h"
#include "core/runtime/kit_model.h"
#include "support/digest.h"
#include "support/scratch_folder.h"

namespace cq::testing {
namespace {

using ::testing::HasSubstr;

#ifdef CQCHECK_SANITIZED
constexpr int kRankedSeeds = 20;
#else
constexpr int kRankedSeeds = 80;
#endif

// `adjust` may give one rank other options.
absl::StatusOr<Result> CheckOnRanks(
    int ranks, const Graph& graph, const CheckOptions& common = {},
    const std::function<void(int rank, CheckOptions&)>& adjust = nullptr) {
  const std::unique_ptr<Model> model = ModelOf(graph);
  absl::StatusOr<Result> result;
  RunThreadRanks(ranks, [&](Cluster& cluster) {
    CheckOptions options = common;
    options.cluster = &cluster;
    if (adjust) {
      adjust(cluster.rank(), options);
    }
    if (!cluster.leads()) {
      return AssistCheck(*model, {}, options);
    }
    result = Check(*model, {}, options);
    return result.status();
  });
  return result;
}

// A wide graph in which a duty is always pending, and always comes to an end.
Graph Funnel(int size) {
  Graph graph{.ballast = 1};
  for (int node = 1; node < size; ++node) {
    graph.Add((node - 1) / 4, kFreeX, node).Add(node - 1, kFairA, size);
    graph.Mark({node - 1}, kOwed);
  }
  return graph;
}

TEST(Ranks, AgreeWithOneProcessOnRandomGraphs) {
  for (int seed = 0; seed < kRankedSeeds && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Graph graph = RandomGraph(random);
    CheckOptions options;
    if (seed % 4 == 0) {
      options.properties = {"safe", "quiet"};
    }
    const std::string alone = DigestOf(CheckGraph(graph, options));
    for (const int ranks : {1, 2, 4}) {
      options.limits.threads = 1 + static_cast<int>(random() % 2);
      options.tuning = {.batch_states = random() % 2 == 0 ? 1U : 3U,
                        .slice_batches = random() % 2 == 0 ? 1U : 4U};
      EXPECT_EQ(DigestOf(CheckOnRanks(ranks, graph, options).value()), alone);
    }
  }
}

TEST(Ranks, EachOfFourHoldsAboutAQuarter) {
  const Stats stats = CheckOnRanks(4, Funnel(8000)).value().stats;
  EXPECT_EQ(stats.states, 8001);
  EXPECT_THAT(stats.rank_states, ::testing::SizeIs(4));
  for (const uint64_t states : stats.rank_states) {
    EXPECT_NEAR(states, 2000, 200);
  }
  EXPECT_GT(stats.exchanged_bytes, 8 * stats.states);
}

TEST(Ranks, StoppingAfterEveryRoundChangesNothing) {
  const std::atomic<bool> interrupted = true;
  const auto interrupt_one = [&](int rank, CheckOptions& options) {
    options.limits.interrupted = rank == 1 ? &interrupted : nullptr;
  };
  int stops = 0;
  for (int seed = 0; seed < 8 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const Graph graph = RandomGraph(random);
    CheckOptions options{.tuning = {.batch_states = 2, .slice_batches = 1}};
    const Result whole = CheckOnRanks(3, graph, options).value();
    const ScratchFolder folder;
    options.checkpoint.folder = folder.path();
    for (Stats last; last.transitions < whole.stats.transitions; ++stops) {
      const Stats next = CheckOnRanks(3, graph, options, interrupt_one)->stats;
      ASSERT_EQ(next.resumed_states, last.states);
      last = next;
    }
    EXPECT_EQ(DigestOf(CheckOnRanks(3, graph, options).value()),
              DigestOf(whole));
    EXPECT_THAT(CheckOnRanks(2, graph, options).status().ToString(),
                HasSubstr("the number of ranks is 3 there and 2 here"));
  }
  EXPECT_GT(stops, 16);
}

TEST(Ranks, ARankShortOfMemoryNeverPassesAndResumesWithMore) {
  Graph graph = Funnel(9000);
  // The only way to see this is to judge a cycle among the deepest states.
  graph.Add(8999, kFairB, 9001).Add(9001, kFairB, 8999);
  graph.Mark({8999, 9001}, kOwed);
  const std::string whole = DigestOf(CheckGraph(graph));
  for (const int poor : {0, 1}) {
    const ScratchFolder folder;
    CheckOptions options{.tuning = {.batch_states = 64, .slice_batches = 4}};
    options.checkpoint.folder = folder.path();
    Result result;
    int stops = 0;
    for (uint64_t bytes = 0; DigestOf(result) != whole; bytes += 48 << 10) {
      ASSERT_LT(bytes, 8 << 20) << DigestOf(result);
      result = CheckOnRanks(2, graph, options, [&](int rank, auto& own) {
                 own.limits.max_memory_bytes = rank == poor ? bytes : 1 << 30;
               }).value_or(Result());
      if (!result.properties.empty()) {
        ASSERT_NE(PropertyOf(result, "live").verdict, Verdict::kHolds);
        stops += result.incomplete == "the memory limit was reached" ? 1 : 0;
      }
    }
    EXPECT_GT(stops, 2);
  }
}

struct Climber {
  struct State {
    uint8_t height = 0;
  } state;
  const Property safe{"safe", {}};

  void Fields(cq::Fields& fields) const {
    fields.Add("height", state.height, 9);
  }
  void Actions(cq::Actions& actions) {
    actions.Add("climb", "climber", true,
                [&] { Assert(++state.height < 4, "too high"); });
  }
};

TEST(Ranks, AFaultInTheModelComesWithItsSteps) {
  const std::unique_ptr<Model> model = NewKitModel<Climber>("climber");
  const absl::Status alone = Check(*model, {}, {}).status();
  EXPECT_THAT(alone.ToString(), HasSubstr("climb\n  climb\n  climb"));
  for (const int ranks : {2, 3, 4}) {
    RunThreadRanks(ranks, [&](Cluster& cluster) {
      const CheckOptions options{.cluster = &cluster};
      if (cluster.leads()) {
        EXPECT_EQ(Check(*model, {}, options).status(), alone);
        return absl::OkStatus();
      }
      return AssistCheck(*model, {}, options);
    });
  }
}

TEST(Ranks, ARankThatFailsOrHasAnotherJobIsAnError) {
  const auto error_with = [](const std::string& property) {
    const auto adjust = [&](int rank, CheckOptions& options) {
      if (rank == 2) {
        options.properties = {property};
      }
    };
    return CheckOnRanks(4, Funnel(9), {}, adjust).status().ToString();
  };
  EXPECT_THAT(error_with("none"), HasSubstr("rank 2: unknown property 'none'"));
  EXPECT_THAT(error_with("safe"),
              HasSubstr("rank 2 has another job than rank 0: --property is "
                        "safe there and not given here"));
}

}  // namespace
}  // namespace cq::testing
