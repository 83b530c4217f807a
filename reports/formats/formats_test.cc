// The Document, its file report.json, and the formats that are made from it.

#include "reports/formats/formats.h"

#include <filesystem>
#include <random>

#include "absl/strings/match.h"
#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "reports/campaign_report.h"
#include "reports/document/compose.h"
#include "reports/document/document_file.h"
#include "reports/document/state_changes.h"
#include "reports/formats/markup.h"
#include "reports/sample_for_test.h"
#include "support/files.h"

namespace cq {
namespace {

using absl::StrContains;
using nlohmann::json;

int Occurrences(const std::string& text, const std::string& part) {
  std::string copy = text;
  return absl::StrReplaceAll({{part, ""}}, &copy);
}

Document Sample(const std::string& tail = "") {
  return AsSaved(Compose(SampleResult(tail)));
}

json SarifRun(const Document& document) {
  return json::parse(SarifReport(document))["runs"][0];
}

TEST(Markup, KeepsSoundUtf8AndSpellsOutTheRest) {
  EXPECT_EQ(Legible("J\u00f6rg \u2192 \U0001f41b"),
            "J\u00f6rg \u2192 \U0001f41b");
  for (const char* unfit :
       {"\n", "\x7f", "\x80", "\xc2\x85", "\xc0\xaf", "\xe2\x80",
        "\xe2\x80\xae\xe2\x80\xac", "\xed\xa0\x80", "\xef\xbf\xbe",
        "\xf4\x90\x80\x80"}) {
    EXPECT_EQ(Legible(unfit), Printable(unfit));
  }
}

TEST(StateChanges, TakingAnEntryRewritesNoOther) {
  StateTracker tracker(SampleState({1, 2, 3}));
  EXPECT_TRUE(tracker.first()[1].queue);
  EXPECT_EQ(tracker.first()[1].values[2], "id=3 status=ok");
  const std::vector<StateChange> changes =
      tracker.Advance(SampleState({2, 3, 4}));
  ASSERT_EQ(changes.size(), 1);
  EXPECT_EQ(changes[0].drop, 1);
  ASSERT_EQ(changes[0].writes.size(), 1);
  EXPECT_EQ(changes[0].writes[0].value, "id=4 status=ok");
}

TEST(StateChanges, AMemberCalledSizeMakesNoQueue) {
  const StateTracker tracker(
      {{"a.size", "0"}, {"a.key", "1"}, {"b.size", "2"}});
  ASSERT_EQ(tracker.first().size(), 3);
  for (const StatePart& part : tracker.first()) {
    EXPECT_FALSE(part.queue) << part.name;
  }
}

TEST(StateChanges, RebuildEveryState) {
  std::mt19937 random(1);
  StateTracker tracker(SampleState({}));
  std::vector<StatePart> state = tracker.first();
  for (int step = 0; step < 500; ++step) {
    std::vector<int> ids(random() % 6);
    std::ranges::generate(ids, [&] { return random() % 3; });
    const Snapshot next = SampleState(ids, random() % 2 == 0);
    for (const StateChange& change : tracker.Advance(next)) {
      Lines& values = state[change.part].values;
      values.erase(values.begin(), values.begin() + change.drop);
      values.resize(change.size);
      for (const StateChange::Write& write : change.writes) {
        values[write.index] = write.value;
      }
    }
    const StateTracker fresh(next);
    ASSERT_EQ(state[0].values, fresh.first()[0].values);
    ASSERT_EQ(state[1].values, fresh.first()[1].values);
  }
}

TEST(Compose, ALongTraceKeepsItsEnd) {
  Result result = SampleResult();
  std::vector<NarratedStep>& steps =
      result.properties[0].findings[0].narrated.steps;
  steps.insert(steps.begin(), kMostDiagramSteps - 2, NarratedStep(steps[1]));
  const Diagram diagram = Compose(result).runs[0].properties[0].diagrams[0];
  EXPECT_EQ(diagram.omitted, 1);
  EXPECT_EQ(diagram.steps.back().action, "poll");
  EXPECT_EQ(diagram.state[1].values.size(), 2);
}

TEST(DocumentFile, ReadsBackWhatItWrote) {
  const Document document = Sample(kHostile);
  const absl::StatusOr<Document> read = ParseDocument(FormatDocument(document));
  ASSERT_TRUE(read.ok()) << read.status();
  for (const auto format : {FormatDocument, HtmlReport, JunitReport}) {
    EXPECT_EQ(format(*read), format(document));
  }
}

TEST(Compose, AFatalLastStepKeepsTheStatesBeforeIt) {
  Result result = SampleResult();
  result.properties[0].findings[0].narrated.steps.back().after.clear();
  const Diagram diagram = Compose(result).runs[0].properties[0].diagrams[0];
  EXPECT_EQ(diagram.steps[1].changes.size(), 1);
  EXPECT_TRUE(diagram.steps[2].ends_state);
}

// The first release wrote this file.
TEST(DocumentFile, AnEarlierFileOpensWhole) {
  const std::string text =
      ReadFile(CQCHECK_SOURCE_DIR "/reports/testdata/report-1.json").value();
  const absl::StatusOr<Document> document = ParseDocument(text);
  ASSERT_TRUE(document.ok()) << document.status();
  for (const json& change :
       json::diff(json::parse(text), json::parse(FormatDocument(*document)))) {
    EXPECT_EQ(change["op"], "add") << change;
  }
  const std::string html = HtmlReport(*document);
  for (const std::string& line : document->text) {
    EXPECT_TRUE(StrContains(html, Escaped(line) + "\n")) << line;
  }
  EXPECT_TRUE(StrContains(html, "Breaks no-flush-before-stop: "));
}

TEST(DocumentFile, NamesWhatIsWrong) {
  const std::string text = FormatDocument(Sample());
  const auto changed = [&](const char* from, const char* to) {
    return absl::StrReplaceAll(text, {{from, to}});
  };
  for (const auto& [damaged, cause] :
       std::vector<std::pair<std::string, std::string>>{
           {"", "unexpected end"},
           {"[]", "cqcheck-report is missing"},
           {std::string(100000, '['), "nested too deeply"},
           {text.substr(0, text.size() / 2), "parse error at line 1"},
           {changed("report\":1", "report\":2"), "format version 2"},
           {changed("\"failed\"", "\"fine\""),
            ".runs[0].judgements[0].outcome"},
           {changed("\"finished\"", "\"done\""), ".finished is missing"},
           {changed("\"lane\":1", "\"lane\":2"), "no actor"},
           {changed("\"lane\":1", "\"lane\":-1"), "not a number in its range"},
           {changed("\"part\":1", "\"part\":9"), "unknown part"},
           {changed("\"size\":2", "\"size\":2000000000"), "does not fit"}}) {
    const absl::Status status = ParseDocument(damaged).status();
    EXPECT_TRUE(absl::IsInvalidArgument(status)) << cause;
    EXPECT_TRUE(StrContains(status.message(), cause)) << status;
  }
}

TEST(Formats, HostileTextAddsNoMarkup) {
  for (const auto format : {HtmlReport, JunitReport}) {
    const std::string hostile = format(Sample(kHostile));
    EXPECT_EQ(Occurrences(hostile, "<"), Occurrences(format(Sample()), "<"));
    EXPECT_TRUE(StrContains(hostile, "&lt;!--]]&gt;&amp;amp;\\x1b[31m\\x0d"));
  }
  for (const auto format : {TextReport, HtmlReport, JunitReport, SarifReport}) {
    Document document = Sample(kHostile);
    document.text = {kHostile};
    document.error = kHostile;
    EXPECT_TRUE(std::ranges::all_of(format(document), [](char byte) {
      return byte == '\n' || (byte >= ' ' && byte <= '~');
    }));
  }
  EXPECT_EQ(SarifRun(Sample(kHostile))["results"][0]["ruleId"],
            Legible("in-order" + kHostile));
}

TEST(Junit, AViolationIsAFailureWithItsTrace) {
  const std::string xml = JunitReport(Sample());
  EXPECT_TRUE(StrContains(
      xml, R"(name="toy v1" tests="4" failures="3" errors="0" skipped="0")"));
  EXPECT_TRUE(StrContains(
      xml, R"(message="it goes wrong">toy v1 breaks in-order in 3 steps:)"));
}

TEST(Junit, OnlyAnExercisedPassPasses) {
  Result result = SampleResult();
  result.properties[0].findings[0].known = true;
  result.properties[1].info.kind = PropertyKind::kAdvisory;
  result.properties[2] = {.verdict = Verdict::kInconclusive};
  result.properties[3].exercised = false;
  const Document document = AsSaved(Compose(result), 0);
  EXPECT_TRUE(StrContains(JunitReport(document),
                          R"(tests="4" failures="0" errors="1" skipped="2")"));
  const json results = SarifRun(document)["results"];
  EXPECT_EQ(results[0]["suppressions"].size(), 1);
  EXPECT_EQ(results[1]["level"], "warning");
}

TEST(Junit, NamesAreUnique) {
  Result result = SampleResult();
  result.properties[1].info.name = "in-order";
  const std::string xml = JunitReport(AsSaved(Compose({result, result})));
  EXPECT_EQ(Occurrences(xml, R"(classname="toy v1" name="in-order")"), 1);
  EXPECT_TRUE(
      StrContains(xml, R"x(classname="toy v1 (2)" name="in-order (2)")x"));
}

TEST(Formats, AJobWithNoFullAnswerNeverPasses) {
  Result result = SampleResult();
  result.properties = {result.properties.back()};
  const Document passed = AsSaved(Compose(result), 0);
  EXPECT_FALSE(StrContains(JunitReport(passed), "<error"));
  EXPECT_EQ(SarifRun(passed)["results"], json::array());
  EXPECT_TRUE(StrContains(HtmlReport(passed), "banner good"));

  std::vector<Document> troubled(5, passed);
  troubled[0].finished = false;
  troubled[1].error = "the disk is full";
  troubled[2].exit_code = 3;
  troubled[3].runs[0].incomplete = "the time limit was reached";
  troubled[4] = {};
  for (const Document& document : troubled) {
    EXPECT_TRUE(StrContains(JunitReport(document), "<error"));
    EXPECT_EQ(SarifRun(document)["invocations"][0]["executionSuccessful"],
              false);
    EXPECT_FALSE(SarifRun(document).contains("results"));
    EXPECT_FALSE(StrContains(HtmlReport(document), "banner good"));
  }
}

TEST(Sarif, EveryStepHasARelativeFileAndALine) {
  Result result = SampleResult();
  result.properties[0].findings[0].narrated.steps[0].location.file =
      std::filesystem::current_path() / "my model/toy.cc";
  const json finding = SarifRun(AsSaved(Compose(result)))["results"][0];
  EXPECT_EQ(finding["ruleId"], "in-order");
  const json& flows = finding["codeFlows"][0]["threadFlows"];
  ASSERT_EQ(flows.size(), 1);
  ASSERT_EQ(flows[0]["locations"].size(), 3);
  for (const json& step : flows[0]["locations"]) {
    EXPECT_EQ(step["location"]["physicalLocation"], json::parse(R"({
      "artifactLocation": {"uri": "my%20model/toy.cc"},
      "region": {"startLine": 12}})"));
  }
}

TEST(Sarif, AFingerprintFollowsTheCauseAlone) {
  const auto fingerprint = [](const Result& result) {
    return SarifRun(Compose(result))["results"][0].at("partialFingerprints");
  };
  Result result = SampleResult();
  const json first = fingerprint(result);
  Finding& finding = result.properties[0].findings[0];
  result.configuration.settings.variant = "v2";
  finding.location = {"moved.cc", 99};
  finding.narrated.steps.clear();
  EXPECT_EQ(fingerprint(result), first);
  finding.cause.function = "poll_cq";
  EXPECT_NE(fingerprint(result), first);
}

TEST(Html, AComparisonLinksEachCauseToItsTrace) {
  using Presence = Comparison::Presence;
  const Result before = SampleResult();
  Result after = before;
  after.properties[0].findings.clear();
  after.properties[0].verdict = Verdict::kHolds;
  const std::string html = HtmlReport(AsSaved(Compose(
      Comparison{.columns = {{"old", before}, {"new", after, {0}}},
                 .properties = {"in-order"},
                 .causes = {{before.properties[0].findings[0].cause,
                             {Presence::kPresent, Presence::kAbsent}}}})));
  EXPECT_TRUE(StrContains(
      html, R"(<td><a href="#trace-1-1"><span class="badge plain">found</span>)"
            R"(</a></td><td><span class="badge good">fixed</span></td>)"));
  EXPECT_TRUE(StrContains(html, R"(id="trace-1-1")"));
  EXPECT_TRUE(StrContains(html, "new fixes 1 cause and introduces 0"));
}

TEST(Html, StatesWhatAProofRangedOver) {
  Result result = SampleResult();
  result.proof = Proof{.every_value = {{"post psn", 0, 255}}};
  const std::string html = HtmlReport(Compose(result));
  EXPECT_TRUE(StrContains(html, "post psn: 0 to 255"));
  EXPECT_TRUE(StrContains(html, "Bounds: wrs=2"));
  EXPECT_TRUE(StrContains(html, "unknown, unconfirmed"));
}

TEST(Html, PlotsACampaignsCoverage) {
  CampaignResult campaign{.result = SampleResult()};
  campaign.stats.history = {{1, 0}, {10, 50}, {100, 100}};
  EXPECT_TRUE(StrContains(HtmlReport(Compose(campaign)),
                          "points=\"58.0,186.0 257.0,100.0 456.0,14.0 \""));
  campaign.stats.history = {{0, 0}};
  EXPECT_TRUE(StrContains(HtmlReport(Compose(campaign)), "\"58.0,186.0 \""));
}

}  // namespace
}  // namespace cq
