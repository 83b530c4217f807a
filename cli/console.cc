#include "cli/console.h"

#include <sys/ioctl.h>
#include <unistd.h>

#include <cstdlib>
#include <string_view>
#include <utility>

#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "reports/text/page.h"
#include "support/files.h"

namespace cq {
namespace {

constexpr std::chrono::milliseconds kLivePeriod{90};
constexpr std::chrono::milliseconds kPlainPeriod{10000};

std::string_view Environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool IsSmartTerminal(int descriptor) {
  return isatty(descriptor) != 0 && Environment("TERM") != "dumb";
}

int TerminalColumns() {
  winsize size{};
  const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0;
  return known && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

bool TakesColour(int descriptor) {
  return IsSmartTerminal(descriptor) && Environment("NO_COLOR").empty();
}

Console::Console(bool quiet)
    : quiet_(quiet), live_(IsSmartTerminal(STDERR_FILENO)) {}

void Console::ShowProgress(const std::string& text) {
  const std::lock_guard lock(mutex_);
  const Clock::time_point now = Clock::now();
  if (quiet_ || now - last_progress_ < (live_ ? kLivePeriod : kPlainPeriod)) {
    return;
  }
  last_progress_ = now;
  // A line that wraps could not be erased.
  Write(live_ ? Printable(text).substr(0, TerminalColumns() - 1)
              : Printable(text) + "\n");
  line_showing_ = live_;
}

void Console::ShowStage(const std::string& text) {
  if (live_) {
    const std::lock_guard lock(mutex_);
    last_progress_ = {};
  }
  ShowProgress(text);
}

void Console::ClearProgress() {
  const std::lock_guard lock(mutex_);
  Write("");
}

void Console::Say(const std::string& message) {
  std::string text = "cqcheck: ";
  for (const absl::string_view line :
       absl::StrSplit(absl::StripSuffix(message, "\n"), '\n')) {
    text += Printable({line.data(), line.size()}) + "\n";
  }
  const std::lock_guard lock(mutex_);
  Write(text);
}

void Console::Write(const std::string& text) {
  const char* erase = std::exchange(line_showing_, false) ? "\r\033[K" : "";
  // There is nowhere left to report this failure.
  WriteAll(STDERR_FILENO, erase + text, "stderr").IgnoreError();
}

}  // namespace cq
