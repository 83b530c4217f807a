#include "cli/watchdog.h"

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "absl/time/clock.h"
#include "cli/resources.h"
#include "core/runtime/instance.h"
#include "support/process.h"

namespace cq {
namespace {

constexpr absl::Duration kSamplePeriod = absl::Milliseconds(10);
constexpr absl::Duration kMaxOvertime = absl::Seconds(1);
// No sound step allocates this much, so if the limit is passed, the model is to
// blame.
constexpr int64_t kGreedyStepBytes = int64_t{16} << 20;
// The engines' own count of their memory is a little low, so a slow leak is
// reported only this far past the limit.
constexpr int64_t kLeakMarginBytes = int64_t{32} << 20;
// Short enough to stop such a step before the guard reports an endless loop.
constexpr absl::Duration kMaxGreedyTime = absl::Seconds(4);

constexpr char kBlocks[] = "it does not return, as if blocked";
constexpr char kOutlasts[] =
    "it does not return within --max-time, as if in an endless loop";
constexpr char kOutgrows[] = "it uses more memory than --max-memory allows";
constexpr char kAllocates[] = "it allocates memory without end";
constexpr char kTooSlow[] =
    "the time limit was reached in the middle of a slow step";

std::atomic<Watchdog*> the_watchdog = nullptr;

// If stderr is full, a model that prints may only be waiting for a pager.
bool StderrIsFull() {
  pollfd stream = {.fd = STDERR_FILENO, .events = POLLOUT};
  return poll(&stream, 1, 0) == 0;
}

}  // namespace

Watchdog::Watchdog(WatchdogOptions options)
    : options_(std::move(options)), resident_bytes_(ResidentBytes()) {
  thread_ = std::thread([this] { Run(); });
  the_watchdog = this;
}

Watchdog::~Watchdog() {
  the_watchdog = nullptr;
  {
    const std::lock_guard lock(mutex_);
    ending_ = true;
  }
  wake_.notify_one();
  thread_.join();
}

void Watchdog::PostponeDeadline(absl::Duration delay) {
  const std::lock_guard lock(mutex_);
  options_.deadline += delay;
}

absl::Status Watchdog::FinalStatus(const absl::Status& outcome) const {
  const char* const fault = fault_;
  const bool too_slow = absl::StrContains(outcome.message(), kTooSlow);
  if (fault != nullptr &&
      (too_slow || outcome.ok() || absl::IsFailedPrecondition(outcome))) {
    return BrokenModel(fault);
  }
  return too_slow ? absl::FailedPreconditionError(kTooSlow) : outcome;
}

void Watchdog::RefuseExit(const char* reason) {
  Watchdog* const watchdog = the_watchdog;
  if (watchdog != nullptr && watchdog->process_ == getpid()) {
    watchdog->NoteFault(reason);
    LeaveGuardedCall(reason);
    // This is a destructor, or a thread that the model has started.
    the_watchdog = nullptr;
    watchdog->options_.give_up(BrokenModel(reason));
  }
}

void Watchdog::NoteFault(const char* reason) {
  const char* none = nullptr;
  fault_.compare_exchange_strong(none, reason);
}

void Watchdog::Run() {
  std::unique_lock lock(mutex_);
  absl::Time last = absl::Now();
  while (!wake_.wait_for(lock, absl::ToChronoMilliseconds(kSamplePeriod),
                         [this] { return ending_; })) {
    const absl::Time now = absl::Now();
    // A long gap means that this thread was stopped or starved as well.
    Sample(std::clamp(now - std::exchange(last, now), absl::ZeroDuration(),
                      5 * kSamplePeriod),
           /*overdue=*/now >= options_.deadline);
  }
}

void Watchdog::Sample(absl::Duration elapsed, bool overdue) {
  using enum GuardedThread::Place;
  const std::vector<GuardedThread> threads = GuardedThreads();
  const auto resident = static_cast<int64_t>(ResidentBytes());
  const int64_t growth = resident - std::exchange(resident_bytes_, resident);
  if (std::ranges::count(threads, kOutsideModel, &GuardedThread::place) > 0) {
    solver_bytes_ += growth;
  } else if (std::ranges::count(threads, kModel, &GuardedThread::place) > 0) {
    model_bytes_ += growth;
  }

  const std::map<pid_t, ThreadUse> before = std::exchange(threads_, {});
  for (const GuardedThread& thread : threads) {
    const auto known = before.find(thread.id);
    ThreadUse& use = threads_[thread.id] =
        known != before.end() ? known->second : ThreadUse();
    const GuardedThread last = std::exchange(use.last, thread);
    if (thread.place != kModel) {
      use.step = {};
      continue;
    }
    const bool same_step =
        last.place == kModel && last.heartbeats == thread.heartbeats;
    const bool asleep =
        (same_step || overdue) && IsAsleep(thread.id) && !StderrIsFull();
    const absl::Duration slept = asleep ? elapsed : absl::ZeroDuration();
    const absl::Duration ran =
        same_step ? thread.cpu_time - last.cpu_time : absl::ZeroDuration();
    use.step = same_step
                   ? StepUse{use.step.asleep + slept, use.step.cpu_time + ran,
                             use.step.bytes +
                                 (ran > absl::ZeroDuration() ? growth : 0)}
                   : StepUse();
    if (overdue) {
      use.overtime += slept + ran;
    }
    if (const char* reason = ReasonToStop(use, overdue)) {
      if (reason != kTooSlow) {
        NoteFault(reason);
      }
      if (!StopGuardedCall(thread.id, reason)) {
        the_watchdog = nullptr;
        options_.give_up(FinalStatus(BrokenModel(reason)));
      }
      // The engine still has to find the steps that led there.
      use = {};
      model_bytes_ = 0;
    }
  }
}

const char* Watchdog::ReasonToStop(const ThreadUse& use, bool overdue) const {
  const StepUse& step = use.step;
  const auto limit = static_cast<int64_t>(
      std::min<uint64_t>(options_.max_memory_bytes, INT64_MAX / 2));
  const int64_t excess =
      resident_bytes_ - std::max<int64_t>(solver_bytes_, 0) - limit;
  const bool greedy = step.bytes > kGreedyStepBytes;
  const bool leaky = model_bytes_ > (fault_ ? 0 : kLeakMarginBytes) &&
                     excess > kLeakMarginBytes + limit / 32;
  if ((greedy && excess > 0) || leaky) {
    return kOutgrows;
  }
  if (greedy && step.cpu_time > (overdue ? kShortPatience : kMaxGreedyTime)) {
    return kAllocates;
  }
  if (step.asleep > (overdue || fault_ ? kShortPatience : kMaxSleep)) {
    return kBlocks;
  }
  if (overdue && step.cpu_time > kShortPatience) {
    return kOutlasts;
  }
  return use.overtime > kMaxOvertime ? kTooSlow : nullptr;
}

}  // namespace cq
