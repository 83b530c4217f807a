#include "cli/signals.h"

#include <csignal>
#include <cstdint>
#include <ctime>

namespace cq {
namespace {

std::atomic<bool> interrupted = false;
std::atomic<int64_t> first_signal_ms = 0;

void Interrupt(int number) {
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1000000;
  // timeout(1) signals the process and then its group, so signals within a
  // second of the first count as one.
  int64_t first_ms = 0;
  if (!first_signal_ms.compare_exchange_strong(first_ms, now_ms) &&
      now_ms - first_ms > 1000) {
    signal(number, SIG_DFL);
    raise(number);
  }
  interrupted = true;
}

// Unlike SIG_IGN, a handler is not inherited by the programs that we start.
void CarryOn(int /*number*/) {}

void Catch(int number, void (*handler)(int)) {
  struct sigaction action{};
  action.sa_handler = handler;
  action.sa_flags = SA_RESTART;
  struct sigaction before{};
  sigaction(number, &action, &before);
  if (number == SIGHUP && before.sa_handler == SIG_IGN) {
    sigaction(number, &before, nullptr);  // Under nohup.
  }
}

}  // namespace

void CatchSignals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    Catch(number, Interrupt);
  }
  for (const int number : {SIGPIPE, SIGXFSZ}) {
    Catch(number, CarryOn);
  }
}

const std::atomic<bool>& Interrupted() { return interrupted; }

}  // namespace cq
