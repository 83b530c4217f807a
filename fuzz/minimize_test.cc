// Tests of checker/minimize and checker/stepping. They are here for the model
// that they share with the campaign's.

#include "checker/minimize/minimize.h"

#include <gtest/gtest.h>

#include <string>
#include <vector>

#include "checker/check.h"
#include "checker/minimize/shrink.h"
#include "checker/replay/replay.h"
#include "checker/stepping/random.h"
#include "checker/stepping/settle.h"
#include "core/trace_file.h"
#include "fuzz/runs/fuzz_target.h"
#include "fuzz/runs/mutator.h"
#include "fuzz/testing/planted.h"

namespace cq {
namespace {

using Lines = std::vector<std::string>;

Lines LinesOf(const Trace& trace) {
  Lines lines;
  for (const Step& step : trace.steps) {
    lines.push_back(StepText(step));
  }
  return lines;
}

Trace WideTrace(const std::string& bug, const std::string& expect,
                const std::string& steps) {
  return ParseTrace(
             "cqcheck-trace: 1\nmodel: planted\nset: qps=3\n"
             "set: depth=512\nset: psn_bits=10\nset: bug=" +
             bug + "\nexpect: " + expect + "\n\n" + steps)
      .value();
}

// Steps on QPs 0 and 1 that leave their queues empty, and break the shallow
// rule.
std::string Noise(int steps, Random& random) {
  std::string text;
  for (int i = 0; i < steps / 4; ++i) {
    const std::string qp = " qp=" + std::to_string(random.Below(2));
    for (const char* action : {"post", "ack", "poll", "fault"}) {
      text += action + qp;
      text +=
          action[2] == 's' ? " size=" + std::to_string(random.Below(7)) : "";
      text += "\n";
    }
  }
  return text;
}

std::string Buried(const Lines& steps, int noise) {
  Random random(1);
  std::string text;
  for (const std::string& step : steps) {
    text += Noise(noise / static_cast<int>(steps.size()), random);
    text += step + "\n";
  }
  return text;
}

class MinimizeTest : public testing::Test {
 protected:
  Finding Shrunk(const Trace& trace) const {
    return Shrink(*model_, Confirm(*model_, trace).value(), {}).value();
  }

  Finding Minimized(const Trace& trace) const {
    const Result result = Minimize(*model_, trace, {}).value();
    return result
        .properties[IndexOf(result.description.properties, trace.expect)]
        .findings.at(0);
  }

  // By Replay(), which shares no code with the minimiser.
  void ExpectIrreducible(const Trace& trace) const {
    EXPECT_TRUE(Confirm(*model_, trace).ok());
    for (int step = 0; step < std::ssize(trace.steps); ++step) {
      Trace shorter = trace;
      shorter.steps.erase(shorter.steps.begin() + step);
      if (step < shorter.loop_start.value_or(0)) {
        --*shorter.loop_start;
      }
      EXPECT_FALSE(Confirm(*model_, shorter).ok()) << "without step " << step;
    }
  }

  const std::unique_ptr<Model> model_ = LoadPlanted();
  const Lines deep_bug_ = {"post qp=2 size=9", "ack qp=2", "fault qp=2",
                           "poll qp=2 room=2"};
};

TEST_F(MinimizeTest, DigsOutFourStepsAndKeepsTheirRule) {
  for (const int noise : {200, 10'000}) {
    // The shallow rule breaks sooner, and has a trace of one step.
    const Finding finding =
        Shrunk(WideTrace("two_rules", "deep", Buried(deep_bug_, noise)));
    EXPECT_EQ(finding.cause.property, "deep");
    EXPECT_EQ(LinesOf(finding.trace),
              (Lines{"post size=7", "ack", "fault", "poll room=1"}));
    EXPECT_EQ(finding.minimality, Minimality::kIrreducible);
    ExpectIrreducible(finding.trace);
  }
}

TEST_F(MinimizeTest, ProvesATraceShortestAtTheSmallestBounds) {
  const Finding finding =
      Minimized(WideTrace("two_rules", "deep", Buried(deep_bug_, 200)));
  EXPECT_EQ(finding.trace.steps.size(), 4);
  EXPECT_EQ(finding.minimality, Minimality::kShortest);
  EXPECT_EQ(finding.trace.settings.set,
            (std::vector<NamedValue>{{"bug", "two_rules"},
                                     {"qps", "1"},
                                     {"depth", "1"},
                                     {"psn_bits", "0"}}));
}

TEST_F(MinimizeTest, TheSearchReplacesALongerTraceAndClaimsNoProofWithoutTime) {
  Trace trace = WideTrace("two_rules", "deep", Buried(deep_bug_, 16));
  std::vector<Finding> findings = {Confirm(*model_, trace).value()};
  const Limits no_time{.deadline = absl::Now() - absl::Seconds(1)};
  ASSERT_TRUE(SearchForShortest(*model_, findings, no_time).ok());
  EXPECT_EQ(findings[0].trace.steps.size(), 20);
  EXPECT_NE(findings[0].minimality, Minimality::kShortest);
  EXPECT_EQ(Shrink(*model_, findings[0], no_time)->minimality,
            Minimality::kUnfinished);

  ASSERT_TRUE(SearchForShortest(*model_, findings, {}).ok());
  EXPECT_EQ(findings[0].trace.steps.size(), 4);
  EXPECT_EQ(findings[0].minimality, Minimality::kShortest);
}

TEST_F(MinimizeTest, FindsAnInvariantThatIsFalseForOneStepOfALongRun) {
  const Finding finding = Shrunk(WideTrace(
      "invariant", "deep",
      Buried({"post qp=2", "ack qp=2", "post qp=2 size=7\nack qp=2"}, 600)));
  EXPECT_EQ(finding.trace.steps.size(), 3);
  ExpectIrreducible(finding.trace);
}

TEST_F(MinimizeTest, ShrinksAStuckRun) {
  const Finding finding = Minimized(WideTrace(
      "stuck", "completes",
      Buried({"post qp=2", "post qp=2 size=7", "ack qp=2", "poll qp=2"}, 200)));
  EXPECT_EQ(LinesOf(finding.trace), Lines{"post size=7"});
  EXPECT_EQ(finding.trace.loop_start, 1);
  EXPECT_EQ(finding.minimality, Minimality::kShortest);
}

TEST_F(MinimizeTest, ShrinksALassoAndKeepsItFair) {
  std::string loop = "loop:\n";
  for (int round = 0; round < 6; ++round) {
    for (const std::string qp : {"0", "1", "2"}) {
      loop += "poll room=1 qp=" + qp + "\n";
      loop += "poll room=2 qp=" + qp + "\n";
    }
    loop += "ack qp=2\n";
  }
  const Trace trace = WideTrace(
      "spin", "completes", Buried({"post qp=2 size=7", "ack qp=2"}, 80) + loop);
  for (const Finding& finding : {Shrunk(trace), Minimized(trace)}) {
    // Three retries close the loop, and each poll is always enabled.
    EXPECT_EQ(finding.trace.steps.size(), 6);
    EXPECT_EQ(finding.trace.loop_start, 1);
    EXPECT_EQ(finding.minimality, Minimality::kIrreducible);
    ExpectIrreducible(finding.trace);
  }
}

// A long message overruns the six-bit PSNs of `check`, which gives the same
// cause in four steps, and has nothing to do with this bug.
TEST_F(MinimizeTest, DoesNotTradeABugForAnArtefactOfSmallBounds) {
  const std::unique_ptr<Model> mana =
      Loader(CQCHECK_BUILD_DIR "/models").Load("mana").value();
  for (const std::string bits : {"6", "24"}) {
    const Trace trace = ParseTrace(R"(cqcheck-trace: 1
model: mana
variant: v5
set: psn_bits=)" + bits + R"(
expect: no-success-before-ack

modify_to_rts psn=63
post_send opcode=SEND signaled=false fence=false length=0
hw_ack requests=1
modify_to_reset
remove_qp_from_cq
remove_qp_from_cq
modify_to_rts psn=63
post_send opcode=SEND signaled=false fence=false length=0
poll_cq budget=2
)")
                            .value();
    const Finding found = Confirm(*mana, trace).value();
    EXPECT_EQ(Shrink(*mana, found, {})->trace.steps.size(), 9);
  }
}

TEST_F(MinimizeTest, RefusesStepsThatDoNotShowWhatTheyExpect) {
  EXPECT_TRUE(absl::IsNotFound(
      Minimize(*model_, WideTrace("two_rules", "deep", "fault\n"), {})
          .status()));
  EXPECT_TRUE(absl::IsFailedPrecondition(
      Minimize(*model_, WideTrace("two_rules", "deep", "ack\n"), {}).status()));
}

class MovesTest : public testing::Test {
 protected:
  const std::unique_ptr<Model> model_ = LoadPlanted();
  const std::unique_ptr<System> system_ =
      model_->Instantiate(Profile::kWide, WithBug("none"), Purpose::kFuzz)
          .value();
  std::vector<uint32_t> log_ = std::vector<uint32_t>(kLogWords);
  const FuzzTarget target_ = FuzzTarget::Create(*system_, log_).value();
  Player& player_ = *target_.player;
  Random random_{7};
};

TEST_F(MovesTest, EveryByteStringIsARunThatReplays) {
  size_t steps = 0;
  for (int length = 0; length < 200; ++length) {
    std::string bytes;
    for (int i = 0; i < length; ++i) {
      // Mostly few picks a move, or there would be few moves.
      bytes += static_cast<char>(
          random_.Below(i % 4 == 2 && length % 5 != 0 ? 3 : 256));
    }
    ASSERT_TRUE(
        player_.Play([&] { player_.TakeAll(DecodeMoves(bytes)); }).ok());
    const Trace trace = target_.TraceOf("planted", player_.Log());
    ASSERT_EQ(trace.steps.size(), player_.steps());
    EXPECT_FALSE(Replay(*model_, trace, Snapshots::kNone)->blocked_at);
    steps += trace.steps.size();
  }
  EXPECT_GT(steps, 1000);
}

// Otherwise a corpus would lose coverage each time that it is opened again.
TEST_F(MovesTest, ARunReachesTheSameWhateverRanBefore) {
  const auto reached = [](const FuzzTarget& target, const Moves& moves) {
    EXPECT_TRUE(
        target.features->Play([&] { target.player->TakeAll(moves); }).ok());
    const std::span<const uint32_t> features = target.features->reached();
    return std::vector(features.begin(), features.end());
  };
  std::vector<uint32_t> fresh_log(kLogWords);
  Moves moves;
  for (int round = 0; round < 20; ++round) {
    Mutate(moves, 16, random_);
    const FuzzTarget fresh = FuzzTarget::Create(*system_, fresh_log).value();
    const std::vector<uint32_t> first = reached(fresh, moves);
    ASSERT_EQ(reached(target_, moves), first) << round;
  }
}

TEST_F(MovesTest, MutationsSurviveEncodingAndAreCutAtWholeSteps) {
  Moves moves;
  Moves other;
  size_t longest = 0;
  for (int round = 0; round < 500; ++round) {
    round % 5 == 0 ? CrossOver(moves, other, random_)
                   : Mutate(moves, 16, random_);
    ASSERT_EQ(DecodeMoves(EncodeMoves(moves) + "x"), moves);
    const size_t limit = random_.Below(2000);
    const std::string bytes = EncodeMoves(moves, limit);
    ASSERT_LE(bytes.size(), limit);
    other = DecodeMoves(bytes);
    ASSERT_TRUE(std::equal(other.begin(), other.end(), moves.begin()));
    longest = std::max(longest, moves.size());
    std::swap(moves, other);
  }
  EXPECT_GT(longest, 512);
}

TEST_F(MovesTest, RunningOutOfStepsIsNoHang) {
  const DutySet duties = LivenessDuties(system_->description());
  for (const int fair_steps : {0, 10, 100'000}) {
    const auto run = [&] {
      player_.TakeAll(Moves(500, Move{}));
      EXPECT_FALSE(Settle(player_, duties, fair_steps, /*seed=*/1));
      EXPECT_EQ(player_.Observe() == 0, fair_steps == 100'000);
    };
    ASSERT_TRUE(player_.Play(run).ok());
  }
}

}  // namespace
}  // namespace cq
