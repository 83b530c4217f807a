// For tests: headless Chromium, driven with real key and mouse events through
// the DevTools protocol on a pair of pipes.

#ifndef CQCHECK_REPORTS_HTML_BROWSER_FOR_TEST_H_
#define CQCHECK_REPORTS_HTML_BROWSER_FOR_TEST_H_

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

#include "gtest/gtest.h"
#include "nlohmann/json.hpp"
#include "reports/formats/markup.h"
#include "support/files.h"
#include "support/scratch_folder.h"

namespace cq {

class Browser {
 public:
  using json = nlohmann::json;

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

  // Chromium exits when its pipe closes.
  ~Browser() {
    close(commands_);
    close(replies_);
    if (started_) {
      waitpid(child_, nullptr, 0);
    }
  }

  bool started() const { return started_; }
  // Exceptions in scripts, and requests for anything but the page.
  const std::vector<json>& errors() const { return errors_; }

  void Open(const std::string& html, int width, int height = 800) {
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
                                                {"height", height},
                                                {"deviceScaleFactor", 1},
                                                {"mobile", false}});
    Call("Emulation.setFocusEmulationEnabled", {{"enabled", true}});
    Call("Page.navigate", {{"url", url_}});
    Await("location.protocol == 'file:' && document.readyState == 'complete'");
  }

  json Evaluate(const std::string& expression) {
    const json reply = Call("Runtime.evaluate", {{"expression", expression},
                                                 {"returnByValue", true},
                                                 {"awaitPromise", true}});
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

  // Whether `selector` finds something that is wholly in sight, and uncovered.
  bool Shows(const std::string& selector) {
    return Evaluate(
               "(node => { const box = node.getBoundingClientRect();"
               "return [[box.left + 2, box.top + 2],"
               "[box.right - 2, box.bottom - 2]].every(point =>"
               "node.contains(document.elementFromPoint(...point)))})(" +
               Node(selector) + ")") == true;
  }

  void ScrollTo(const std::string& selector, const std::string& block) {
    Evaluate(Node(selector) + ".scrollIntoView({block: '" + block + "'})");
  }

  void Press(const char* key, bool control = false) {
    for (const char* type : {"keyDown", "keyUp"}) {
      Call("Input.dispatchKeyEvent",
           {{"type", type}, {"key", key}, {"modifiers", control ? 2 : 0}});
    }
  }

  void Click(const std::string& selector, const std::string& block = "center") {
    ScrollTo(selector, block);
    mouse_ = Evaluate(Node(selector) + ".getClientRects()[0].toJSON()");
    ClickAgain();
  }

  // Clicks without moving the mouse.
  void ClickAgain() {
    for (const char* type : {"mousePressed", "mouseReleased"}) {
      Call("Input.dispatchMouseEvent", {{"type", type},
                                        {"x", mouse_.at("x").get<double>() + 8},
                                        {"y", mouse_.at("y").get<double>() + 8},
                                        {"button", "left"},
                                        {"clickCount", 1}});
    }
  }

  std::string Clipboard() {
    Call("Browser.grantPermissions",
         {{"permissions", {"clipboardReadWrite", "clipboardSanitizedWrite"}}});
    return Evaluate("clipboard.readText()");
  }

 private:
  static std::string Node(const std::string& selector) {
    return "document.querySelector(" + json(selector).dump() + ")";
  }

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
        errors_.push_back(message);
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
  json mouse_;
  std::vector<json> errors_;
};

}  // namespace cq

#endif  // CQCHECK_REPORTS_HTML_BROWSER_FOR_TEST_H_
