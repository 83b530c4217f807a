// The HTML report in headless Chromium, worked by real key and mouse events
// through the DevTools protocol on a pair of pipes.

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <memory>
#include <stdexcept>

#include "absl/strings/match.h"
#include "core/files.h"
#include "core/scratch_folder.h"
#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "reports/compose.h"
#include "reports/formats.h"
#include "reports/markup.h"
#include "reports/sample_for_test.h"

namespace cq {
namespace {

using nlohmann::json;

class Browser {
 public:
  Browser() {
    const char* program = std::getenv("CQCHECK_CHROMIUM");
    std::vector<std::string> words = {
        program != nullptr ? program : "chromium",
        "--headless",
        "--remote-debugging-pipe",
        "--disable-gpu",
        "--disable-quic",
        "--no-first-run",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--log-level=3",
        "--host-resolver-rules=MAP * ~NOTFOUND",
        "--user-data-dir=" + (folder_ / "profile").native(),
        "about:blank"};
    if (geteuid() == 0) {
      words.emplace_back("--no-sandbox");  // Chromium refuses root otherwise.
    }
    std::vector<char*> argv(words.size() + 1);
    std::ranges::transform(words, argv.begin(),
                           [](std::string& word) { return word.data(); });
    std::array<int, 2> commands{};
    std::array<int, 2> replies{};
    EXPECT_EQ(pipe2(commands.data(), O_CLOEXEC), 0);
    EXPECT_EQ(pipe2(replies.data(), O_CLOEXEC), 0);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, commands[0], 3);
    posix_spawn_file_actions_adddup2(&actions, replies[1], 4);
    started_ = posix_spawnp(&child_, argv[0], &actions, nullptr, argv.data(),
                            environ) == 0;
    posix_spawn_file_actions_destroy(&actions);
    close(commands[0]);
    close(replies[1]);
    commands_ = commands[1];
    replies_ = replies[0];
    std::signal(SIGPIPE, SIG_IGN);
  }

  Browser(const Browser&) = delete;
  Browser& operator=(const Browser&) = delete;

  // Chromium leaves when its pipe closes.
  ~Browser() {
    close(commands_);
    close(replies_);
    if (started_) {
      waitpid(child_, nullptr, 0);
    }
  }

  bool started() const { return started_; }
  // Scripts' exceptions, and requests for anything but the page.
  const std::vector<json>& complaints() const { return complaints_; }

  void Open(const std::string& html, int width) {
    const std::filesystem::path file = folder_ / "report.html";
    ASSERT_TRUE(WriteFileAtomically(file, html).ok());
    url_ = "file://" + PercentEncoded(file.native());
    session_.clear();
    const json page = Call("Target.createTarget", {{"url", "about:blank"}});
    session_ = Call("Target.attachToTarget",
                    {{"targetId", page.at("targetId")}, {"flatten", true}})
                   .at("sessionId");
    for (const char* method :
         {"Page.enable", "Runtime.enable", "Network.enable"}) {
      Call(method, json::object());
    }
    Call("Emulation.setDeviceMetricsOverride", {{"width", width},
                                                {"height", 800},
                                                {"deviceScaleFactor", 1},
                                                {"mobile", false}});
    Call("Page.navigate", {{"url", url_}});
    Await("location.protocol == 'file:' && document.readyState == 'complete'");
  }

  json Evaluate(const std::string& expression) {
    const json reply = Call("Runtime.evaluate", {{"expression", expression},
                                                 {"returnByValue", true}});
    return reply.at("result").value("value", json());
  }

  void Await(const std::string& condition) {
    for (int tries = 0; Evaluate(condition) != true; ++tries) {
      ASSERT_LT(tries, 1000) << condition;
      usleep(20000);
    }
  }

  // The text of all that `selector` finds, with "|" between.
  std::string Text(const std::string& selector) {
    return Evaluate("[...document.querySelectorAll(" + json(selector).dump() +
                    ")].map(e => e.textContent.trim()).join('|')");
  }

  void Press(const char* key) {
    for (const char* type : {"keyDown", "keyUp"}) {
      Call("Input.dispatchKeyEvent", {{"type", type}, {"key", key}});
    }
  }

  void Click(const std::string& selector) {
    const std::string node =
        "document.querySelector(" + json(selector).dump() + ")";
    Evaluate(node + ".scrollIntoView({block: 'center'})");
    const json box = Evaluate(node + ".getClientRects()[0].toJSON()");
    for (const char* type : {"mousePressed", "mouseReleased"}) {
      Call("Input.dispatchMouseEvent", {{"type", type},
                                        {"x", box.at("x").get<double>() + 8},
                                        {"y", box.at("y").get<double>() + 8},
                                        {"button", "left"},
                                        {"clickCount", 1}});
    }
  }

 private:
  json Call(const char* method, const json& parameters) {
    json request = {
        {"id", ++serial_}, {"method", method}, {"params", parameters}};
    if (!session_.empty()) {
      request["sessionId"] = session_;
    }
    EXPECT_TRUE(WriteAll(commands_, request.dump() + '\0', "to Chromium").ok());
    for (;;) {
      const json message = Receive();
      if (message.value("id", 0) == serial_) {
        EXPECT_FALSE(message.contains("error")) << message;
        return message.at("result");
      }
      const std::string event = message.value("method", "");
      if (event == "Runtime.exceptionThrown" ||
          (event == "Network.requestWillBeSent" &&
           message["params"]["request"]["url"] != url_)) {
        complaints_.push_back(message);
      }
    }
  }

  json Receive() {
    std::string text;
    for (char byte = 0; read(replies_, &byte, 1) == 1; text += byte) {
      if (byte == '\0') {
        return json::parse(text);
      }
    }
    throw std::runtime_error("Chromium has gone");
  }

  ScratchFolder folder_;
  pid_t child_ = 0;
  bool started_ = false;
  int commands_ = -1;
  int replies_ = -1;
  int serial_ = 0;
  std::string session_;
  std::string url_;
  std::vector<json> complaints_;
};

// One browser serves all the tests, since it is slow to start.
class Report : public testing::Test {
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
    EXPECT_EQ(json(browser->complaints()), json::array());
  }

  static void Open(const std::string& tail = "", int width = 1200) {
    browser->Open(HtmlReport(AsSaved(Compose(SampleResult(tail)))), width);
  }

  static inline std::unique_ptr<Browser> browser;
};

TEST_F(Report, KeysStepThroughATrace) {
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

TEST_F(Report, ALassoGoesRoundAndAStuckRunStops) {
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

TEST_F(Report, TheMouseStepsToo) {
  Open();
  browser->Click(".breaks .card");
  EXPECT_EQ(browser->Text(".position"), "Step 3 of 3: poll");
  browser->Click("[aria-label='Previous step']");
  EXPECT_EQ(browser->Text(".position"), "Step 2 of 3: write");
}

TEST_F(Report, HostileTextStaysTextAndFitsAPhone) {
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

// The browser's parser stands in for a CI server's.
TEST_F(Report, HostileJunitIsWellFormed) {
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
