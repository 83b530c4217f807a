#include "core/runtime/guard.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>

#include "absl/strings/str_cat.h"

namespace cq {
namespace {

constexpr std::array kCrashSignals = {SIGSEGV, SIGBUS,  SIGFPE,
                                      SIGILL,  SIGABRT, SIGTRAP};
constexpr int kTickSignal = SIGVTALRM;
constexpr int kTickMilliseconds = 100;
constexpr size_t kSignalStackBytes = size_t{256} << 10;

std::atomic<int64_t> hang_limit_ticks = 5000 / kTickMilliseconds;
std::array<struct sigaction, NSIG> previous_actions;

// Signal handlers read these, so they need no construction.
constinit thread_local std::atomic<sigjmp_buf*> escape = nullptr;
constinit thread_local std::atomic<int64_t> quiet_ticks = 0;

void OnCrash(int signal) {
  if (sigjmp_buf* target = escape.load()) {
    siglongjmp(*target, signal);
  }
  // Not the model's doing, so it goes to whoever was listening before.
  sigaction(signal, &previous_actions[signal], nullptr);
  raise(signal);
}

void OnTick(int signal) {
  sigjmp_buf* target = escape.load();
  if (target != nullptr && ++quiet_ticks > hang_limit_ticks.load()) {
    siglongjmp(*target, signal);
  }
}

void OnExit() {
  if (escape.load() != nullptr) {
    std::fputs("cqcheck: the model is broken: it called exit()\n", stderr);
    _exit(2);
  }
}

void Handle(int signal, void (*handler)(int)) {
  struct sigaction action = {};
  action.sa_handler = handler;
  // The signal stays unblocked, so that the jump need not restore a mask.
  action.sa_flags = SA_ONSTACK | SA_NODEFER | SA_RESTART;
  sigaction(signal, &action, &previous_actions[signal]);
}

bool InstallHandlers() {
  for (const int signal : kCrashSignals) {
    Handle(signal, OnCrash);
  }
  Handle(kTickSignal, OnTick);
  return std::atexit(OnExit) == 0 && std::at_quick_exit(OnExit) == 0;
}

// A thread's stack for handling its own overflow, and its watchdog timer.
class ThreadWatch {
 public:
  ThreadWatch() {
    [[maybe_unused]] static const bool installed =
        InstallHandlers() && pthread_atfork(nullptr, nullptr, OnFork) == 0;
    stack_t stack = {};
    sigaltstack(nullptr, &stack);
    if ((stack.ss_flags & SS_DISABLE) != 0) {
      stack_ = mmap(nullptr, kSignalStackBytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }
    if (stack_ != MAP_FAILED) {
      stack = {.ss_sp = stack_, .ss_size = kSignalStackBytes};
      sigaltstack(&stack, nullptr);
    }
    StartTimer();
    current_ = this;
  }

  ThreadWatch(const ThreadWatch&) = delete;
  ThreadWatch& operator=(const ThreadWatch&) = delete;

  ~ThreadWatch() {
    current_ = nullptr;
    if (timing_) {
      timer_delete(timer_);
    }
    if (stack_ != MAP_FAILED) {
      const stack_t none = {.ss_flags = SS_DISABLE};
      sigaltstack(&none, nullptr);
      munmap(stack_, kSignalStackBytes);
    }
  }

 private:
  // A child process inherits the handlers and the stack, but no timer.
  static void OnFork() {
    if (current_ != nullptr) {
      current_->StartTimer();
    }
  }

  // CPU time, so that a busy or suspended machine raises no false alarm.
  void StartTimer() {
    sigevent event = {};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = kTickSignal;
    event._sigev_un._tid = gettid();
    timing_ = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) == 0;
    if (timing_) {
      const timespec tick = {.tv_nsec = kTickMilliseconds * 1'000'000L};
      const itimerspec period = {.it_interval = tick, .it_value = tick};
      timer_settime(timer_, 0, &period, nullptr);
    }
  }

  static inline constinit thread_local ThreadWatch* current_ = nullptr;
  void* stack_ = MAP_FAILED;
  timer_t timer_ = {};
  bool timing_ = false;
};

absl::Status Catching(absl::FunctionRef<void()> call) {
  try {
    call();
    return absl::OkStatus();
  } catch (const std::exception& error) {
    return absl::InternalError(error.what());
  } catch (...) {
    return absl::InternalError("it threw an exception");
  }
}

}  // namespace

absl::Status Guarded(absl::FunctionRef<void()> call) {
  thread_local ThreadWatch watch;
  sigjmp_buf here;
  sigjmp_buf* const outer = escape.load();
  const int signal = sigsetjmp(here, 0);
  if (signal != 0) {
    escape = outer;
    return absl::InternalError(
        signal == kTickSignal
            ? "it does not return, as if in an endless loop"
            : absl::StrCat("it crashed (", sigdescr_np(signal), ")"));
  }
  Heartbeat();
  escape = &here;
  absl::Status status = Catching(call);
  escape = outer;
  return status;
}

OutsideModel::OutsideModel() : escape_(escape.exchange(nullptr)) {}

OutsideModel::~OutsideModel() { escape = static_cast<sigjmp_buf*>(escape_); }

void Heartbeat() { quiet_ticks.store(0, std::memory_order_relaxed); }

absl::Duration SetHangLimit(absl::Duration limit) {
  const absl::Duration tick = absl::Milliseconds(kTickMilliseconds);
  return hang_limit_ticks.exchange(limit / tick) * tick;
}

}  // namespace cq
