// The text reports: how traces and tables are drawn, and that all fit a mail.

#include <algorithm>
#include <random>

#include "absl/strings/ascii.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "gtest/gtest.h"
#include "reports/campaign_report.h"
#include "reports/json.h"
#include "reports/sample_for_test.h"
#include "reports/text/comparison_text.h"
#include "reports/text/result_text.h"
#include "reports/text/trace_text.h"

namespace cq {
namespace {

using absl::StrContains;

Result ResultBrokenBy(const std::vector<NarratedStep>& steps) {
  Finding finding{.cause = {"in-order", "a completion is skipped", "poll_cq"},
                  .location = {"toy.cc", 7},
                  .narrated = {.steps = steps},
                  .path = "my out/it's.trace"};
  Result result{.command = "fuzz", .model = "toy"};
  for (const NarratedStep& step : steps) {
    finding.trace.steps.push_back(step.step);
    result.description.actions.push_back({step.step.action, step.actor});
  }
  // A finding's settings are its own, and need not be the result's.
  finding.trace.model = result.model;
  finding.trace.settings = {.variant = "v5", .without = {"acks"}};
  result.properties = {{.info = {.name = "in-order", .rule = "Order is kept."},
                        .verdict = Verdict::kViolated,
                        .findings = {finding}}};
  return result;
}

std::string FindingText(const Result& result) {
  Page page;
  WriteFinding(page, result, result.properties[0].findings[0]);
  return page.text();
}

std::string ResultText(const Result& result) {
  Page page;
  WriteResult(page, result);
  return page.text();
}

const std::vector<NarratedStep> kSteps = {
    {{"post_send", {{"opcode", "REG_MR"}, {"signaled", "true"}}}, "consumer"},
    {{"ack"}, "device", {}, {"writes a CQE"}},
    {{"poll"}, "poller"}};

TEST(NarratedTrace, DrawsAColumnForEachActor) {
  EXPECT_EQ(FindingText(ResultBrokenBy(kSteps)),
            R"(toy v5 breaks in-order in 3 steps:

    consumer        device          poller
    |               |               |
 1  post_send opcode=REG_MR signaled=true
 2  |               ack             |
    |                 - writes a CQE
 3  |               |               poll
    |               |                 ! breaks in-order

Cause: a completion is skipped, in poll_cq, at toy.cc:7
Broken rule (in-order): Order is kept.
Assumptions dropped: acks
Reproduce with:
  cqcheck replay - <<'END-OF-TRACE'
  cqcheck-trace: 1
  model: toy
  variant: v5
  without: acks

  post_send opcode=REG_MR signaled=true
  ack
  poll
END-OF-TRACE
)");
}

TEST(NarratedTrace, ShowsLoopsStuckStatesAndEmptyRuns) {
  Result result = ResultBrokenBy(kSteps);
  result.properties[0].findings[0].trace.loop_start = 1;
  EXPECT_TRUE(StrContains(FindingText(result),
                          "true\n    == the loop starts here ==\n 2"));
  EXPECT_TRUE(StrContains(FindingText(result), "back to step 2, for ever"));
  result.properties[0].findings[0].trace.loop_start = 3;
  EXPECT_TRUE(StrContains(FindingText(result), "poll\n    == stuck"));
  EXPECT_TRUE(
      StrContains(FindingText(ResultBrokenBy({})), "in the initial state"));
}

TEST(NarratedTrace, AnyRunFitsAMailAndLosesNoText) {
  std::mt19937 random(4);
  const auto text = [&](int longest) {
    std::string letters(1 + random() % longest, ' ');
    for (char& letter : letters) {
      letter = "@@@@@@@@@@ \n\033\xff'"[random() % 15];
    }
    return letters;
  };
  for (int round = 0; round < 100; ++round) {
    std::vector<NarratedStep> steps(1 + random() % 30);
    int64_t marks = 0;
    for (NarratedStep& step : steps) {
      const size_t actor = random() % (1 + round / 3);
      step = {
          {text(90)}, std::string(1 + actor * 7 % 40, 'a'), {}, {text(200)}};
      marks += 2 * std::ranges::count(step.step.action, '@') +
               std::ranges::count(step.notes[0], '@');
    }
    const std::string drawn = FindingText(ResultBrokenBy(steps));
    ASSERT_TRUE(FitsAMail(drawn));
    ASSERT_EQ(std::ranges::count(drawn, '@'), marks);
  }
}

TEST(NarratedTrace, NoFunctionNameIsBroken) {
  for (int length = 20; length <= 63; ++length) {
    const std::string name(length, 'f');
    std::vector<NarratedStep> steps = kSteps;
    steps[2].notes = {name + ": retires it", "calls " + name};
    Result result = ResultBrokenBy(steps);
    result.properties[0].findings[0].cause.function = name;
    const std::string text = FindingText(result);
    ASSERT_TRUE(FitsAMail(text));
    for (const std::string& whole :
         {"- " + name + ":", name + "\n", name + ","}) {
      ASSERT_TRUE(StrContains(text, whole)) << text;
    }
    Page table;
    table.Table({{{std::string(length, 'p')},
                  {absl::StrCat("in ", name, " and ", name)}}});
    ASSERT_TRUE(FitsAMail(table.text()));
    ASSERT_TRUE(StrContains(table.text(), name + "\n")) << table.text();
  }
}

TEST(Reports, CausesFitAMail) {
  Result result = ResultBrokenBy(kSteps);
  Finding& finding = result.properties[0].findings[0];
  finding.cause.function = "mana_complete_send_dependencies";
  finding.path = "cqcheck-out/mana-repaired-445e9f4037/in-order-1abc3c.trace";
  const std::string deep =
      "cqcheck-out/fuzz-mana-v5-445e9f4037/findings/"
      "no-success-before-ack-27dcf4729512cbb9.trace";
  Page page;
  WriteComparison(
      page, {.columns = {{"v5", result}},
             .properties = {"in-order"},
             .causes = {{finding.cause, {Comparison::Presence::kPresent}}}});
  WriteCampaign(page, {.result = result,
                       .faults = {{std::string(60, 'a') + " fails", 3, deep}},
                       .retired = {deep}});
  EXPECT_TRUE(FitsAMail(page.text()));
  EXPECT_TRUE(StrContains(page.text(), "      " + finding.path + "\n"));
  EXPECT_TRUE(StrContains(page.text(), "/findings/\\\nno-success-before-ack-"));
}

TEST(Reports, TextFromAModelStaysText) {
  const std::string hostile = "\033[2J\r\xff\xc2\x9b";
  Result result = ResultBrokenBy({{{hostile}, hostile, {}, {hostile}}});
  result.model = result.incomplete = result.properties[0].info.name = hostile;
  result.properties[0].findings[0].cause.tag = hostile;
  result.properties[0].findings[0].path = hostile;
  result.never_ran = {hostile};
  for (const std::string& text : {ResultText(result), ResultJson(result)}) {
    EXPECT_TRUE(std::ranges::all_of(text, [](char byte) {
      return byte == '\n' || absl::ascii_isprint(byte);
    })) << text;
  }
  EXPECT_TRUE(StrContains(ResultJson(result), R"("\u001b[2J\r\ufffd\u009b")"));
  EXPECT_EQ(ShellQuote("a'\\\n"), R"($'a\'\\\x0a')");
}

TEST(Reports, ColourLeavesColumnsAligned) {
  Page page(/*colour=*/true);
  page.Table({{{"a", Tone::kGood}, {"b"}}, {{"ccc"}, {"d"}}});
  EXPECT_EQ(page.text(), "\033[32ma\033[0m    b\nccc  d\n");
}

std::string ComparisonText(int count, const std::string& prefix) {
  Comparison comparison{.properties = {"no-success-before-ack"}};
  for (int i = 1; i <= count; ++i) {
    comparison.columns.push_back(
        {absl::StrCat(prefix, i),
         {.properties = {
              {.info = {"no-success-before-ack"},
               .verdict = i == 1 ? Verdict::kViolated : Verdict::kHolds,
               .exercised = i > 2}}}});
  }
  Page page;
  WriteComparison(page, comparison);
  return page.text();
}

TEST(Comparison, CausesShareARowUnlessTheRevisionsDifferInThem) {
  using enum Comparison::Presence;
  const Result result = SampleResult();
  Comparison comparison{.columns = {{"old", result}, {"new", result}},
                        .properties = {"in-order"}};
  const auto text_with = [&](Comparison::Presence in_new) {
    comparison.causes.push_back(
        {result.properties[0].findings[0].cause, {kPresent, in_new}});
    Page page;
    WriteComparison(page, comparison);
    return page.text();
  };
  text_with(kPresent);
  EXPECT_FALSE(StrContains(text_with(kPresent), "  cause"));
  const std::string text = text_with(kAbsent);
  EXPECT_TRUE(StrContains(text, "  causes [1]-[2]  found")) << text;
  EXPECT_TRUE(StrContains(text, "  cause [3]       found")) << text;
}

TEST(Comparison, TightensItsTableToFit) {
  const std::string few = ComparisonText(3, "v");
  EXPECT_TRUE(StrContains(few, "ack  VIOLATED  unexercised  holds\n")) << few;
  const std::string many = ComparisonText(12, "v");
  EXPECT_TRUE(
      StrContains(many, "v9 v10 v11 v12\nno-success-before-ack X  o  ."));
  EXPECT_TRUE(StrContains(many, "Key: .=holds, X=VIOLATED, o=unexercised"));
  EXPECT_TRUE(FitsAMail(many));
  const std::string wordy = ComparisonText(12, "rejected-v");
  EXPECT_TRUE(StrContains(wordy, "12=rejected-v12")) << wordy;
  EXPECT_TRUE(FitsAMail(wordy));
}

}  // namespace
}  // namespace cq
