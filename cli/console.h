// Progress and diagnostics, on stderr. Safe to use from any thread.

#ifndef CQCHECK_CLI_CONSOLE_H_
#define CQCHECK_CLI_CONSOLE_H_

#include <chrono>
#include <mutex>
#include <string>

namespace cq {

// Whether `descriptor` is a terminal that takes colour, and NO_COLOR is unset.
bool TakesColour(int descriptor);

class Console {
 public:
  explicit Console(bool quiet);

  // One live line on a terminal, and a plain line now and then elsewhere.
  void ShowProgress(const std::string& text);
  // Names a stage that has no counter. A terminal shows it at once.
  void ShowStage(const std::string& text);
  void ClearProgress();

  // A diagnostic, which may have several lines. --quiet does not hide it.
  void Say(const std::string& message);

 private:
  using Clock = std::chrono::steady_clock;

  void Write(const std::string& text);

  const bool quiet_;
  const bool live_;
  std::mutex mutex_;
  bool line_showing_ = false;
  Clock::time_point last_progress_ = Clock::now();
};

}  // namespace cq

#endif  // CQCHECK_CLI_CONSOLE_H_
