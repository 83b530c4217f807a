// `cqcheck record` as a user runs it, on a program that uses the mock device.

#include <csignal>
#include <filesystem>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "gmock/gmock.h"
#include "recordings/testing/audit_text.h"
#include "support/run_program.h"

namespace cq::recordings {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

constexpr char kCqcheck[] = CQCHECK_BUILD_DIR "/cqcheck";
constexpr char kProgram[] = CQCHECK_BUILD_DIR "/recordings/mock_program";
constexpr char kStepsProgram[] = CQCHECK_BUILD_DIR "/recordings/steps_program";

class RecordTest : public ::testing::Test {
 protected:
  Finished Record(std::vector<std::string> words, const char* log = "log",
                  const std::function<void(pid_t)>& meanwhile = {}) {
    words.insert(words.begin(), {kCqcheck, "record", "-o", log, "--"});
    return RunProgram(words, folder_.path(), meanwhile);
  }

  Audit Play(const char* scenario, int rounds, const std::string& quirk = "") {
    finished_ = Record({"env", "MOCK_VERBS=" + quirk, kProgram, scenario,
                        std::to_string(rounds)});
    EXPECT_EQ(finished_.err, "");
    return AuditText(Log());
  }

  Audit PlaySteps(const std::string& steps, const std::string& quirk = "") {
    std::vector<std::string> words = absl::StrSplit(steps, ' ');
    words.insert(words.begin(), {"env", "MOCK_VERBS=" + quirk, kStepsProgram});
    finished_ = Record(words);
    EXPECT_EQ(finished_.exit_code, 0) << steps << finished_.err;
    return AuditText(Log());
  }

  std::string Log() { return ReadFile(folder_ / "log").value_or("missing"); }

  // Whether it came to pass within a minute.
  bool AwaitFile(const char* name) {
    for (int tries = 0; tries < 6000; ++tries) {
      if (std::filesystem::exists(folder_ / name)) {
        return true;
      }
      usleep(10'000);
    }
    return false;
  }

  const ScratchFolder folder_;
  Finished finished_;
};

TEST_F(RecordTest, LogsEveryCallThroughTheTableOfOperations) {
  // More messages than the ring holds.
  const Audit audit = Play("classic", 20'000);
  EXPECT_EQ(finished_.exit_code, 0);
  EXPECT_EQ(finished_.out, "40000 completions\n");
  EXPECT_EQ(Outcome(audit), Names{});
  EXPECT_EQ(audit.requests, 60'000U);
  EXPECT_EQ(audit.completions, 40'000U);
  const std::string start = Log().substr(0, 4000);
  EXPECT_TRUE(start.starts_with(R"({"ev":"meta","cqcheck-recording":1,)"));
  EXPECT_THAT(start, HasSubstr(R"("state":"RTR","ret":0,"dest_qp":2)"));
  EXPECT_THAT(start, HasSubstr(R"("timeout":18,"retry_cnt":7,"rnr_retry":7)"));
  EXPECT_THAT(start,
              HasSubstr(R"("wr_id":1,"opcode":"RDMA_WRITE","signaled":false)"));
}

TEST_F(RecordTest, LogsBatchesAndExtendedPolls) {
  const Audit audit = Play("extended", 9);
  EXPECT_EQ(Outcome(audit), Names{});
  EXPECT_EQ(audit.requests, 30U);
  EXPECT_EQ(audit.completions, 20U);
  EXPECT_THAT(Log(), HasSubstr(R"("wr_id":2,"opcode":"SEND","signaled":true)"));
  EXPECT_THAT(Log(), Not(HasSubstr(R"("wr_id":904)")));  // It was aborted.
  EXPECT_EQ(Play("draining", 9).completions, 18U);
}

TEST_F(RecordTest, AListIsRefusedFromItsBadRequestOn) {
  const Audit audit = Play("refused", 0);
  EXPECT_EQ(finished_.exit_code, 0);
  EXPECT_EQ(Outcome(audit), Names{});
  EXPECT_EQ(audit.requests, 1U);
  EXPECT_THAT(Log(), HasSubstr(R"("wr_id":903,"opcode":"RDMA_WRITE",)"
                               R"("signaled":true,"fence":false,"ret":22)"));
}

TEST_F(RecordTest, LogsSharedReceivesAndEvents) {
  const Audit audit = Play("shared", 5);
  EXPECT_EQ(Outcome(audit), Names{});
  EXPECT_EQ(audit.requests, 15U);
  Play("event", 1);
  EXPECT_THAT(Log(), HasSubstr(R"("type":"QP_LAST_WQE_REACHED","qp":2)"));
}

TEST_F(RecordTest, BindingAWindowIsOnePost) {
  const Audit audit = Play("window", 0);
  EXPECT_EQ(Outcome(audit), Names{});
  EXPECT_EQ(audit.requests, 1U);
}

TEST_F(RecordTest, AFlushNotesAnEventThatTheProgramHasNotRead) {
  Play("receive-in-err", 0, "has-event");
  EXPECT_THAT(Log(), HasSubstr(R"({"ev":"async","qp":2,"type":"UNSEEN"})"));
  Play("receive-in-err", 0);
  EXPECT_THAT(Log(), Not(HasSubstr("UNSEEN")));
}

TEST_F(RecordTest, ThreadsLeaveTheLogInTheDevicesOrder) {
  const Audit audit = Play("threads", 200, "dawdles");
  EXPECT_EQ(Outcome(audit), Names{});
  EXPECT_EQ(audit.requests, 800U);
  EXPECT_EQ(audit.completions, 400U);
}

TEST_F(RecordTest, ProcessesShareOneLog) {
  const Audit audit = Play("fork", 500);
  EXPECT_EQ(Outcome(audit), Names{});
  EXPECT_EQ(audit.completions, 2000U);
}

TEST_F(RecordTest, ACrashLosesNothing) {
  const Audit audit = Play("crash", 50);
  EXPECT_EQ(finished_.exit_code, 128 + SIGKILL);
  EXPECT_EQ(audit.completions, 100U);
}

TEST_F(RecordTest, AReceiveThatIsNeverFlushedShows) {
  EXPECT_EQ(Outcome(Play("receive-in-err", 1)), Names{});
  EXPECT_EQ(Outcome(Play("receive-in-err", 1, "keeps-receives")),
            Names{"eventually-completes"});
}

TEST_F(RecordTest, AnotherHostsQpIsNoPeer) {
  EXPECT_EQ(Outcome(Play("classic", 1, "remote")), Names{});
  EXPECT_THAT(Log(), Not(HasSubstr("dest_qp")));
}

TEST_F(RecordTest, OnIwarpTheFirstSendShowsTheConnection) {
  EXPECT_EQ(Outcome(Play("classic", 1, "iwarp")), Names{});
  EXPECT_THAT(Log(), HasSubstr(R"("state":"RTS","ret":0,"via":"rdma_cm")"));
}

TEST_F(RecordTest, WhatAVendorsOwnVerbsMakeIsJudged) {
  for (const char* steps : {
           "cq qp write poll",
           "mlx5-cq qp write poll",
           "efa-cq efa-qp write poll",
           "mlx5-open cq qp write poll",
           "mlx5-cq mlx5-qp memcpy poll",
           "cq mlx5-qp mr-list write poll-cq",
           "with-qp-num acme-cq qp write poll",
           "acme-plain-cq qp check-plain write poll-cq",
           "cq qp expose-pd devx-mkey write poll",
       }) {
    EXPECT_EQ(Outcome(PlaySteps(steps)), Names{}) << steps;
    EXPECT_EQ(Outcome(PlaySteps(steps, "doubles")), Names{"at-most-once"})
        << steps;
  }
}

TEST_F(RecordTest, WhatItCannotSeeIsInconclusiveWithAReason) {
  for (const auto& [steps, reason] : {
           std::pair("acme-cq qp write poll", "the QP that a completion is"),
           {"acme-qp write poll", "a verb that it does not know"},
           {"destroy acme-qp write poll", "a verb that it does not know"},
           {"acme-hidden-qp", "a verb that it does not know"},
           {"qp acme-nop poll", "built by a function that it does not know"},
           {"with-new-builder qp", "built by a function that it does not know"},
           {"mlx5-qp raw-wqe poll", "reads or writes directly"},
           {"expose-qp write acme-nop poll", "reads or writes directly"},
           {"expose-cq", "reads or writes directly"},
           {"devx-cq", "reads or writes directly"},
           {"devx-modify", "a vendor's own command"},
           {"cq qp write", "a CQ that libibverbs never polled"},
           {"linger", "a process that outlived the program"},
       }) {
    // The first QP alone would pass.
    const Audit audit = PlaySteps(std::string("cq qp write poll ") + steps);
    EXPECT_EQ(Outcome(audit), Names{"inconclusive"}) << steps;
    EXPECT_THAT(audit.result.incomplete, HasSubstr(reason)) << steps;
  }
}

TEST_F(RecordTest, AReusedNumberIsNoDoubleCompletion) {
  for (const char* steps : {
           "cq qp receive destroy qp write poll",
           "cq qp poll receive destroy qp receive destroy qp write poll-cq",
           "cq qp receive destroy poll qp write poll",
       }) {
    EXPECT_EQ(Outcome(PlaySteps(steps)), Names{}) << steps;
    EXPECT_THAT(Log(), HasSubstr(R"({"ev":"empty","cq":1})")) << steps;
    EXPECT_EQ(Outcome(PlaySteps(steps, "doubles")), Names{"at-most-once"})
        << steps;
  }
}

TEST_F(RecordTest, ArgumentsOutputAndExitCodePassThrough) {
  const Finished finished =
      Record({"sh", "-c", R"(printf '<%s>' "$@"; echo oops >&2; exit 42)", "sh",
              "", "[a,b]", "--", "--json", "--help", "a b"});
  EXPECT_EQ(finished.exit_code, 42);
  EXPECT_EQ(finished.out, "<><[a,b]><--><--json><--help><a b>");
  EXPECT_TRUE(finished.err.starts_with("oops\n"));
  EXPECT_THAT(finished.err, HasSubstr("no request was recorded"));
  EXPECT_EQ(Outcome(AuditText(Log())), Names{"inconclusive"});
}

TEST_F(RecordTest, ASignalReachesTheProgram) {
  const Finished finished = Record(
      {"sh", "-c", "trap 'exit 0' TERM; : >ready; while :; do sleep .01; done"},
      "log", [&](pid_t recorder) {
        EXPECT_TRUE(AwaitFile("ready"));
        kill(recorder, SIGTERM);
      });
  EXPECT_EQ(finished.exit_code, 0);
  EXPECT_THAT(Log(), HasSubstr(R"({"ev":"end","exit_code":0})"));
}

TEST_F(RecordTest, TheProgramOutlivesARecorderThatIsKilled) {
  // It has the ring open by the time that the log has a post.
  Record({"sh", "-c", R"("$0" classic 200000 && : >finished)", kProgram}, "log",
         [&](pid_t recorder) {
           while (!absl::StrContains(Log(), "post_send")) {
             usleep(1000);
           }
           kill(recorder, SIGKILL);
         });
  EXPECT_TRUE(AwaitFile("finished"));
}

TEST_F(RecordTest, AProgramThatCannotStartLeavesTheOldLog) {
  EXPECT_EQ(Record({"./absent"}).exit_code, 2);
  EXPECT_EQ(Log(), "missing");
  ASSERT_TRUE(
      WriteFileAtomically(folder_ / "log", std::string(9999, 'x')).ok());
  EXPECT_THAT(Record({"./absent"}).err, HasSubstr("cannot run ./absent"));
  EXPECT_EQ(Log().size(), 9999U);
  Record({"true"});
  EXPECT_THAT(Log(), Not(HasSubstr("xxx")));
}

TEST_F(RecordTest, ALogThatCannotBeWrittenIsAnError) {
  const Finished finished = Record({kProgram, "classic", "3"}, "/dev/full");
  EXPECT_EQ(finished.exit_code, 2);
  EXPECT_EQ(finished.out, "6 completions\n");
  EXPECT_THAT(finished.err, HasSubstr("No space left"));
  EXPECT_THAT(Record({}).err, HasSubstr("usage: cqcheck record"));
}

}  // namespace
}  // namespace cq::recordings
