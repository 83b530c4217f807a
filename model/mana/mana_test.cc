// The review findings of README.md, found unaided at the smallest bounds that
// show them, and the claims on which those verdicts rest. The revision table is
// in corpus/mana.

#include <set>
#include <string>
#include <vector>

#include "checker/replay/replay.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "model/built_in_for_test.h"

namespace cq {
namespace {

using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Key;

const BuiltIn& Mana() {
  static const BuiltIn mana("mana");
  return mana;
}

Result TwoRequests(const std::string& settings) {
  return Mana().Check("wrs=2 " + settings);
}

Result OneLife(const std::string& settings) {
  return TwoRequests("resets=0 " + settings);
}

TEST(ManaReview, AFailingFencedRequestLeftItsDependenciesUntilV6) {
  EXPECT_THAT(Violated(TwoRequests("v5")), Contains("fenced-order"));
  EXPECT_TRUE(Holds(TwoRequests("v6"), "fenced-order"));
}

TEST(ManaReview, StaleWorkAndStaleCqesSurvivedResetUntilV6) {
  const auto causes = TraceLengths(TwoRequests("v5"));
  EXPECT_THAT(causes, Contains(Key(HasSubstr("reset-is-clean: stale work"))));
  EXPECT_THAT(causes, Contains(Key(HasSubstr("reset-is-clean: a stale CQE"))));
  EXPECT_TRUE(Holds(TwoRequests("v6"), "reset-is-clean"));
}

TEST(ManaReview, AGsiQpIsFlushedAfterItIsBackInRts) {
  for (const std::string variant : {"v5", "v6", "v11"}) {
    const std::string gsi = variant + " qp_type=gsi signal_all=true";
    EXPECT_THAT(Violated(OneLife(gsi)), Contains("error-has-cause"));
    EXPECT_TRUE(Holds(OneLife(gsi), "no-flush-before-stop"));
    EXPECT_THAT(Violated(OneLife(gsi + " -gsi-stays-stopped")),
                Contains("no-flush-before-stop"));
  }
}

void ExpectToHoldOnlyWith(const std::string& variant,
                          const std::string& property,
                          const std::string& assumption) {
  SCOPED_TRACE(variant + " " + property + " " + assumption);
  EXPECT_TRUE(Holds(OneLife(variant), property));
  EXPECT_THAT(Violated(OneLife(variant + " -" + assumption)),
              Contains(property));
}

TEST(ManaReview, InventedSuccessesAndEarlyFlushesDependOnTheDevice) {
  for (const std::string variant : {"v5", "v6"}) {
    ExpectToHoldOnlyWith(variant, "no-success-before-ack",
                         "error-acks-earlier");
    ExpectToHoldOnlyWith(variant, "no-success-before-ack",
                         "disable-names-oldest");
    ExpectToHoldOnlyWith(variant, "error-has-cause", "one-error-cqe");
    ExpectToHoldOnlyWith(variant, "no-flush-before-stop", "error-stops-dma");
  }
}

TEST(ManaReview, TheReceiveRingsAreOnTheRightSides) {
  EXPECT_TRUE(Holds(OneLife("v3"), "error-has-cause"));
  EXPECT_THAT(Violated(OneLife("v3 swap_recv_rings=true")),
              Contains("error-has-cause"));
}

TEST(ManaReview, LookupFindsEveryRing) {
  ExpectToHoldOnlyWith("v3", "eventually-completes", "shared-queue-id");
}

TEST(ManaReview, TheFallbackArmIsNoisyButNeeded) {
  const auto cqes = [](const Result& result) {
    return PropertyOf(result, "quiet-when-unsignaled").worst_count;
  };
  // Two requests of two packets each.
  EXPECT_EQ(cqes(OneLife("v1")), 4);
  EXPECT_TRUE(Holds(OneLife("v1"), "eventually-completes"));

  const Result signaled_only = OneLife("v1 arm=signaled-only");
  EXPECT_EQ(cqes(signaled_only), 1);
  EXPECT_THAT(Violated(signaled_only), Contains("eventually-completes"));

  const Result at_post = OneLife("v1 arm=at-post");
  EXPECT_TRUE(Holds(at_post, "quiet-when-unsignaled"));
  EXPECT_TRUE(Holds(at_post, "eventually-completes"));
  EXPECT_THAT(Violated(OneLife("v1 arm=at-post split_poll=true")),
              Contains("eventually-completes"));
  EXPECT_TRUE(Holds(OneLife("v1 split_poll=true"), "eventually-completes"));
}

TEST(Mana, OrderFailsInEveryPostedRevision) {
  for (const VariantInfo& variant : Mana().Describe().variants) {
    EXPECT_EQ(Holds(OneLife(variant.name + " lengths=1 faults=0"), "in-order"),
              variant.name == "repaired");
  }
}

TEST(Mana, APollInsideResetLosesAReceivesErrorFromV6ToV10) {
  const std::string small = " lengths=1 notify=false";
  for (const std::string variant : {"v6", "v7", "v8", "v9", "v10"}) {
    EXPECT_THAT(Violated(TwoRequests(variant + small)),
                Contains("failure-is-reported"))
        << variant;
  }
  for (const std::string settings :
       {"v11", "repaired", "v10 one_reset_section=true", "v10 shared_cq=false",
        "v10 both_sides_fail=false"}) {
    EXPECT_TRUE(Holds(TwoRequests(settings + small), "failure-is-reported"))
        << settings;
  }
}

TEST(Mana, TheLostWakeupNeedsAPassedCqeToBeSilent) {
  for (const std::string variant : {"v6", "v11"}) {
    const std::string settings = variant + " lengths=1 ";
    EXPECT_THAT(Violated(TwoRequests(settings)), Contains("no-lost-wakeup"));
    EXPECT_TRUE(Holds(TwoRequests(settings + "passed_cqe_interrupts=true"),
                      "no-lost-wakeup"));
    // A device that only may interrupt cures nothing.
    EXPECT_THAT(Violated(TwoRequests(settings + "-passed-cqe-is-silent")),
                Contains("no-lost-wakeup"));
  }
}

TEST(Mana, TheRepairNeedsAPassedCqeToLeaveTheCqArmed) {
  EXPECT_THAT(Violated(TwoRequests("repaired -passed-cqe-is-silent")),
              ElementsAre("no-lost-wakeup"));
  EXPECT_THAT(Violated(TwoRequests("repaired passed_cqe_interrupts=true")),
              IsEmpty());
}

TEST(Mana, TheRepairedDriverPassesWithEachFeature) {
  for (const std::string settings :
       {"", "qp_type=gsi", "qp_type=ud", "poller=workqueue", "poller=direct",
        "arm_after_full_poll=true", "depth=1", "first_fsn=63",
        "resets=0 shared_cq=false", "resets=0 split_poll=true",
        "resets=0 destroy=true", "resets=0 firmware_refuses=true",
        "wrs=1 drain=true", "wrs=1 qps=2 resets=0"}) {
    EXPECT_THAT(Violated(TwoRequests("repaired lengths=1 " + settings)),
                IsEmpty())
        << settings;
  }
}

TEST(Mana, TheRepairNeedsEachOfItsFourChanges) {
  EXPECT_THAT(Violated(OneLife("repaired fence_mmq_after_sq=false")),
              ElementsAre("in-order"));
  EXPECT_THAT(Violated(TwoRequests("repaired report_unread_cqe=false")),
              ElementsAre("no-lost-wakeup"));
  EXPECT_THAT(
      Violated(OneLife("repaired qp_type=gsi refuse_rts_when_listed=false")),
      ElementsAre("error-has-cause"));
  EXPECT_THAT(
      Violated(OneLife("repaired qp_type=gsi signal_every_datagram=false")),
      ElementsAre("error-has-cause"));
}

TEST(Mana, DroppingAnAssumptionAddsBehaviourAndCuresNothing) {
  for (const AssumptionInfo& assumption : Mana().Describe().assumptions) {
    const std::string& name = assumption.name;
    std::string settings = "v2 lengths=1 notify=false ";
    settings += name == "gsi-stays-stopped"             ? "qp_type=gsi"
                : name == "no-early-id-reuse"           ? "wrs=1 destroy=true"
                : name == "responder-errors-on-recv-cq" ? "shared_cq=false"
                : name == "passed-cqe-is-silent"        ? "notify=true resets=1"
                                                        : "";
    const Result granted = OneLife(settings);
    settings += " -" + name;
    const Result result = OneLife(settings);
    EXPECT_GT(result.stats.transitions, granted.stats.transitions) << name;
    const auto dropped = TraceLengths(result);
    for (const auto& [cause, length] : TraceLengths(granted)) {
      ASSERT_THAT(dropped, Contains(Key(cause))) << name;
      EXPECT_LE(dropped.at(cause), length) << name << ", " << cause;
    }
  }
}

TEST(Mana, EveryActionRunsAndEveryPropertyIsExercised) {
  const Result result = TwoRequests("v5");
  EXPECT_THAT(result.never_ran, IsEmpty());
  for (const PropertyResult& property : result.properties) {
    EXPECT_EQ(property.exercised, property.info.checked) << property.info.name;
  }
}

TEST(Mana, SleepingOnACqeThatWouldOnlyArmAgainIsALostWakeup) {
  const std::vector<Step> steps = {{"modify_to_rts"},
                                   {"modify_to_err"},
                                   {"req_notify_cq"},
                                   {"modify_lists_qp"},
                                   {"modify_lists_qp"},
                                   {"modify_to_reset"},
                                   {"poll_cq"},
                                   {"remove_qp_from_cq"},
                                   {"modify_to_rts"},
                                   {"post_send"},
                                   {"hw_ack"},
                                   {"req_notify_cq"},
                                   {"post_send", {{"signaled", "true"}}},
                                   {"hw_ack"}};
  const Replayed replayed = Replay(Mana().model(), {.steps = steps}).value();
  EXPECT_THAT(Violated(replayed.result), ElementsAre("no-lost-wakeup"));
  EXPECT_THAT(replayed.narrated.steps.at(11).notes,
              Contains(HasSubstr("passed_cqe_interrupts=true")));
}

TEST(Mana, ARefusedResetInDestroyLetsACqeReachTheNextQp) {
  const std::string settings =
      "v11 wrs=2 lengths=1 faults=0 notify=false destroy=true "
      "-no-early-id-reuse";
  EXPECT_TRUE(Holds(OneLife(settings), "reset-is-clean"));
  EXPECT_THAT(Violated(OneLife(settings + " firmware_refuses=true")),
              Contains("reset-is-clean"));
}

TEST(Mana, AChoiceThatOnlyOtherSettingsDrawBlocksAStepAndIsNoError) {
  Trace trace{.settings = SettingsOf("v5 -error-stops-dma"),
              .steps = {{"modify_to_rts"},
                        {"post_send"},
                        {"hw_fail_send", {{"others_run", "true"}}}}};
  EXPECT_EQ(ReplayUnder(Mana().model(), trace, SettingsOf("v5"))->blocked_at,
            2);
  trace.steps.back().choices = {{"others_rum", "true"}};
  EXPECT_FALSE(ReplayUnder(Mana().model(), trace, SettingsOf("v5")).ok());
}

TEST(Mana, WriteAndLocalInvalidateAddNoStatesToSendAndRegMr) {
  const auto state_after = [](const std::string& first,
                              const std::string& second) {
    return Replay(Mana().model(),
                  {.steps = {{"modify_to_rts"},
                             {"post_send", {{"opcode", first}}},
                             {"post_send", {{"opcode", second}}}}})
        .value()
        .narrated.steps.at(2)
        .after;
  };
  EXPECT_EQ(state_after("LOCAL_INV", "WRITE"), state_after("REG_MR", "SEND"));
  EXPECT_NE(state_after("REG_MR", "READ"), state_after("REG_MR", "SEND"));
}

}  // namespace
}  // namespace cq
