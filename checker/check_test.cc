// Verdicts and traces on graphs small enough to check by eye.

#include "checker/check.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "checker/replay/replay.h"
#include "checker/testing/graph_model.h"

namespace cq::testing {
namespace {

// The actions of a property's shortest trace, or else its verdict.
std::string Outcome(const Result& result, const std::string& name) {
  const PropertyResult& property = PropertyOf(result, name);
  return property.findings.empty() ? VerdictName(property.verdict)
                                   : ActionsOf(property.findings[0].trace);
}

std::string Liveness(const Graph& graph) {
  return Outcome(CheckGraph(graph), "live");
}

CheckOptions OnThreads(int threads) {
  return {.limits = {.threads = threads}, .tuning = {.batch_states = 1}};
}

// A tree of `depth` levels, with four children to a node.
Graph Tree(int depth) {
  Graph graph;
  for (int child = 1; child < ((4 << 2 * depth) - 1) / 3; ++child) {
    graph.Add((child - 1) / 4, kFreeX, child);
  }
  return graph;
}

TEST(Search, FindsASlowShallowBugBeforeAQuickDeepOneOnAnyThreadCount) {
  Graph graph = Tree(3);
  const int last_leaf = std::ssize(graph.nodes) - 1;
  graph.Mark({last_leaf}, kFirst);
  for (int depth = 1, from = 0; depth <= 9; from = last_leaf + depth++) {
    graph.Add(from, kFairA, last_leaf + depth, depth == 9 ? kFirst : 0);
  }
  for (const int threads : {1, 2, 8}) {
    const Result result = CheckGraph(graph, OnThreads(threads));
    ASSERT_EQ(PropertyOf(result, "safe").findings.size(), 1);
    EXPECT_EQ(PropertyOf(result, "safe").findings[0].trace.steps,
              std::vector<Step>(3, {"x", {{"pick", "3"}}}));
  }
}

TEST(Search, CountSurvivesAConstantHashAndDirtyPadding) {
  Graph graph = Tree(4);
  for (int node = 1; node < 341; ++node) {
    graph.Add(node, kFreeY, node * 7 % 341);
  }
  for (const int ballast : {0, 1, Graph::kMaxBallast}) {
    graph.ballast = ballast;
    EXPECT_EQ(CheckGraph(graph, {.tuning = {.hash_mask = 0}}).stats.states,
              341);
  }
}

TEST(Search, ViolationInTheInitialStateHasATraceOfNoSteps) {
  const Graph graph = Graph().Add(0, kFairA, 1).Mark({0}, kFirst);
  const Result result = CheckGraph(graph);
  const Trace& trace = PropertyOf(result, "safe").findings.at(0).trace;
  EXPECT_TRUE(trace.steps.empty());
  EXPECT_NE(ExpectedFinding(Replay(*ModelOf(graph), trace)->result, trace),
            nullptr);
}

TEST(Search, BadStateBeatsAnEarlierStatesBadStep) {
  const Graph graph = Graph()
                          .Add(0, kFairA, 1)
                          .Add(0, kFairB, 2)
                          .Add(1, kFairC, 3, kFirst)
                          .Mark({2}, kFirst);
  EXPECT_EQ(Outcome(CheckGraph(graph), "safe"), "b");
}

TEST(Search, KeepsATraceForEachCauseShortestFirst) {
  const Result result =
      CheckGraph(Graph().Add(0, kFairA, 1, kSecond).Add(1, kFairB, 1, kFirst));
  const std::vector<Finding>& findings = PropertyOf(result, "safe").findings;
  ASSERT_EQ(findings.size(), 2);
  EXPECT_EQ(CauseText(findings[0].cause), "second, in Judge");
  EXPECT_EQ(ActionsOf(findings[1].trace), "a b");
}

TEST(Verdicts, FatalViolationMakesTheRestInconclusiveEvenIfNotSelected) {
  const Graph graph = Graph().Add(0, kFairA, 1, kFatal).Mark({1}, kFirst);
  const Result result = CheckGraph(graph);
  EXPECT_EQ(Outcome(result, "sound"), "a");
  EXPECT_EQ(Outcome(result, "safe"), "inconclusive");
  EXPECT_EQ(Outcome(result, "live"), "inconclusive");
  EXPECT_EQ(OverallVerdict(CheckGraph(graph, {.properties = {"safe"}})),
            Verdict::kInconclusive);
}

TEST(Verdicts, ALimitWhileTracingTheLastLevelProvesNothingElse) {
  CheckOptions options;
  options.on_finding = [](Finding&) {
    return absl::ResourceExhaustedError("the memory limit was reached");
  };
  const Result result = CheckGraph(
      Graph().Add(0, kFairA, 0, kFirst).Add(0, kFairB, 0, kFatal), options);
  EXPECT_EQ(Outcome(result, "sound"), "inconclusive");
}

TEST(Verdicts, StoppingAtTheFirstViolationProvesNothingElse) {
  const Result result =
      CheckGraph(Graph().Add(0, kFairA, 1, kFirst).Add(1, kFairA, 2),
                 {.stop_at = StopAt::kFirstViolation});
  EXPECT_EQ(Outcome(result, "safe"), "a");
  EXPECT_EQ(Outcome(result, "sound"), "inconclusive");
}

TEST(Verdicts, ReportsWhatWasNeverExercisedAndNeverRan) {
  const Graph graph =
      Graph().Add(0, kFairA, 1).Add(1, kFreeX, 1).Add(2, kFairB, 0);
  const Result result = CheckGraph(graph);
  EXPECT_EQ(OverallVerdict(result), Verdict::kHolds);
  EXPECT_TRUE(PropertyOf(result, "safe").exercised);
  EXPECT_FALSE(PropertyOf(result, "live").exercised);
  EXPECT_EQ(result.never_ran, (std::vector<std::string>{"b", "c", "y"}));

  const Result named = CheckGraph(graph, {.properties = {"live"}});
  EXPECT_EQ(named.incomplete, "live was never exercised");
  EXPECT_EQ(Outcome(named, "safe"), "not-checked");
  EXPECT_EQ(OverallVerdict(named), Verdict::kInconclusive);
  EXPECT_TRUE(absl::IsInvalidArgument(
      Check(*ModelOf(graph), {}, {.properties = {"lively"}}).status()));
}

TEST(Verdicts, AdvisoryCountsOneStretchAndLeavesTheVerdictAlone) {
  Graph graph = Graph().Mark({0, 1, 3}, kNoisy);
  for (int node = 0; node < 4; ++node) {
    graph.Add(node, kFairA, node + 1, kNoisy);
  }
  const Result result = CheckGraph(graph);
  EXPECT_EQ(PropertyOf(result, "quiet").worst_count, 2);
  EXPECT_EQ(OverallVerdict(result), Verdict::kHolds);
  EXPECT_EQ(
      PropertyOf(CheckGraph(graph.Add(1, kFreeX, 0)), "quiet").worst_count,
      PropertyResult::kUnbounded);
}

TEST(From, ExploresOnlyWhatFollowsAndKeepsThePrefixInTraces) {
  const Graph graph = Graph()
                          .Add(0, kFairA, 1, kFatal)
                          .Add(0, kFairB, 2, kNoisy)
                          .Add(2, kFreeX, 3, kFirst)
                          .Add(3, kFairC, 2)
                          .Mark({2, 3}, kOwed);
  const Result result = CheckGraph(graph, {.from = Steps("b")});
  EXPECT_EQ(result.stats.states, 2);
  EXPECT_EQ(Outcome(result, "sound"), "holds");
  EXPECT_EQ(Outcome(result, "quiet"), "b");
  EXPECT_EQ(Outcome(result, "safe"), "b x");
  EXPECT_EQ(Outcome(result, "live"), "b loop:");

  EXPECT_EQ(Outcome(CheckGraph(graph, {.from = Steps("a")}), "safe"),
            "inconclusive");
  EXPECT_TRUE(absl::IsFailedPrecondition(
      Check(*ModelOf(graph), {}, {.from = Steps("b b")}).status()));
}

TEST(Liveness, ThreadsNeverMissAViolation) {
#ifdef CQCHECK_SANITIZED
  constexpr int kRuns = 10;
#else
  constexpr int kRuns = 200;
#endif
  Graph graph = Tree(2);
  graph.Add(19, kFairA, 20).Add(20, kFairB, 19).Mark({19, 20}, kOwed);
  for (const int threads : {1, 2, 8}) {
    for (int run = 0; run < kRuns; ++run) {
      ASSERT_EQ(Outcome(CheckGraph(graph, OnThreads(threads)), "live"),
                "x x loop: a b");
    }
  }
}

// A counter modulo 3 with a fair increment, and an unfair jump from 1 to 0.
Graph Counter() {
  return Graph()
      .Add(0, kFairA, 1)
      .Add(1, kFairA, 2)
      .Add(2, kFairA, 0)
      .Add(1, kFreeX, 0);
}

TEST(Liveness, FairnessIsJudgedOnEdgesNotStates) {
  EXPECT_EQ(Liveness(Counter().Mark({0, 1}, kOwed)), "loop: a x");
  // Here the increment would have to leave, though an unfair step joins the
  // same two states.
  Graph graph = Counter().Add(2, kFreeY, 0).Add(0, kFreeY, 2);
  graph.nodes[2].edges[kFairA] = {{.to = 1}};
  EXPECT_EQ(Liveness(graph.Mark({0, 2}, kOwed)), "holds");
}

TEST(Liveness, FairnessIsWeakAndForEachChoice) {
  Graph graph = Graph().Add(0, kFairA, 1).Add(1, kFairA, 0).Mark({0, 1}, kOwed);
  EXPECT_EQ(Liveness(graph.Add(0, kFairA, 2)), "loop: a a");
  EXPECT_EQ(Liveness(graph.Add(1, kFairA, 2)), "holds");
}

TEST(Liveness, PollLoopThatNeverCompletesFails) {
  EXPECT_EQ(Liveness(Graph().Add(0, kFairA, 0).Mark({0}, kOwed)), "loop:");
  EXPECT_EQ(
      Liveness(Graph().Add(0, kFairA, 0).Add(0, kFairB, 1).Mark({0}, kOwed)),
      "holds");
}

TEST(Liveness, GoalOnOneArmOfADiamondDoesNotExcuseTheOther) {
  Graph graph = Graph()
                    .Add(0, kFairA, 1)
                    .Add(0, kFairB, 2)
                    .Add(1, kFairC, 3)
                    .Add(2, kFairC, 3)
                    .Add(3, kFairC, 0);
  EXPECT_EQ(Liveness(graph.Mark({0, 3}, kOwed)), "holds");
  EXPECT_EQ(Liveness(graph.Mark({2}, kOwed)), "loop: b c c");
}

TEST(Liveness, StoppingWithADutyFailsWithAndWithoutFairness) {
  EXPECT_EQ(Liveness(Graph().Add(0, kFairA, 1).Mark({1}, kOwed)), "a loop:");
  EXPECT_EQ(Liveness(Graph().Add(0, kFreeX, 1).Mark({1}, kOwed)), "x loop:");
}

TEST(Liveness, ShowsTheNearestCycleThoughAFartherOneLeadsToIt) {
  const Graph graph = Graph()
                          .Add(0, kFreeX, 1)
                          .Add(1, kFairA, 2)
                          .Add(2, kFairA, 1)
                          .Add(0, kFreeY, 3)
                          .Add(3, kFreeY, 4)
                          .Add(4, kFairB, 5)
                          .Add(5, kFairB, 4)
                          .Add(5, kFreeX, 1)
                          .Mark({1, 2, 4, 5}, kOwed);
  EXPECT_EQ(Liveness(graph), "x loop: a a");
}

TEST(Liveness, DutiesThatTakeTurnsAreEachMet) {
  EXPECT_EQ(Liveness(Counter().Mark({0}, kOwed).Mark({1, 2}, kBlocked)),
            "holds");
}

TEST(Replay, AcceptsOnlyALoopThatIsClosedFairAndPendingThroughout) {
  Graph graph = Counter().Mark({0, 1}, kOwed);
  const auto judge = [&](const std::string& actions) {
    const Result result =
        Replay(*ModelOf(graph), {.steps = Steps(actions), .loop_start = 0})
            .value()
            .result;
    return result.incomplete.empty() ? Outcome(result, "live")
                                     : result.incomplete;
  };
  EXPECT_EQ(judge("a x"), "loop: a x");
  EXPECT_EQ(judge("a"), "the loop does not come back to where it began");
  EXPECT_EQ(judge("a a a"), "not-found");
  EXPECT_EQ(judge(""), "not-found");
  EXPECT_EQ(judge("x"), "step 1, 'x', is not enabled");
  graph.Add(0, kFairB, 2).Add(1, kFairB, 2);
  EXPECT_EQ(judge("a x"),
            "the loop is not fair: 'b pick=0' is enabled throughout, and never "
            "runs");
}

}  // namespace
}  // namespace cq::testing
