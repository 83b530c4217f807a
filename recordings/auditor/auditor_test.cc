// Small logs, one for each thing that drivers may do and each that they may
// not.

#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "gmock/gmock.h"
#include "recordings/testing/audit_text.h"
#include "recordings/testing/script.h"

namespace cq::recordings {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// QP 1 is ready to send. In a pair, so is QP 2, on CQ 1 as well.
constexpr char kOne[] = "create; to RTS;";
constexpr char kPair[] =
    "create; create qp=2; to RTS dest_qp=2; to RTS qp=2 dest_qp=1;";
constexpr char kSharing[] =
    "create; create qp=2 srq=1; to RTS dest_qp=2; to RTS qp=2 dest_qp=1;";
constexpr char kDatagram[] = "create type=UD; to RTS;";

Audit AuditScript(const std::string& setup, const std::string& script) {
  return AuditText(LogOf(setup + script + "; end"));
}

std::string Times(int count, const std::string& script) {
  std::string text;
  for (int i = 0; i < count; ++i) {
    text += script + ";";
  }
  return text;
}

struct Case {
  const char* setup;
  const char* script;
  Names outcome;
};

void ExpectCases(const std::vector<Case>& cases) {
  for (const auto& [setup, script, outcome] : cases) {
    const Audit audit = AuditScript(setup, script);
    EXPECT_EQ(Outcome(audit), outcome) << script << "\n"
                                       << audit.result.incomplete;
  }
}

TEST(Auditor, AcceptsWhatVariesInPosting) {
  ExpectCases({
      {"create sq_depth=1; to RTS;", "write 1; write 2; ok 1; ok 2; quiesce"},
      {kOne, "write 1; write 2 ret=12; write 3 ret=12; ok 1; quiesce"},
      // A send before RTS: refused, dropped, or run later.
      {"create; to INIT;", "write 1 ret=22; to RTS; write 2; ok 2; quiesce"},
      {"create; to INIT;", "write 1; to RTS; quiesce; write 2; ok 2; quiesce"},
      {"create; to INIT;", "write 1; to RTS; write 2; ok 1; ok 2; quiesce"},
      {"create;", "recv 1; to INIT; recv 2; to RTS; got 2; quiesce"},
      {kOne, "to SQD; write 1; quiesce; to RTS; ok 1; quiesce"},
      {kOne, "to ERR; write 1; recv 2; flush 2; flush 1; quiesce"},
      {kOne, "async DEVICE_FATAL qp=null; write 1 ret=5; quiesce; recv 2"},
  });
}

TEST(Auditor, AnExcuseCoversNoMoreThanItExplains) {
  constexpr char kSrq[] = "create srq=1; to RTS; share 0; write 0; to ERR;";
  ExpectCases({
      {kSrq, "flush 0; flush 0; quiesce"},
      {kSrq, "flush 0; flush 0; flush 0; quiesce", {"at-most-once"}},
      {"create; to RESET; to RTS;",
       "recv 1; async QP_FATAL; quiesce",
       {"eventually-completes"}},
      {kOne,
       "to RESET; to RTS; recv 1; quiesce; async QP_FATAL; quiesce",
       {"eventually-completes"}},
      {kOne, "write 1; idle 60000; async CQ_ERR"},
      {kOne,
       "write 1; write 2; ok 2; idle 60000; write 3; ok 3; async CQ_ERR",
       {"inconclusive"}},
  });
}

TEST(Auditor, NeverPassesALostRequestAmongManyUnorderedOnes) {
  for (const auto& [count, outcome] : {std::pair(70, "eventually-completes"),
                                       std::pair(1030, "inconclusive")}) {
    std::string posts;
    std::string completions = absl::StrCat("ok ", count, ";");
    for (int id = 1; id <= count; ++id) {
      absl::StrAppend(&posts, "write ", id, ";");
      if (id != 1 && id != count) {
        absl::StrAppend(&completions, "ok ", id, ";");
      }
    }
    EXPECT_EQ(Outcome(AuditScript("create type=SRD; to RTS;",
                                  posts + completions + "quiesce")),
              Names{outcome});
  }
}

TEST(Auditor, AcceptsWhatVariesInErrors) {
  ExpectCases({
      // SQE leaves the receives alone; ERR does not.
      {kDatagram,
       "recv 9; send 1; error 1; quiesce; got 9; to RTS; send 2; ok 2"},
      {kDatagram, "recv 9; send 1; error 1; flush 9; quiesce"},
      {kDatagram, "send 1; send 2; to RTS; send 3; error 1; flush 2; ok 3"},
      {kOne, "quiet 1; quiet 2; to ERR; flush 1; flush 2; quiesce"},
      {kOne, "quiet 1; quiet 2; to ERR; flush 2; quiesce"},
      {kOne, "quiet 1; quiet 2; to ERR; quiesce"},
      {kOne, "write 1; write 2; to ERR; ok 1; flush 2; quiesce"},
      {kOne, "write 1; flush 1; async QP_FATAL; quiesce"},
      {kOne, "write 1; flush 1; async PORT_ERR qp=null; quiesce"},
      {kOne, "write 1; cm_event type=DISCONNECTED; flush 1; quiesce"},
      {kOne, "write 1; stopping; flush 1; to ERR; quiesce"},
      {kOne, "recv 2; write 1; flush 1; error 2; quiesce"},
      {kPair, "recv 2 qp=2; send 1; flush 1; error 2 qp=2; quiesce"},
      {kOne, "recv 1; query_qp state=RESET; got 1; write 2; ok 2; quiesce"},
      {kOne, "to RESET; to RTS; async QP_FATAL; recv 1; quiesce"},
  });
}

TEST(Auditor, AcceptsWhatVariesInOrderAndLifetime) {
  ExpectCases({
      {kPair, "write 1; recv 2; write 3 qp=2; ok 3 qp=2; got 2; ok 1; quiesce"},
      {"create type=SRD; to RTS;",
       "send 1; send 2; send 3; error 2; ok 3; ok 1"},
      {kOne, "write 1; recv 2; to RESET; to RTS; write 3; ok 3; quiesce"},
      {kOne, "write 1; to RESET; to RTS; write 3; error 1; ok 3; quiesce"},
      {kOne, "write 1; write 2; destroy_qp; ok 1; flush 2; quiesce"},
      {kOne, "write 1; destroy_qp ret=16; write 2; ok 1; ok 2"},
      {kOne, "write 1; write 2; write 3; async CQ_ERR; ok 3; quiesce"},
      {kOne, "write 1; write 2; write 3; ok 3; async CQ_ERR; quiesce"},
      {kSharing, "share 1; share 2; to ERR qp=2; quiesce"},
      {kSharing, "share 1; share 2; send 7; got 2 qp=2; ok 7; quiesce"},
  });
}

TEST(Auditor, KnowsWhenASendMayWait) {
  const Names overdue = {"eventually-completes"};
  ExpectCases({
      {kOne, "send 1; write 2; quiesce"},
      {kOne, "write 1; send 2; quiesce", overdue},
      {kOne, "to RTS rnr_retry=3; send 1; quiesce", overdue},
      {kOne, "to RTS timeout=0; write 1; quiesce"},
      {kPair, "send 1; write 2; quiesce"},
      {kPair, "recv 9 qp=2; send 1; quiesce", overdue},
      {kPair, "recv 9 qp=2; send 1; ok 1; quiesce", overdue},
      {kPair, "recv 9 qp=2; send 1; got 9 qp=2; quiesce", overdue},
      {kPair, "to ERR qp=2; send 1; quiesce", overdue},
      {kSharing, "send 1; quiesce"},
      {kSharing, "share 9; send 1; quiesce", overdue},
      {kSharing, "share 9; send 1; ok 1; quiesce", overdue},
      // An `idle` is about one CQ, and waits out the retries.
      {kOne, "to RTS timeout=18 retry_cnt=7; write 1; idle 8000"},
      {kOne, "to RTS timeout=18 retry_cnt=7; write 1; idle 64000", overdue},
      {kOne, "to ERR; recv 1; idle 500", overdue},
      {kOne, "to ERR; recv 1; idle 500 cq=2"},
  });
}

TEST(Auditor, NamesTheRuleThatIsBroken) {
  ExpectCases({
      {kOne, "ok 1", {"at-most-once"}},
      {kOne, "ok 1 qp=5", {"at-most-once"}},
      {kOne, "write 1; ok 1 cq=2", {"at-most-once"}},
      {kOne, "write 1 ret=22; ok 1", {"at-most-once"}},
      {kOne, "recv 1; write 1; ok 1; ok 1", {"at-most-once"}},
      {kSharing, "share 1; got 1 qp=2; got 1 qp=2", {"at-most-once"}},
      {kOne, "quiet 1; ok 1", {"unsignaled-is-silent"}},
      {"create sq_sig_all=true; to RTS;", "quiet 1; ok 1"},
      {kOne, "quiet 1; write 2; to ERR; flush 2; flush 1", {"in-order"}},
      {kOne, "write 1; to RESET; to RTS; write 2; ok 2; ok 1", {"in-order"}},
      {kOne,
       "write 1; write 2; ok 2; ok 1; quiesce; async CQ_ERR",
       {"in-order"}},
      {kOne, "write 1; error 1; write 2; ok 2", {"error-is-final"}},
      {kOne, "recv 1; recv 2; to ERR; flush 1; ok 2", {"error-is-final"}},
      {kOne, "write 1; flush 1; to ERR", {"failure-is-reported"}},
      {kOne, "write 1; flush 1; async SQ_DRAINED", {"failure-is-reported"}},
      {kOne,
       "to ERR; to RESET; to RTS; write 1; flush 1",
       {"failure-is-reported"}},
      {kOne,
       "write 1; quiet 2; to ERR; flush 1; quiesce",
       {"eventually-completes"}},
      {kOne, "recv 1; query_qp state=ERR; quiesce", {"eventually-completes"}},
      // The reason may lie on the CQ that was not polled.
      {"create recv_cq=2; to RTS;",
       "recv 1; write 2; flush 2",
       {"inconclusive"}},
      {kOne, "write 1; unrecorded what=x; ok 1", {"inconclusive"}},
  });
}

TEST(Auditor, ReportsOnlyWhatEveryMatchingBreaks) {
  ExpectCases({
      {kOne, "quiet 0; write 0; ok 0; quiesce"},
      // The error is the first's, the second's or the third's.
      {kOne, "quiet 0; quiet 0; write 0; error 0; quiesce"},
      {kOne, "quiet 0; quiet 0; write 0; error 0; flush 0; quiesce"},
      {kOne, "quiet 0; quiet 0; write 0; error 0; flush 0; flush 0; quiesce"},
      {kOne, "quiet 0; write 0; error 0; flush 0; flush 0", {"at-most-once"}},
      {kOne,
       "quiet 0; write 0; write 0; error 0; quiesce",
       {"eventually-completes"}},
      // The error is the receive's, if the send then succeeds.
      {kOne, "write 0; recv 0; error 0; ok 0; quiesce"},
      {kOne, "write 0; recv 0; error 0; got 0; quiesce"},
      {kOne, "write 0; write 0; error 0; ok 0", {"error-is-final"}},
      // The completion is of the old life, or of the new.
      {kOne, "write 0; to RESET; to RTS; write 0; ok 0; quiesce"},
      {kOne, "write 0; to RESET; to RTS; write 0; ok 0; ok 0; quiesce"},
      {kOne,
       "write 0; to RESET; to RTS; write 0; quiesce",
       {"eventually-completes"}},
  });
}

TEST(Auditor, JudgesAQpAgainWhenMoreIsOwedThanAtTheLastSilence) {
  const Names overdue = {"eventually-completes"};
  ExpectCases({
      {kOne, "write 1; idle 600; idle 1200; idle 64000", overdue},
      {kOne, "write 1; idle 600; to RTS timeout=1 retry_cnt=0; idle 4000",
       overdue},
      {kOne, "write 1; idle 600; quiesce", overdue},
      {kOne, "recv 1; idle 600; async QP_FATAL; idle 600", overdue},
      {kOne, "quiet 1; quiet 2; quiesce; error 1; quiesce", overdue},
      {kOne,
       "recv 1; recv 2; got 2; quiesce; to ERR; quiesce",
       {"in-order", "eventually-completes"}},
      {kPair, "send 1; quiesce; recv 9 qp=2; quiesce", overdue},
      {kPair, "send 1; quiesce; destroy_qp qp=2; quiesce", overdue},
      {kPair, "recv 9 qp=2; idle 600; send 1; ok 1; idle 600", overdue},
      {kSharing, "send 1; quiesce; quiesce; share 9; quiesce", overdue},
      {kOne,
       "async PORT_ERR qp=null; to RESET; to RTS; write 1; flush 1; "
       "async PORT_ERR qp=null"},
  });
}

TEST(Auditor, JudgesNoFurtherWhatTheRecorderCannotSee) {
  ExpectCases({
      {kPair, "unrecorded cq=null; ok 1", {"inconclusive"}},
      {kPair,
       "unrecorded cq=null; write 1 qp=2; flush 1 qp=2",
       {"inconclusive"}},
      {kPair,
       "unrecorded cq=null; ok 1 qp=2",
       {"inconclusive", "at-most-once"}},
      {kOne, "unrecorded qp=null; write 1; quiesce", {"inconclusive"}},
  });
}

// QP 1 has gone with a receive outstanding, and QP 2 has its number.
constexpr char kReused[] =
    "create qp_num=5; to RTS; recv 7; destroy_qp; create qp=2 qp_num=5; "
    "to RTS qp=2;";

TEST(Auditor, AllowsForCompletionsOfAnEarlierQpWithTheNumber) {
  const Names twice = {"at-most-once"};
  ExpectCases({
      {kReused, "flush 7 qp=2; write 1 qp=2; ok 1 qp=2; quiesce"},
      {kReused, "flush 7 qp=1; quiesce"},
      {kReused, "flush 7 qp=2; flush 7 qp=2", twice},
      {kReused, "flush 8 qp=2", twice},
      // The driver keeps the old completion, or drops it.
      {kReused, "recv 7 qp=2; flush 7 qp=2; got 7 qp=2; quiesce"},
      {kReused, "recv 7 qp=2; got 7 qp=2; quiesce"},
      {kReused, "write 7 qp=2; flush 7 qp=2; ok 7 qp=2; quiesce"},
      {kReused, "write 7 qp=2; flush 7 qp=2; ok 7 qp=2; ok 7 qp=2", twice},
      // None is left once the CQ is empty, or has given one of the new QP's.
      {kReused, "empty; recv 7 qp=2; got 7 qp=2; got 7 qp=2", twice},
      {kReused, "idle 600; flush 7 qp=2", twice},
      {kReused, "write 1 qp=2; ok 1 qp=2; recv 7 qp=2; got 7 qp=2; got 7 qp=2",
       twice},
      {kReused, "empty cq=2; flush 7 qp=2"},
      {kReused,
       "recv 8 qp=2; destroy_qp qp=2; create qp=3 qp_num=5; flush 7 qp=3; "
       "flush 8 qp=3"},
      {"create qp_num=5; recv 7; destroy_qp;",
       "create qp=2 qp_num=6; flush 7 qp=2", twice},
      // An old error explains the old QP's flush, and not the new one's.
      {"create qp_num=5; to RTS; recv 7; write 1; flush 1; destroy_qp;",
       "create qp=2 qp_num=5; error 7 qp=2; quiesce"},
      {kReused,
       "error 7 qp=2; write 1 qp=2; flush 1 qp=2; quiesce",
       {"failure-is-reported"}},
      {"create qp_num=5; to RTS; recv 7; recv 8; destroy_qp;",
       "create qp=2 qp_num=5; flush 7 qp=2; got 8 qp=2",
       {"error-is-final"}},
      {"create qp_num=5 srq=1; share 7; share 8; destroy_qp;",
       "create qp=2 qp_num=5 srq=1; to RTS qp=2; flush 7 qp=2; got 8 qp=2"},
  });
}

TEST(Auditor, AllowsForAnEarlierQpWithOtherQueues) {
  constexpr char kGone[] = "create qp_num=5; to RTS; recv 7; destroy_qp;";
  ExpectCases({
      {kGone, "create qp=2 qp_num=5 send_cq=2 recv_cq=2; flush 7 qp=2"},
      {kGone,
       "create qp=2 qp_num=5 send_cq=2 recv_cq=2; flush 7 qp=2; flush 7 qp=2",
       {"at-most-once"}},
      {kGone, "create qp=2 qp_num=5 type=UD; flush 7 qp=2"},
      {kGone, "create qp=2 qp_num=5 srq=1; flush 7 qp=2"},
      {"create qp_num=5 send_cq=2; to RTS; write 6; recv 7; destroy_qp;",
       "create qp=2 qp_num=5 send_cq=3; flush 7 qp=2; flush 6 qp=2 cq=2"},
      // The first may be either QP's.
      {kGone,
       "create qp=2 qp_num=5 type=UD; to RTS qp=2; recv 7 qp=2; to ERR qp=2; "
       "flush 7 qp=2; quiesce",
       {"inconclusive"}},
  });
}

TEST(Auditor, NeverBlamesOrPassesForWantOfMatchings) {
  const std::string posts = Times(3000, "write 0; recv 0") + "to ERR;";
  EXPECT_EQ(
      Outcome(AuditScript(kOne, posts + Times(6000, "flush 0") + "quiesce")),
      Names{});
  const Audit audit =
      AuditScript(kOne, posts + Times(5999, "flush 0") + "quiesce");
  EXPECT_EQ(Outcome(audit), Names{"inconclusive"});
  EXPECT_THAT(audit.result.incomplete, HasSubstr("too many matchings"));
}

TEST(Auditor, QuotesOnlyTheRequestsInvolved) {
  const auto lines = [](const char* script) {
    return AuditScript(kOne, script).findings.at(0).lines;
  };
  EXPECT_THAT(lines("write 1; recv 7; quiet 2; write 3; got 7; ok 3"),
              ElementsAre(3, 6, 8));
  EXPECT_THAT(lines("write 1; write 2; ok 1; ok 2; ok 1"),
              ElementsAre(3, 5, 7));
  EXPECT_THAT(lines("write 1 ret=22; write 2; ok 1"), ElementsAre(3, 5));
  EXPECT_THAT(lines("write 1; recv 7; write 2; error 1; ok 2"),
              ElementsAre(3, 5, 6, 7));
  EXPECT_THAT(lines("write 1; ok 1; to ERR; recv 2; quiesce; quiesce"),
              ElementsAre(5, 6, 7));
}

TEST(Auditor, CountsACauseThatRepeats) {
  const Audit audit = AuditScript(kOne, Times(1000, "ok 1"));
  ASSERT_EQ(audit.findings.size(), 1U);
  EXPECT_EQ(audit.findings[0].count, 1000U);
  EXPECT_EQ(audit.findings[0].repeats.size(), 16U);
}

TEST(Auditor, RefusesALogThatNoProgramCouldWrite) {
  EXPECT_THAT(AuditScript(kOne, "write 1 qp=2").error,
              HasSubstr("line 3: qp 2 has no create_qp"));
  EXPECT_THAT(AuditScript(kOne, "create").error,
              HasSubstr("line 3: qp 1 is created twice"));
  EXPECT_THAT(AuditScript(kOne, "destroy_qp; recv 1").error,
              HasSubstr("line 4: qp 1 has been destroyed"));
}

}  // namespace
}  // namespace cq::recordings
