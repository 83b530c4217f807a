// What the reader forgives, and what it refuses.

#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_replace.h"
#include "gmock/gmock.h"
#include "recordings/testing/audit_text.h"

namespace cq::recordings {
namespace {

using ::testing::HasSubstr;

// Reading any of its values wrongly changes the outcome.
const std::string& FaultyLog() {
  static const std::string log =
      R"({"ev":"create_qp","qp":1,"type":"RC","send_cq":1,"recv_cq":1}
{"ev":"modify_qp","qp":1,"state":"RTS","ret":0}
{"ev":"post_send","qp":1,"wr_id":18446744073709551615,"signaled":true,"ret":0}
{"ev":"post_send","qp":1,"wr_id":18446744073709551614,"signaled":true,"ret":0}
{"ev":"wc","cq":1,"qp":1,"wr_id":18446744073709551614,"status":"SUCCESS"}
{"ev":"end"}
)";
  return log;
}

std::string Edited(const std::string& from, const std::string& to) {
  return absl::StrReplaceAll(FaultyLog(), {{from, to}});
}

std::string ErrorOfLine(const std::string& line) {
  return AuditText("\n" + line + "\n" + FaultyLog()).error;
}

TEST(LogReader, ReadsEverySpellingAlike) {
  for (const std::string& text : {
           FaultyLog(),
           "\xEF\xBB\xBF" + FaultyLog(),
           FaultyLog().substr(0, FaultyLog().size() - 1),
           absl::AsciiStrToLower(FaultyLog()),
           absl::StrReplaceAll(absl::AsciiStrToUpper(FaultyLog()),
                               {{"TRUE", "\"TRUE\""}}),
           Edited("\n", "\r\n"),
           Edited("\n", " \n\n\t\r\n  "),
           Edited("SUCCESS", "IBV_WC_SUCCESS"),
           Edited("SUCCESS", "ib_wc_success"),
           Edited("\"SUCCESS\"", "0"),
           Edited("RTS", "IBV_QPS_RTS"),
           Edited("true", "1"),
           Edited(":1,", ":\"1\","),
           Edited(":1,", ":1.0,"),
           Edited(":0}", ":\"0\"}"),
           Edited("18446744073709551614", "\"18446744073709551614\""),
           Edited("18446744073709551614,\"st", "\"0xfffffffffffffffe\",\"st"),
           Edited("18446744073709551614,\"st", "-2,\"st"),
           Edited(R"("ev":"wc","cq":1)", R"("cq":1,"ev":"wc")"),
           Edited("}", R"(,"more":{"qp":[7,{}]},"":1,"srq":null})"),
           Edited("\n", "\n{\"ev\":\"sleep\",\"qp\":\"any\"}\n"),
       }) {
    for (const size_t chunk : {1, 7, 4096}) {
      const Audit audit = AuditText(text, chunk);
      EXPECT_EQ(Outcome(audit), Names{"in-order"}) << text << audit.error;
      EXPECT_TRUE(audit.findings.at(0).excerpt.steps.size() == 3) << text;
    }
  }
}

TEST(LogReader, NamesABadLineAndItsFault) {
  for (const auto& [line, fault] : {
           std::pair("hello", "it is not a JSON object"),
           {"[1]", "it is not a JSON object"},
           {R"({"ev":"end")", "it stops before its closing brace"},
           {R"({"ev":"end"} x)", "it is not valid JSON"},
           {R"({"ev":"end",})", "it is not valid JSON"},
           {R"({"qp":1})", R"("ev" is missing)"},
           {R"({"ev":1})", R"("ev" is 1, which is not)"},
           {R"({"ev":"post_recv","qp":1})", R"("wr_id" is missing)"},
           {R"({"ev":"post_recv","qp":1,"QP":2})", R"("qp" is given twice)"},
           {R"({"ev":"post_recv","qp":1.5})", R"("qp" is 1.5, which is not)"},
           {R"({"ev":"post_recv","qp":"1x"})", R"("qp" is "1x", which is not)"},
           {R"({"ev":"post_send","qp":1,"signaled":"no"})", R"("signaled" is)"},
           {R"({"ev":"wc","qp":1,"cq":1,"wr_id":1,"status":"SUCESS"})",
            R"("status" is "SUCESS", which is not a completion status)"},
           {R"({"ev":"modify_qp","qp":1,"state":"UP"})", R"("state" is "UP")"},
           {R"({"ev":"meta","cqcheck-recording":2})",
            "the log has format version 2"},
       }) {
    EXPECT_THAT(ErrorOfLine(line), HasSubstr(std::string("line 2: ") + fault));
  }
  EXPECT_THAT(AuditText("\xFF\xFE{").error, HasSubstr("UTF-16"));
  EXPECT_THAT(AuditText(FaultyLog() + "junk").error, HasSubstr("line 7"));
}

TEST(LogReader, RefusesALineThatIsTooDeep) {
  const auto nested = [](size_t depth) {
    return R"({"ev":"x","a":)" + std::string(depth - 1, '[') +
           std::string(depth - 1, ']') + "}";
  };
  EXPECT_EQ(ErrorOfLine(nested(64)), "");
  EXPECT_THAT(ErrorOfLine(nested(65)), HasSubstr("line 2: it is nested over"));
  EXPECT_THAT(AuditText("{\"a\":" + std::string(100'000, '[')).error,
              HasSubstr("line 1: it is nested over"));
  EXPECT_EQ(ErrorOfLine(R"({"ev":"\")" + std::string(99, '[') + "\"}"), "");
}

TEST(LogReader, RefusesALineThatIsTooLongWithoutWaitingForItsEnd) {
  const auto padded = [](size_t size) {
    return R"({"ev":")" + std::string(size - 9, 'x') + "\"}";
  };
  EXPECT_EQ(ErrorOfLine(padded(kLongestLineBytes)), "");
  EXPECT_THAT(ErrorOfLine(padded(kLongestLineBytes + 1)),
              HasSubstr("line 2: it is longer than 1 MiB"));
  const Audit endless = AuditBytes("log", [](char* buffer, size_t size) {
    return std::fill_n(buffer, size, ' ') - buffer;
  });
  EXPECT_THAT(endless.error, HasSubstr("line 1: it is longer than 1 MiB"));
}

TEST(LogReader, JudgesALogThatIsCutOffAsFarAsItGoes) {
  const std::string& log = FaultyLog();
  for (size_t lost = 2; lost < 13; ++lost) {
    for (const std::string& tail : {std::string(), std::string(9, '\0')}) {
      const Audit audit = AuditText(log.substr(0, log.size() - lost) + tail);
      EXPECT_EQ(Outcome(audit), (Names{"in-order", "inconclusive"}));
      EXPECT_EQ(audit.error, "");
      EXPECT_THAT(audit.result.incomplete, HasSubstr("cut off in line 6"));
    }
  }
}

TEST(LogReader, SaysThatALogHasNoEnd) {
  const std::string open = Edited("{\"ev\":\"end\"}", "");
  EXPECT_THAT(AuditText(open).notes.at(0), HasSubstr("no `end` line"));
  EXPECT_THAT(AuditText("{\"ev\":\"meta\",\"cqcheck-recording\":1}\n" + open)
                  .result.incomplete,
              HasSubstr("no `end` line"));
}

TEST(LogReader, ALogWithNothingInItIsNoPass) {
  for (const char* text :
       {"", "\n\r\n", "\xEF\xBB\xBF", "{\"ev\":\"end\"}\n"}) {
    EXPECT_EQ(OverallVerdict(AuditText(text).result), Verdict::kInconclusive);
  }
  EXPECT_THAT(AuditFile("/").error, HasSubstr("cannot read /: Is a directory"));
}

}  // namespace
}  // namespace cq::recordings
