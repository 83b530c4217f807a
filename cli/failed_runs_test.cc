// Runs that go wrong: models that misbehave, and what is then left under --out.

#include <csignal>
#include <map>
#include <string>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "support/run_program.h"

namespace cq {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

// A copy of the program, whose only built-in model is unruly_model.cc.
constexpr char kUnrulyProgram[] = CQCHECK_BUILD_DIR "/cli/unruly/cqcheck";
constexpr char kBriefCampaign[] = "fuzz unruly --time 0.05s --jobs 1 ";
constexpr char kLongCampaign[] = "fuzz unruly --time 1h --jobs 1 ";

class FailedRun : public testing::Test {
 protected:
  FailedRun() {
    WriteFileAtomically(folder_ / "bug.trace",
                        "cqcheck-trace: 1\nmodel: unruly\nset: buggy=true\n"
                        "expect: sound\n\nstart psn=0\nadvance\n")
        .IgnoreError();
  }

  // `prelude` is shell that runs first.
  Finished Run(const std::string& arguments, const std::string& prelude = "",
               const std::function<void(pid_t)>& meanwhile = {}) {
    return RunProgram({"/bin/bash", "-c",
                       prelude + "\nexec \"$0\" " + arguments, kUnrulyProgram},
                      folder_.path(), meanwhile);
  }

  // Its stdin is a pipe that never has anything to read.
  static std::string Misbehaving(const std::string& deed,
                                 const std::string& place) {
    return absl::StrCat("export UNRULY_DEED=", deed, " UNRULY_PLACE=", place,
                        "; [[ -p in ]] || mkfifo in; exec <>in");
  }

  void ExpectBroken(const std::string& command, const std::string& deed,
                    const std::string& place, const std::string& cause) {
    SCOPED_TRACE(absl::StrCat(command, ": ", deed, " in ", place));
    const Finished run =
        Run(command + " --json --out out", Misbehaving(deed, place));
    ASSERT_EQ(run.exit_code, 2) << run.out << run.err;
    const std::string error = json::parse(run.out).at("error");
    EXPECT_THAT(error, HasSubstr(cause));
    if (place == "action" && deed != "thread") {
      EXPECT_THAT(error, HasSubstr("the action advance"));
    }
    EXPECT_EQ(Contents("out/result.json"), run.out);
  }

  std::string Contents(const std::string& name) const {
    return ReadFile(folder_ / name).value_or("");
  }

  void ExpectNoPassIn(const std::string& out) {
    EXPECT_THAT(Contents(out + "/result.json"),
                Not(testing::ContainsRegex("\"(holds|not-found)\"")));
    const Finished report = Run("report --format junit " + out);
    EXPECT_TRUE(report.exit_code == 2 ||
                absl::StrContains(report.out, "<error"))
        << report.out;
  }

  std::map<fs::path, std::string> Files(const std::string& name) const {
    std::map<fs::path, std::string> files;
    for (const auto& entry : fs::recursive_directory_iterator(folder_ / name)) {
      files[entry.path()] = ReadFile(entry.path()).value_or("");
    }
    return files;
  }

  // The timeout of the whole test bounds this.
  void AwaitText(const std::string& name, const std::string& text) const {
    while (!absl::StrContains(Contents(name), text)) {
      absl::SleepFor(absl::Milliseconds(5));
    }
  }

  static void Suspend(pid_t program) {
    kill(program, SIGSTOP);
    waitpid(program, nullptr, WUNTRACED);
  }

  ScratchFolder folder_;
};

TEST_F(FailedRun, WhatAModelPrintsGoesToStderr) {
  for (const char* place : {"static", "constructor", "action", "observe"}) {
    const Finished run =
        Run("check unruly --json", Misbehaving("print", place));
    EXPECT_EQ(run.out, Contents("cqcheck-out/result.json"));
    EXPECT_THAT(run.err, HasSubstr("from puts\nfrom cout\nfrom write\n"));
  }
  EXPECT_EQ(Run("replay bug.trace", Misbehaving("print", "action")).out,
            Run("replay bug.trace").out);
  EXPECT_THAT(Run("minimize bug.trace -o /dev/stdout").out,
              testing::StartsWith("cqcheck-trace: 1\n"));
}

// Sanitizers have their own ideas about signals and abandoned stacks.
#ifndef CQCHECK_SANITIZED

TEST_F(FailedRun, AModelCannotEndTheProcess) {
  for (const char* place : {"static", "constructor", "action", "observe"}) {
    for (const std::string deed :
         {"exit", "_exit", "_Exit", "quick_exit", "pthread_exit"}) {
      ExpectBroken("check unruly", deed, place, "it called " + deed + "()");
    }
  }
  ExpectBroken("check unruly", "syscall", "action", "system call exit");
  ExpectBroken("check unruly", "thread", "action", "it called _exit()");
  EXPECT_EQ(Run("check unruly --set buggy=true",
                Misbehaving("_exit", "static_destructor"))
                .exit_code,
            1);
}

TEST_F(FailedRun, EveryCommandSurvivesItsModel) {
  for (const std::string command :
       {"compare unruly", "assumptions unruly", "prove unruly",
        "replay bug.trace", "replay --regress bug.trace",
        "minimize bug.trace"}) {
    ExpectBroken(command, "_exit", "action", "_exit()");
    ExpectBroken(command + " --max-memory 128M", "allocate", "action",
                 "--max-memory");
  }
  ExpectBroken("describe unruly", "_exit", "constructor", "_exit()");
  ExpectBroken(kBriefCampaign, "_exit", "static", "_exit()");
}

TEST_F(FailedRun, AModelCannotOutlastMaxTime) {
  const std::string check = "check unruly --max-time 0.3s";
  ExpectBroken(check, "sleep", "static", "as if blocked");
  ExpectBroken(check, "pause", "constructor", "as if blocked");
  ExpectBroken("replay bug.trace --max-time 0.1s", "read", "action",
               "as if blocked");
  ExpectBroken("replay bug.trace --max-time 0.1s", "deadlock", "observe",
               "as if blocked");
  ExpectBroken(check, "spin", "constructor", "within --max-time");
}

TEST_F(FailedRun, SlowStepsAreInconclusiveAtMaxTime) {
  std::string trace = "cqcheck-trace: 1\nmodel: unruly\nset: last=999\n\n";
  trace += "start psn=0\n";
  for (int step = 0; step < 900; ++step) {
    trace += "advance\n";
  }
  ASSERT_TRUE(WriteFileAtomically(folder_ / "long.trace", trace).ok());
  const Finished run =
      Run("replay long.trace --max-time 0.1s", Misbehaving("nap", "action"));
  EXPECT_EQ(run.exit_code, 3);
  EXPECT_THAT(run.err, HasSubstr("the time limit was reached"));
}

TEST_F(FailedRun, AModelCannotOutgrowMaxMemory) {
  const std::string check = "check unruly --max-memory 64M";
  for (const char* place : {"static", "constructor", "action", "observe"}) {
    ExpectBroken(check, "allocate_little", place, "--max-memory");
  }
  const Finished leaky =
      Run(check + " --set last=2000", Misbehaving("leak", "action"));
  EXPECT_EQ(leaky.exit_code, 2);
  EXPECT_THAT(leaky.err, HasSubstr("more memory than --max-memory"));
}

TEST_F(FailedRun, AStoppedProcessIsNotBlocked) {
  // Past the deadline, half a second asleep would be too much.
  const Finished run = Run("replay bug.trace --max-time 0.1s --out out",
                           Misbehaving("nap", "action"), [&](pid_t program) {
                             AwaitText("out/report.json", "replay");
                             absl::SleepFor(absl::Milliseconds(100));
                             kill(program, SIGSTOP);
                             absl::SleepFor(absl::Seconds(1.5));
                             kill(program, SIGCONT);
                           });
  EXPECT_EQ(run.exit_code, 1) << run.err;
}

#endif

TEST_F(FailedRun, NoEarlierPassOutlivesAFailure) {
  for (const std::string failure :
       {"fuzz absent.cc", "fuzz unruly --set last=1",
        "fuzz unruly --set last=3", "fuzz unruly --known absent",
        "fuzz unruly --time soon", "fuzz", "check unruly --frist",
        "chek unruly", "replay absent.trace"}) {
    SCOPED_TRACE(failure);
    ASSERT_EQ(Run(absl::StrCat(kBriefCampaign, "--out fuzzed")).exit_code, 0);
    EXPECT_EQ(Run(failure + " --out fuzzed").exit_code, 2);
    EXPECT_TRUE(json::parse(Contents("fuzzed/result.json")).contains("error"));
    ExpectNoPassIn("fuzzed");
  }
}

TEST_F(FailedRun, NoEarlierPassOutlivesAFullDisk) {
  ASSERT_EQ(Run("check unruly").exit_code, 0);
  EXPECT_EQ(Run("check unruly", "ulimit -f 0").exit_code, 2);
  ExpectNoPassIn("cqcheck-out");
  EXPECT_EQ(Run("check unruly >/dev/full").exit_code, 2);
  EXPECT_THAT(Contents("cqcheck-out/result.json"), HasSubstr("\"error\""));
}

TEST_F(FailedRun, NoEarlierPassOutlivesAKillWhileTheModelLoads) {
  ASSERT_EQ(Run(kBriefCampaign).exit_code, 0);
  Run(kBriefCampaign, Misbehaving("pause", "static"), [&](pid_t program) {
    AwaitText("cqcheck-out/report.json", "\"finished\":false");
    kill(program, SIGKILL);
  });
  ExpectNoPassIn("cqcheck-out");
}

TEST_F(FailedRun, ARunningCampaignsFolderIsRefusedAndUnchanged) {
  Run(absl::StrCat(kLongCampaign, "--out cqcheck-out"), "", [&](pid_t program) {
    AwaitText("cqcheck-out/campaign", "checksum");
    Suspend(program);
    const auto before = Files("cqcheck-out");
    for (const std::string command :
         {"check unruly", "check unruly --out ./cqcheck-out/",
          "check unruly --out cqcheck-out/corpus/new", "compare unruly",
          "prove unruly", "assumptions unruly", "audit /dev/null",
          "replay bug.trace --json", "replay bug.trace --set last=3",
          "minimize bug.trace", "describe unruly --out cqcheck-out",
          "fuzz unruly", "fuzz absent.cc --out cqcheck-out"}) {
      const Finished run = Run(command);
      EXPECT_EQ(run.exit_code, 2) << command;
      EXPECT_THAT(run.err, HasSubstr("in use by")) << command;
    }
    EXPECT_EQ(Run("check unruly --frist").exit_code, 2);
    EXPECT_EQ(Run("report cqcheck-out").exit_code, 0);
    EXPECT_EQ(Files("cqcheck-out"), before);
    kill(program, SIGKILL);
  });
}

TEST_F(FailedRun, AFinishedCampaignKeepsItsSummary) {
  const Finished fuzzed = Run(absl::StrCat(kBriefCampaign, "--out fuzzed"));
  const std::string result = Contents("fuzzed/result.json");
  const auto corpus = Files("fuzzed/corpus");
  EXPECT_EQ(Run("check unruly --out fuzzed").exit_code, 0);
  EXPECT_EQ(Run("fuzz absent.cc --out fuzzed").exit_code, 2);
  EXPECT_EQ(Contents("fuzzed/previous/result.json"), result);
  EXPECT_EQ(Run("report fuzzed/previous").out, fuzzed.out);
  EXPECT_EQ(Files("fuzzed/corpus"), corpus);

  const Finished shared = Run(kBriefCampaign);
  EXPECT_EQ(Run("check unruly").exit_code, 0);
  EXPECT_EQ(Run("report cqcheck-out/fuzz-*").out, shared.out);
}

}  // namespace
}  // namespace cq
