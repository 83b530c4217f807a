// `cqcheck audit` as a user runs it, and the reports of its job.

#include <string>
#include <vector>

#include "gmock/gmock.h"
#include "nlohmann/json.hpp"
#include "support/run_program.h"

namespace cq {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

class AuditCommandTest : public ::testing::Test {
 protected:
  // In the script, `cqcheck` is the program, and $clean and $faulty are logs.
  Finished Shell(const std::string& script) {
    return RunProgram({"/bin/sh", "-c",
                       "PATH=$0:$PATH; logs=$0/recordings/samples/rxe-6.12;"
                       "clean=$logs/sig_all.jsonl;"
                       "faulty=$logs/bad_lkey_single.jsonl;" +
                           script,
                       CQCHECK_BUILD_DIR},
                      folder_.path());
  }

  const ScratchFolder folder_;
};

TEST_F(AuditCommandTest, TheExitCodeIsTheWorstOfTheLogs) {
  EXPECT_EQ(Shell(R"(cqcheck audit "$clean")").exit_code, 0);
  EXPECT_EQ(Shell(R"(cqcheck audit "$clean" /dev/null)").exit_code, 3);
  EXPECT_EQ(Shell(R"(cqcheck audit /dev/null "$faulty")").exit_code, 1);
  const Finished bad =
      Shell(R"(printf '\nx\n' >bad; cqcheck audit bad "$faulty")");
  EXPECT_EQ(bad.exit_code, 2);
  EXPECT_THAT(bad.err, HasSubstr("bad: line 2: it is not a JSON object"));
  EXPECT_THAT(bad.out, HasSubstr("VIOLATED"));
}

TEST_F(AuditCommandTest, AFindingIsDrawnLikeATrace) {
  EXPECT_THAT(Shell(R"(cqcheck audit - <"$faulty")").out, HasSubstr(R"(
stdin breaks failure-is-reported at line 13:

     consumer        driver
     |               |
 12  post_send qp=1 wr_id=1 opcode=RDMA_WRITE signaled=true
 13  |               wc qp=1 wr_id=1 status=WR_FLUSH_ERR
)"));
  const Finished cut = Shell(R"(head -c -9 "$clean" | cqcheck audit -)");
  EXPECT_EQ(cut.exit_code, 3);
  EXPECT_THAT(cut.out, HasSubstr("the log is cut off in line"));
}

TEST_F(AuditCommandTest, JsonHasARunForEachLog) {
  const std::string text =
      Shell(R"(cqcheck audit --json "$clean" "$faulty")").out;
  EXPECT_EQ(text, ReadFile(folder_ / "cqcheck-out/result.json").value());
  const nlohmann::json runs = nlohmann::json::parse(text)["runs"];
  EXPECT_EQ(runs.at(0)["verdict"], "not-found");
  EXPECT_EQ(runs.at(1)["properties"][0]["verdict"], "not-checked");
  const nlohmann::json& property = runs[1]["properties"][7];
  EXPECT_EQ(property["name"], "failure-is-reported");
  EXPECT_EQ(property["findings"][0]["lines"], nlohmann::json({12, 13}));
}

TEST_F(AuditCommandTest, ItsJobRendersInEveryFormat) {
  Shell(R"(cp "$faulty" '<b>.jsonl'; cqcheck audit '<b>.jsonl' "$clean")");
  const std::string html =
      Shell("cqcheck report cqcheck-out --format html").out;
  EXPECT_THAT(html, HasSubstr(R"(<span class="number">13</span>)"));
  EXPECT_THAT(html, HasSubstr("&lt;b&gt;.jsonl"));
  EXPECT_THAT(html, Not(HasSubstr("<b>.jsonl")));
  EXPECT_THAT(Shell("cqcheck report cqcheck-out --format junit").out,
              HasSubstr(R"(name="failure-is-reported"><failure)"));
  EXPECT_THAT(Shell("cqcheck report cqcheck-out --format sarif").out,
              HasSubstr(R"("startLine": 13)"));
}

}  // namespace
}  // namespace cq
