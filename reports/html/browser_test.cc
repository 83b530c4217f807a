// The HTML report as a reader uses it, in headless Chromium. The test is
// skipped if there is none on PATH, unless CQCHECK_CHROMIUM names the program.
// `scripts/install-deps browser` installs it.

#include <array>
#include <cstdlib>
#include <memory>

#include "absl/strings/match.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "reports/audit_report.h"
#include "reports/document/compose.h"
#include "reports/formats/formats.h"
#include "reports/formats/markup.h"
#include "reports/html/browser_for_test.h"
#include "reports/report.h"
#include "reports/sample_for_test.h"
#include "support/files.h"
#include "support/scratch_folder.h"

namespace cq {
namespace {

using nlohmann::json;

// One browser serves all the tests, since it is slow to start.
class HtmlPage : public testing::Test {
 protected:
  static void SetUpTestSuite() { browser = std::make_unique<Browser>(); }
  static void TearDownTestSuite() { browser.reset(); }

  void SetUp() override {
    if (!browser->started()) {
      ASSERT_EQ(std::getenv("CQCHECK_CHROMIUM"), nullptr)
          << "CQCHECK_CHROMIUM names a program that does not start";
      GTEST_SKIP() << "no chromium on PATH; run scripts/install-deps browser";
    }
  }

  void TearDown() override {
    EXPECT_EQ(json(browser->errors()), json::array());
  }

  static void Open(const std::string& tail = "", int width = 1200) {
    browser->Open(HtmlReport(AsSaved(Compose(SampleResult(tail)))), width);
  }

  static void Open(const Document& document, int width, int height = 800) {
    browser->Open(HtmlReport(AsSaved(document)), width, height);
  }

  static inline std::unique_ptr<Browser> browser;
};

// The sample, with each trace this long.
Document SampleOfLength(int steps) {
  Result result = SampleResult();
  for (PropertyResult& property : result.properties) {
    for (Finding& finding : property.findings) {
      std::vector<NarratedStep>& narrated = finding.narrated.steps;
      narrated.insert(narrated.begin() + 1, steps - 3,
                      NarratedStep(narrated[0]));
      if (finding.trace.loop_start == 3) {
        finding.trace.loop_start = steps;
      }
    }
  }
  return Compose(result);
}

TEST_F(HtmlPage, KeysStepThroughATrace) {
  Open();
  EXPECT_EQ(browser->Text(".lanes span"),
            "device|driver|device|driver|device|driver");
  EXPECT_EQ(browser->Text(".position"), "Start");
  browser->Press("ArrowRight");
  EXPECT_EQ(browser->Text(".position"), "Step 1 of 3: write");
  EXPECT_EQ(browser->Text(".changed .added"), "id=1 status=ok");
  browser->Press("j");
  EXPECT_EQ(browser->Text(".changed .entry"), "id=1 status=ok|id=2 status=ok");
  EXPECT_EQ(browser->Text(".changed .added"), "id=2 status=ok");
  browser->Press("ArrowRight");
  browser->Press("ArrowRight");
  EXPECT_EQ(browser->Text(".breaks[aria-current] .number"), "3");
  EXPECT_EQ(browser->Text(".changed .removed"), "id=1 status=ok");
  EXPECT_EQ(browser->Text(".changed ins"), "true");
  EXPECT_EQ(browser->Text(".message"), "via cq");
  browser->Press("ArrowLeft");
  EXPECT_EQ(browser->Text(".position"), "Step 2 of 3: write");
  EXPECT_EQ(browser->Text(".changed .removed"), "");
}

TEST_F(HtmlPage, ALassoGoesRoundAndAStuckRunStops) {
  Open();
  for (const auto& [id, position, ending] :
       {std::array<std::string, 3>{"#trace-1-2", "Step 2 of 3",
                                   "Back to step 2"},
        {"#trace-1-3", "Step 3 of 3", "Stuck"}}) {
    browser->Click("a[href='" + id + "']");
    browser->Await("document.activeElement.matches('" + id + " ol')");
    browser->Press("End");
    browser->Press("ArrowDown");
    EXPECT_TRUE(absl::StartsWith(browser->Text(id + " .position"), position));
    EXPECT_TRUE(absl::StartsWith(browser->Text(id + " .end"), ending));
    browser->Press("Home");
    EXPECT_EQ(browser->Text(id + " .position"), "Start");
  }
}

TEST_F(HtmlPage, TheMouseStepsToo) {
  Open();
  browser->Click(".breaks .card");
  EXPECT_EQ(browser->Text(".position"), "Step 3 of 3: poll");
  browser->Click("[aria-label='Previous step']");
  EXPECT_EQ(browser->Text(".position"), "Step 2 of 3: write");
}

TEST_F(HtmlPage, NextStaysUnderTheMouseAndItsStepInSight) {
  for (const auto& [width, block] :
       {std::pair{1280, "start"}, {1280, "center"}, {400, "center"}}) {
    Open(SampleOfLength(20), width);
    browser->Click("[aria-label='Next step']", block);
    for (int step = 2; step <= 20; ++step) {
      browser->ClickAgain();
      ASSERT_EQ(browser->Text("[aria-current] .number"), std::to_string(step));
      ASSERT_TRUE(browser->Shows("[aria-current] .call"))
          << width << " " << step;
    }
  }
}

TEST_F(HtmlPage, TheEndOfEachTraceNamesItsProperty) {
  Open(SampleOfLength(20), 1280);
  for (const auto& [id, property] :
       {std::array<std::string, 2>{"#trace-1-1", "in-order"},
        {"#trace-1-2", "wakes"},
        {"#trace-1-3", "completes"}}) {
    browser->Click("a[href='" + id + "']");
    browser->Await("document.activeElement.matches('" + id + " ol')");
    browser->Press("End");
    EXPECT_TRUE(browser->Shows(id + " .end"));
    EXPECT_TRUE(absl::StrContains(browser->Text(id + " .end"),
                                  "Breaks " + property + ": it goes wrong"));
  }
}

TEST_F(HtmlPage, KeysGoToTheTraceInView) {
  Open(SampleOfLength(20), 1280);
  browser->Click("#trace-1-2 > summary");
  browser->Click("#trace-1-1 .step .card");
  // The first trace has the focus, and a little of it is still in view.
  browser->ScrollTo("#trace-1-2", "start");
  browser->Evaluate("scrollBy(0, -100)");
  browser->Press("ArrowRight");
  browser->Press("ArrowDown");
  EXPECT_EQ(browser->Text("[aria-current] .number"), "1|2");
  browser->ScrollTo("#trace-1-1", "start");
  browser->Press("ArrowLeft");
  EXPECT_EQ(browser->Text(".position"), "Start|Step 2 of 20: write");
}

TEST_F(HtmlPage, ATraceOrItsCommandCanBeCopied) {
  Open();
  const std::string text =
      browser->Evaluate("document.querySelector('.trace pre').textContent");
  browser->Evaluate("clipboard = navigator.clipboard");
  browser->Click(".copy");
  browser->Await("document.querySelector('.copy').textContent == 'Copied'");
  EXPECT_EQ(browser->Clipboard(), text);
  // As in a browser that gives a local file no clipboard API.
  browser->Evaluate(
      "Object.defineProperty(navigator, 'clipboard', {value: null})");
  browser->Click(".copy + .copy");
  EXPECT_EQ(browser->Clipboard(), text.substr(text.find("  cqcheck replay")));

  browser->Click(".trace .text summary");
  browser->Click(".trace pre");
  browser->Press("a", /*control=*/true);
  EXPECT_EQ(browser->Evaluate("getSelection().getRangeAt(0).toString()"), text);
}

TEST_F(HtmlPage, AWideComparisonCanBeRead) {
  Comparison comparison{.properties = {"in-order", "wakes", "completes"}};
  Result result = SampleResult();
  result.properties[2] = {.info = {.name = "completes"}};
  for (int i = 1; i <= 13; ++i) {
    comparison.columns.push_back({"v" + std::to_string(i), result});
  }
  comparison.causes.assign(60,
                           {result.properties[0].findings[0].cause,
                            std::vector(13, Comparison::Presence::kPresent)});
  const std::string last_heading = ".grid thead th:last-child";
  Open(Compose(comparison), 1920, 1080);
  browser->ScrollTo(".grid tbody tr:last-child", "end");
  EXPECT_TRUE(browser->Shows(".grid tbody tr:last-child td:last-child .badge"));
  EXPECT_TRUE(browser->Shows(last_heading));

  Open(Compose(comparison), 800);
  browser->ScrollTo(".grid tbody tr:last-child td:last-child", "end");
  EXPECT_TRUE(browser->Shows(last_heading));
  EXPECT_TRUE(browser->Shows(".grid tbody tr:last-child th"));

  browser->Click("a[href='#trace-12-1']");
  browser->Await("document.activeElement.matches('#trace-12-1 ol')");
  browser->Press("End");
  EXPECT_EQ(browser->Text("#trace-12-1 > summary .badge"), "v12");
  EXPECT_TRUE(browser->Shows("#trace-12-1 > summary .badge"));
}

Audit SampleAudit(const std::string& name, Verdict verdict) {
  return {.result = {.model = name,
                     .properties = {{.info = {.name = "in-order"},
                                     .verdict = verdict,
                                     .exercised = true}}}};
}

TEST_F(HtmlPage, ALogThatIsCutOffIsMarkedInconclusive) {
  std::vector<Audit> audits = {SampleAudit("whole", Verdict::kNotFound),
                               SampleAudit("cut", Verdict::kNotFound)};
  audits[1].result.incomplete = "the log is cut off";
  Open(Compose(audits), 1280);
  EXPECT_EQ(browser->Text(".grid tbody tr:last-child .doubtful"),
            "inconclusive");
  EXPECT_EQ(browser->Text(".grid tbody tr:first-child .doubtful"), "");
}

TEST_F(HtmlPage, ALogHasNoStatePanel) {
  Audit audit = SampleAudit("log", Verdict::kViolated);
  audit.findings = {{.cause = {"in-order", "it goes wrong"},
                     .excerpt = {.steps = {{{"wc"}, "driver", {"log", 7}}}},
                     .lines = {7}}};
  Open(Compose(std::vector{audit}), 1280);
  browser->Press("ArrowRight");
  EXPECT_EQ(browser->Text("[aria-current] .number"), "7");
  EXPECT_EQ(browser->Evaluate("document.querySelector('.panel') === null"),
            true);
}

// The program itself makes this page, since the states come from the model.
TEST_F(HtmlPage, ALongTraceHasItsStates) {
  const ScratchFolder folder;
  std::string trace = "cqcheck-trace: 1\nmodel: toy\nset: endless=true\n\n";
  for (int step = 0; step < kMostDiagramSteps + 100; ++step) {
    trace += "noise bit=0\n";
  }
  ASSERT_TRUE(
      WriteFileAtomically(folder / "long", trace + "noise bit=1\npost\n").ok());
  const std::string program = ShellQuote(CQCHECK_BUILD_DIR "/cli/toy/cqcheck");
  const std::string script =
      "cd " + ShellQuote(folder.path().native()) + " && " + program +
      " replay long --out . >text && " + program + " report . -o page.html";
  ASSERT_EQ(std::system(script.c_str()), 0);
  browser->Open(ReadFile(folder / "page.html").value(), 1280);
  browser->Click("[aria-label='Last step']");
  EXPECT_EQ(browser->Text(".changed .field"), "postedfalse \u2192 true");
  browser->Press("ArrowLeft");
  EXPECT_EQ(browser->Text(".changed .field"), "noise0 \u2192 1");
}

TEST_F(HtmlPage, HostileTextStaysTextAndFitsAPhone) {
  Open(kHostile, /*width=*/400);
  browser->Press("ArrowRight");
  EXPECT_EQ(browser->Text("h1"), Legible("toy" + kHostile + " v1" + kHostile));
  EXPECT_EQ(browser->Text(".changed .added"),
            Legible("id=1 status=ok" + kHostile));
  EXPECT_EQ(browser->Evaluate("document.images.length"), 0);
  EXPECT_LE(
      browser->Evaluate("document.documentElement.scrollWidth").get<int>(),
      400);
}

TEST_F(HtmlPage, AReviewLeadsFromTheDiffToEachStepsSource) {
  browser->Open(HtmlReport(ReportOf(Page(), SampleReview(kHostile)).document),
                1280);
  EXPECT_EQ(browser->Text(".diff .badge"),
            "not code|searched|searched|searched");
  browser->Click(".pointer a");
  browser->Await("document.activeElement.matches('#new-1 ol')");
  browser->Press("End");
  EXPECT_EQ(browser->Text(".here"),
            "22*                head += 2;" + Legible(kHostile));
  EXPECT_TRUE(browser->Shows(".here span"));
  browser->Press("ArrowLeft");
  EXPECT_EQ(browser->Text(".here"), "21         if (owed)");
  browser->Press("ArrowLeft");
  EXPECT_EQ(browser->Text(".here, .missing"),
            "This step is outside the tree. The change is marked *.");
  EXPECT_TRUE(browser->Shows(".line.plus span"));
  EXPECT_EQ(browser->Evaluate("document.images.length"), 0);
}

// The browser's parser stands in for a CI server's.
TEST_F(HtmlPage, HostileJunitIsWellFormed) {
  Open();
  const std::string xml = JunitReport(AsSaved(Compose(SampleResult(kHostile))));
  browser->Evaluate("xml = new DOMParser().parseFromString(" +
                    json(xml).dump() + ", 'text/xml')");
  EXPECT_EQ(browser->Evaluate("xml.querySelector('parsererror') === null"),
            true);
  EXPECT_EQ(
      browser->Evaluate("xml.querySelector('failure').getAttribute('message')"),
      Legible("it goes wrong" + kHostile));
}

}  // namespace
}  // namespace cq
