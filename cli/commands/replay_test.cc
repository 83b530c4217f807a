// `cqcheck replay` on input that is cut off, mailed or endless.

#include <string>

#include "gmock/gmock.h"
#include "nlohmann/json.hpp"
#include "support/run_program.h"

namespace cq {
namespace {

using ::testing::HasSubstr;

class ReplayCommandTest : public ::testing::Test {
 protected:
  // In the script, `cqcheck` is the program that has only the toy model.
  Finished Shell(const std::string& script) {
    return RunProgram(
        {"/bin/sh", "-c", "PATH=$0/cli/toy:$PATH;" + script, CQCHECK_BUILD_DIR},
        folder_.path());
  }

  const ScratchFolder folder_;
};

TEST_F(ReplayCommandTest, ATraceCutOffBeforeItsStepsIsAnError) {
  const std::string start =
      "cqcheck-trace: 1\nmodel: toy\nvariant: v1\nset: depth=2\n";
  int count = 0;
  for (const std::string& header :
       {start + "\n# why\nloop:\n",
        start +
            "expect: acked\ncause: \"request #1 succeeds early, in Poll\"\n\n",
        start + "expect: holds complete"}) {
    for (size_t size = 0; size <= header.size(); ++size) {
      ASSERT_TRUE(
          WriteFileAtomically(folder_ / (std::to_string(++count) + ".trace"),
                              header.substr(0, size), Sync::kLater)
              .ok());
    }
  }
  const Finished run = Shell("cqcheck replay --regress . --json");
  EXPECT_EQ(run.exit_code, 2);
  EXPECT_THAT(run.err, HasSubstr("it may have been cut off"));
  const nlohmann::json runs = nlohmann::json::parse(run.out).at("runs");
  EXPECT_EQ(runs.size(), count);
  for (const nlohmann::json& one : runs) {
    EXPECT_EQ(one.at("outcome"), "error") << one.at("trace");
  }
}

TEST_F(ReplayCommandTest, ATypedHeaderAloneCanExpectAPropertyToHold) {
  EXPECT_EQ(
      Shell(R"(printf 'cqcheck-trace: 1\nmodel: toy\nexpect: holds acked' |
                     cqcheck replay --regress -)")
          .exit_code,
      0);
}

TEST_F(ReplayCommandTest, ReadsAQuotedMail) {
  const Finished run = Shell(
      "cqcheck check toy --variant v1 | sed 's/^/> /' >mail;"
      "cqcheck minimize - -o short <mail && cqcheck replay --regress mail "
      "short");
  EXPECT_EQ(run.exit_code, 0) << run.err;
  EXPECT_THAT(run.out, HasSubstr("passed mail: breaks acked"));
}

TEST_F(ReplayCommandTest, RefusesEndlessInput) {
  for (const char* script : {"yes '' | cqcheck replay -",
                             "truncate -s 50M big; cqcheck replay big"}) {
    const Finished run = Shell(script);
    EXPECT_EQ(run.exit_code, 2);
    EXPECT_THAT(run.err, HasSubstr("not a trace: it has more than 16 MiB"));
  }
}

}  // namespace
}  // namespace cq
