#include "core/runtime/guard.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <exception>
#include <mutex>
#include <string>

#include "absl/strings/str_cat.h"

namespace cq {
namespace {

constexpr std::array kCrashSignals = {SIGSEGV, SIGBUS,  SIGFPE,
                                      SIGILL,  SIGABRT, SIGTRAP};
constexpr int kTickSignal = SIGVTALRM;
constexpr int kStopSignal = SIGURG;
constexpr int kTickMilliseconds = 100;
// How much longer an endless loop may run, to be caught outside the allocator.
constexpr int kAllocatorTicks = 50;
constexpr int kStopAttempts = 20'000;
constexpr size_t kSignalStackBytes = size_t{256} << 10;

std::atomic<int64_t> hang_limit_ticks = 5000 / kTickMilliseconds;
std::array<struct sigaction, NSIG> previous_actions;

// Signal handlers and other threads read this, so it needs no construction.
struct ThreadState {
  std::atomic<sigjmp_buf*> escape = nullptr;
  std::atomic<bool> outside_model = false;
  std::atomic<uint64_t> heartbeats = 0;
  std::atomic<uint64_t> heartbeats_at_tick = 0;
  std::atomic<int64_t> quiet_ticks = 0;
  // Set by another thread. The handler clears it, even if it cannot stop.
  std::atomic<const char*> stop_request = nullptr;
  std::atomic<const char*> stop_reason = nullptr;
  std::atomic<uint64_t> stops = 0;
};
constinit thread_local ThreadState this_thread;

// Whether a signal has interrupted the allocator. A jump from there would leave
// its lock held, and its lists half changed.
bool InAllocator() {
  struct Walk {
    int frames_left = 12;
    bool found = false;
  } result;
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* argument) {
        Walk& walk = *static_cast<Walk*>(argument);
        const auto is = [frame](auto* function) {
          return _Unwind_GetRegionStart(frame) ==
                 reinterpret_cast<uintptr_t>(function);
        };
        walk.found = is(malloc) || is(calloc) || is(realloc) || is(free) ||
                     is(posix_memalign);
        return walk.found || --walk.frames_left == 0 ? _URC_END_OF_STACK
                                                     : _URC_NO_REASON;
      },
      &result);
  return result.found;
}

void OnCrash(int signal) {
  if (sigjmp_buf* target = this_thread.escape.load()) {
    siglongjmp(*target, signal);
  }
  // The crash is not in the model, so pass it to the previous handler.
  sigaction(signal, &previous_actions[signal], nullptr);
  raise(signal);
}

void OnTick(int /*signal*/) {
  ThreadState& state = this_thread;
  if (state.escape.load() == nullptr) {
    return;
  }
  const uint64_t heartbeats = state.heartbeats;
  if (state.heartbeats_at_tick.exchange(heartbeats) != heartbeats) {
    state.quiet_ticks = 0;
  }
  const int64_t late_ticks = ++state.quiet_ticks - hang_limit_ticks;
  if (late_ticks > 0 && (late_ticks > kAllocatorTicks || !InAllocator())) {
    LeaveGuardedCall("it does not return, as if in an endless loop");
  }
}

void OnStopRequest(int /*signal*/) {
  const char* const reason = this_thread.stop_request;
  if (reason != nullptr && this_thread.escape.load() != nullptr &&
      !InAllocator()) {
    LeaveGuardedCall(reason);
  }
  this_thread.stop_request = nullptr;
}

void OnExit() {
  if (this_thread.escape.load() != nullptr) {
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

void InstallHandlers() {
  for (const int signal : kCrashSignals) {
    Handle(signal, OnCrash);
  }
  Handle(kTickSignal, OnTick);
  Handle(kStopSignal, OnStopRequest);
  std::atexit(OnExit);
  std::at_quick_exit(OnExit);
}

class ThreadWatch;

std::mutex watches_mutex;

// Never destroyed, since threads may outlive the static objects.
std::vector<ThreadWatch*>& Watches() {
  static auto& watches = *new std::vector<ThreadWatch*>();
  return watches;
}

// A thread's signal stack, for handling a stack overflow; its timer; and its
// state, for other threads to read.
class ThreadWatch {
 public:
  // A thread_local object would need the dynamic loader's lock, which stays
  // held once a model's static initialiser has been abandoned.
  static void EnsureForThisThread() {
    if (current_ == nullptr) [[unlikely]] {
      static const pthread_key_t key = SetUpProcess();
      pthread_setspecific(key, new ThreadWatch());
    }
  }

  ThreadWatch() {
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
    const std::lock_guard lock(watches_mutex);
    Watches().push_back(this);
  }

  ThreadWatch(const ThreadWatch&) = delete;
  ThreadWatch& operator=(const ThreadWatch&) = delete;

  ~ThreadWatch() {
    {
      const std::lock_guard lock(watches_mutex);
      std::erase(Watches(), this);
    }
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

  pid_t id() const { return id_; }
  ThreadState& state() const { return state_; }

  GuardedThread Sample() const {
    using enum GuardedThread::Place;
    clockid_t clock = {};
    timespec cpu_time = {};
    if (pthread_getcpuclockid(thread_, &clock) == 0) {
      clock_gettime(clock, &cpu_time);
    }
    const auto elsewhere = state_.outside_model ? kOutsideModel : kHost;
    return {id_, state_.escape.load() != nullptr ? kModel : elsewhere,
            state_.heartbeats, absl::DurationFromTimespec(cpu_time)};
  }

 private:
  static pthread_key_t SetUpProcess() {
    InstallHandlers();
    InAllocator();  // The unwinder's first use is not safe in a handler.
    pthread_atfork([] { watches_mutex.lock(); }, [] { watches_mutex.unlock(); },
                   OnFork);
    pthread_key_t key = {};
    pthread_key_create(
        &key, [](void* watch) { delete static_cast<ThreadWatch*>(watch); });
    return key;
  }

  // A child process inherits the handlers and the stack, but no timer and no
  // other thread.
  static void OnFork() {
    Watches().clear();
    if (current_ != nullptr) {
      current_->id_ = gettid();
      current_->StartTimer();
      Watches().push_back(current_);
    }
    watches_mutex.unlock();
  }

  // CPU time, so that a busy or suspended machine raises no false alarm.
  void StartTimer() {
    sigevent event = {};
    event.sigev_notify = SIGEV_THREAD_ID;
    event.sigev_signo = kTickSignal;
    event._sigev_un._tid = id_;
    timing_ = timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer_) == 0;
    if (timing_) {
      const timespec tick = {.tv_nsec = kTickMilliseconds * 1'000'000L};
      const itimerspec period = {.it_interval = tick, .it_value = tick};
      timer_settime(timer_, 0, &period, nullptr);
    }
  }

  static inline constinit thread_local ThreadWatch* current_ = nullptr;
  pid_t id_ = gettid();
  const pthread_t thread_ = pthread_self();
  ThreadState& state_ = this_thread;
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
  ThreadWatch::EnsureForThisThread();
  sigjmp_buf here;
  sigjmp_buf* const outer = this_thread.escape.load();
  const int signal = sigsetjmp(here, 0);
  if (signal != 0) {
    this_thread.escape = outer;
    return absl::InternalError(
        signal == kStopSignal
            ? this_thread.stop_reason.load()
            : absl::StrCat("it crashed (", sigdescr_np(signal), ")"));
  }
  Heartbeat();
  this_thread.escape = &here;
  absl::Status status = Catching(call);
  this_thread.escape = outer;
  return status;
}

OutsideModel::OutsideModel() : escape_(this_thread.escape.exchange(nullptr)) {
  this_thread.outside_model = true;
}

OutsideModel::~OutsideModel() {
  this_thread.escape = static_cast<sigjmp_buf*>(escape_);
  this_thread.outside_model = false;
}

void Heartbeat() {
  // Only this thread writes it, so the sum need not be atomic.
  std::atomic<uint64_t>& count = this_thread.heartbeats;
  count.store(count.load(std::memory_order_relaxed) + 1,
              std::memory_order_relaxed);
}

absl::Duration SetHangLimit(absl::Duration limit) {
  const absl::Duration tick = absl::Milliseconds(kTickMilliseconds);
  return hang_limit_ticks.exchange(limit / tick) * tick;
}

std::vector<GuardedThread> GuardedThreads() {
  const std::lock_guard lock(watches_mutex);
  std::vector<GuardedThread> threads(Watches().size());
  std::ranges::transform(Watches(), threads.begin(), &ThreadWatch::Sample);
  return threads;
}

bool StopGuardedCall(pid_t thread, const char* reason) {
  // The lock keeps the thread from ending meanwhile.
  const std::lock_guard lock(watches_mutex);
  const auto watch = std::ranges::find(Watches(), thread, &ThreadWatch::id);
  if (watch == Watches().end()) {
    return true;
  }
  ThreadState& state = (*watch)->state();
  const uint64_t stops = state.stops;
  for (int attempt = 0; attempt < kStopAttempts; ++attempt) {
    if (state.stops != stops || state.escape.load() == nullptr) {
      state.stop_request = nullptr;
      return true;
    }
    if (state.stop_request.exchange(reason) == nullptr) {
      tgkill(getpid(), thread, kStopSignal);
    }
    usleep(50);
  }
  return false;
}

void LeaveGuardedCall(const char* reason) {
  if (sigjmp_buf* target = this_thread.escape.exchange(nullptr)) {
    this_thread.stop_reason = reason;
    ++this_thread.stops;
    siglongjmp(*target, kStopSignal);
  }
}

}  // namespace cq
