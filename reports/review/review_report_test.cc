// A review's reply, JSON, HTML, JUnit and SARIF, made from a sample review.

#include "reports/review/review_report.h"

#include <functional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "reports/document/document_file.h"
#include "reports/formats/formats.h"
#include "reports/report.h"
#include "reports/review/hunk_text.h"
#include "reports/sample_for_test.h"

namespace cq {
namespace {

using absl::StrContains;
using nlohmann::json;

std::string ReplyTo(const Review& review) {
  Page page;
  WriteReview(page, review);
  EXPECT_TRUE(FitsAMail(page.text()));
  return page.text();
}

// As one line, so that a test need not know where it wraps.
std::string Unwrapped(const std::string& text) {
  std::string line = absl::StrReplaceAll(text, {{" \\\n", " "}, {"\n", " "}});
  while (absl::StrReplaceAll({{"  ", " "}}, &line) > 0) {
  }
  return line;
}

testing::AssertionResult Says(const std::string& text,
                              const std::vector<std::string>& parts) {
  const std::string line = Unwrapped(text);
  size_t at = 0;
  for (const std::string& part : parts) {
    at = line.find(part, at);
    if (at == std::string::npos) {
      return testing::AssertionFailure() << part << "\nis not next in\n"
                                         << text;
    }
  }
  return testing::AssertionSuccess();
}

int TimesIn(std::string text, const std::string& part) {
  return absl::StrReplaceAll({{part, ""}}, &text);
}

Finding& FindingOf(ReviewedCause& cause) {
  return cause.replay.properties[0].findings[0];
}

Review PassingReview() {
  Review review = SampleReview();
  review.introduced.clear();
  return review;
}

// As `report` gets it.
Document SavedReview(const Review& review) {
  return ParseDocument(FormatDocument(ReportOf(Page(), review).document))
      .value();
}

std::string Quoted(const std::vector<DiffLine>& lines, int line) {
  Page page;
  WriteHunk(page, {"a.c", "@@", lines}, line);
  EXPECT_TRUE(FitsAMail(page.text()));
  return page.text();
}

TEST(Reply, QuotesTheHunkThenTellsTheTraceAndHowToGetIt) {
  Review review = SampleReview();
  review.base_patches = {"-base.patch"};
  const std::string text = ReplyTo(review);
  EXPECT_TRUE(Says(
      text,
      {"Verdict: this series breaks in-order in toy", "fixes 1 old cause",
       "In patch 2 \"[PATCH 2/2] Skip\":", "> + head += 2;",
       "Cause: it goes wrong", "! breaks in-order", "The base runs these",
       "that it runs: cq.c:7, cq.c:22", "not confirmed by the vendor: acks",
       "review series.mbox --kernel 'my linux' --patch ./-base.patch",
       "--harness toy --set wrs=2", "replay out/a.trace --kernel 'my linux'",
       "--patch ./-base.patch --patch series.mbox", "Fixed: * completes",
       "before and after: * wakes", "2 of 2 ran in an exhaustive search"}));
  // The trace runs the first patch's line too, and later.
  EXPECT_FALSE(StrContains(text, "armed++"));
}

TEST(Reply, TheCommandAsksForOneSearchOrElseHoldsTheTrace) {
  Review review = SampleReview();
  review.inputs = {"-"};
  review.harnesses[0].patched.description.parameters = {
      {.name = "reorderings", .max = 1, .keeps_searches = true},
      {.name = "wrs", .max = 4, .check_default = 3},
      {.name = "qps", .max = 4, .check_default = 1}};
  Settings& settings = FindingOf(review.introduced[0]).trace.settings;
  settings = {.set = {{"reorderings", "1"}, {"wrs", "3"}, {"qps", "1"}},
              .without = {"acks"}};
  EXPECT_TRUE(Says(ReplyTo(review),
                   {"Assumptions dropped: acks", "cqcheck review - ",
                    "toy --set reorderings=1 --set wrs=3 --without acks Or"}));
  settings.set[1].value = "64";
  EXPECT_TRUE(Says(ReplyTo(review), {"cqcheck replay - ", "--patch series.mbox",
                                     "wrs=64", "END-OF-TRACE"}));
}

TEST(Reply, ShowsOneTraceForAHunkAndListsTheRest) {
  Review review = SampleReview();
  for (int i = 0; i < 20; ++i) {
    ReviewedCause longer = review.introduced.back();
    Finding& finding = FindingOf(longer);
    finding.cause.clause = absl::StrCat("way ", i);
    finding.trace.steps.insert(finding.trace.steps.begin(),
                               {absl::StrCat("detour", i)});
    review.introduced.insert(review.introduced.begin(), longer);
  }
  std::string text = ReplyTo(review);
  EXPECT_TRUE(Says(text, {"Cause: it goes wrong", "Also new", "and 12 more"}));
  EXPECT_EQ(TimesIn(text, "head += 2"), 1);
  EXPECT_EQ(TimesIn(text, "Reproduce with"), 1);

  review.introduced[0].patch = 0;
  text = ReplyTo(review);
  EXPECT_TRUE(Says(text, {"In patch 1", "armed++", "Cause: way 19",
                          "In patch 2", "head += 2", "Cause: it goes wrong"}));
}

TEST(Reply, QuotesThePatchWhenTheTraceRunsNoneOfIt) {
  Review review = SampleReview();
  review.introduced[0].lines.clear();
  EXPECT_TRUE(Says(ReplyTo(review), {"In patch 2", "head += 2"}));
  review.introduced[0].patch.reset();
  EXPECT_TRUE(Says(ReplyTo(review), {"as a whole", "armed++", "head += 2"}));
}

TEST(Reply, APassSaysWhatItRestsOn) {
  Review review = PassingReview();
  review.lines.begin()->second = LineCoverage::kSampled;
  EXPECT_TRUE(Says(
      ReplyTo(review),
      {"breaks nothing new in toy within the bounds", "1 only under sampling",
       "1 of 2 ran in an exhaustive search", "Only sampled in drv/cq.c: 7",
       "Linux 6.12", "1 search, 1,234 states", "wrs=3",
       "not confirmed by the vendor: acks", "Timers never fire."}));
}

TEST(Reply, BoundsSumUpEverySearch) {
  Review review = PassingReview();
  Result& result = review.harnesses[0].patched;
  for (const char* name : {"reads", "resets"}) {
    result.description.parameters.push_back(
        {.name = name, .type = ValueType::kBool, .max = 1});
  }
  const auto search = [&](const Settings& settings) {
    return SearchSummary{Configure(result.description, settings).value()};
  };
  result.searches = {search({}),
                     search({.set = {{"wrs", "1"}, {"reads", "true"}}})};
  EXPECT_TRUE(
      Says(ReplyTo(review), {"wrs=3|1 On in some search: reads Off: resets"}));
}

TEST(Hunk, KeepsTheLinesAroundTheOneThatMatters) {
  std::vector<DiffLine> lines;
  for (int line = 1; line <= 200; ++line) {
    lines.push_back({'+', absl::StrCat("call", line, "();"), line});
  }
  const std::string text = Quoted(lines, 100);
  EXPECT_TRUE(Says(text, {"[...]", "> +call100();", "[...]"}));
  EXPECT_LT(TimesIn(text, "\n"), 30);
}

TEST(Hunk, MovesCodeLeftBeforeItContinuesALine) {
  const std::string call = "f(" + std::string(55, 'a') + ");";
  EXPECT_EQ(Quoted({{' ', "\t\tif (x)\r", 1}, {'+', "\t\t\t" + call, 2}}, 2),
            "> +++ b/a.c\n> @@\n>  if (x)\n> +        " + call + "\n");
  const std::string wide = call + " " + std::string(150, 'b') + " " + call;
  EXPECT_TRUE(StrContains(
      absl::StrReplaceAll(Quoted({{'-', wide, 1}}, 1), {{"\\\n> -    ", ""}}),
      "> -" + wide + "\n"));
}

TEST(ReviewFormats, NoneReadsAsAPassWhenSomethingIsUnchecked) {
  const std::vector<std::pair<std::string, std::function<void(Review&)>>> gaps =
      {{"1 of 2 changed lines of code never ran",
        [](Review& review) { review.lines.begin()->second = {}; }},
       {"no harness compiles 1 changed file",
        [](Review& review) { review.uncompiled = {"net/a.c"}; }},
       {"no harness compiles a file",
        [](Review& review) { review = {.finished = true}; }},
       {"time ran out",
        [](Review& review) {
          review.harnesses[0].incomplete = {"time ran out"};
        }},
       {"not finished", [](Review& review) { review.finished = false; }}};
  for (const auto& [reason, open] : gaps) {
    SCOPED_TRACE(reason);
    Review review = PassingReview();
    open(review);
    EXPECT_TRUE(Says(ReplyTo(review), {"Verdict: inconclusive", reason}));
    const json object = json::parse(ReviewJson(review));
    EXPECT_EQ(object["verdict"], "inconclusive");
    EXPECT_TRUE(StrContains(object["gaps"].dump(), reason));
    const Document document = SavedReview(review);
    EXPECT_TRUE(Says(JunitReport(document), {"<error", reason}));
    EXPECT_FALSE(StrContains(JunitReport(document), "<failure"));
    EXPECT_TRUE(Says(SarifReport(document),
                     {"\"executionSuccessful\": false", reason}));
    EXPECT_TRUE(Says(HtmlReport(document), {"banner doubtful", reason}));
    EXPECT_FALSE(StrContains(HtmlReport(document), "banner good"));
  }
}

TEST(ReviewFormats, OnlyANewCauseOfARuleThatIsNotAdvisoryFails) {
  const auto counts = [](const Review& review) {
    const std::string xml = JunitReport(SavedReview(review));
    return std::pair(TimesIn(xml, "<failure"), TimesIn(xml, "<error"));
  };
  EXPECT_EQ(counts(SampleReview()), std::pair(1, 0));
  EXPECT_EQ(counts(PassingReview()), std::pair(0, 0));
  Review known = SampleReview();
  FindingOf(known.introduced[0]).known = true;
  Review advisory = SampleReview();
  advisory.introduced[0].replay.properties[0].info.kind =
      PropertyKind::kAdvisory;
  for (const Review& review : {known, advisory}) {
    EXPECT_EQ(counts(review), std::pair(0, 0));
    EXPECT_TRUE(Says(ReplyTo(review), {"known or advisory", "it goes wrong"}));
  }
}

TEST(ReviewFormats, JsonListsCausesAndLines) {
  Review review = SampleReview();
  review.lines.begin()->second = LineCoverage::kUnreached;
  const json object = json::parse(ReviewJson(review));
  EXPECT_EQ(object["command"], "review");
  EXPECT_EQ(object["verdict"], "violated");
  const json& cause = object["introduced"][0];
  EXPECT_EQ(json::array({cause["harness"], cause["property"], cause["cause"],
                         cause["trace"], cause["patch"], cause["subject"]}),
            json::array({"toy", "in-order", "it goes wrong", "out/a.trace", 2,
                         "[PATCH 2/2] Skip"}));
  EXPECT_EQ(object["fixed"][0]["property"], "completes");
  EXPECT_EQ(object["unchanged"][0]["property"], "wakes");
  EXPECT_EQ(object["unreached"].dump(), R"([{"file":"drv/cq.c","line":7}])");
  EXPECT_EQ(object["harnesses"][0]["searches"][0]["params"]["wrs"], 3);
}

TEST(ReviewFormats, SarifMarksTheChangedLineAndWhatNeverRan) {
  Review review = SampleReview();
  review.lines[{"drv/cq.c", 7}] = LineCoverage::kUnreached;
  review.lines[{"drv/cq.c", 8}] = LineCoverage::kUnreached;
  review.unchanged.push_back(SampleCause(0));
  FindingOf(review.introduced[0]).location = {"harness.c", 1};
  json runs = json::parse(SarifReport(SavedReview(review)))["runs"];
  ASSERT_EQ(runs[0]["results"].size(), 1);
  EXPECT_EQ(runs[0]["results"][0]["locations"][0]["physicalLocation"]["region"],
            json({{"startLine", 7}, {"endLine", 8}}));
  json& results = runs[1]["results"];
  std::string states;
  for (json& result : results) {
    absl::StrAppend(&states, result["baselineState"].get<std::string>(), ":",
                    result["level"].get<std::string>(), " ");
  }
  EXPECT_EQ(states, "new:error unchanged:note unchanged:note absent:none ");
  EXPECT_EQ(
      results[0]["locations"][0]["physicalLocation"].dump(),
      R"({"artifactLocation":{"uri":"drv/cq.c"},"region":{"startLine":22}})");
  EXPECT_EQ(results[0]["codeFlows"][0]["threadFlows"][0]["locations"].size(),
            3);
  EXPECT_NE(results[0]["partialFingerprints"],
            results[1]["partialFingerprints"]);
}

TEST(ReviewFormats, HtmlNamesEachLinesCoverage) {
  Review review = SampleReview();
  review.lines = {{{"drv/cq.c", 7}, LineCoverage::kSampled},
                  {{"drv/cq.c", 22}, LineCoverage::kUnreached}};
  review.uncompiled = {"net/a.c"};
  review.patches[1].hunks.push_back({"net/a.c", "@@", {{'+', "other();", 1}}});
  const std::string html = HtmlReport(SavedReview(review));
  EXPECT_TRUE(Says(
      html, {">not code<", "Count it.", ">sampled<", "armed++", ">never ran<",
             "head++", "head += 2", "#new-1", ">not compiled<", "other()"}));
  EXPECT_FALSE(StrContains(html, "far_away"));
}

TEST(ReviewFormats, APatchsTextStaysText) {
  Review review = SampleReview(kHostile);
  review.uncompiled = {kHostile};
  review.harnesses[0].incomplete = {kHostile};
  EXPECT_TRUE(Says(ReplyTo(review), {"Skip</script>", "\\x1b[31m"}));
  EXPECT_TRUE(json::accept(ReviewJson(review)));
  const Document document = SavedReview(review);
  EXPECT_EQ(TextReport(document), ReplyTo(review));
  EXPECT_TRUE(json::accept(SarifReport(document)));
  for (const std::string& text :
       {HtmlReport(document), JunitReport(document)}) {
    EXPECT_FALSE(StrContains(text, "<img"));
    EXPECT_EQ(text.find_first_of("\x1b\xff"), std::string::npos);
  }
}

}  // namespace
}  // namespace cq
