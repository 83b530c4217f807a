// A thread that watches a model's code for what the guard cannot see from
// inside: a step that blocks, outlasts --max-time or outgrows --max-memory. It
// makes that guarded call fail, so the error takes the usual way to the user,
// with its action and its steps, and from any rank.
//
// The watchdog measures CPU time and time asleep, never the wall clock alone,
// so a busy machine or a stopped process raises no alarm.

#ifndef CQCHECK_CLI_WATCHDOG_H_
#define CQCHECK_CLI_WATCHDOG_H_

#include <sys/types.h>
#include <unistd.h>

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <thread>

#include "absl/status/status.h"
#include "absl/time/time.h"
#include "core/runtime/guard.h"

namespace cq {

struct WatchdogOptions {
  absl::Time deadline = absl::InfiniteFuture();
  uint64_t max_memory_bytes = 0;
  // For a fault that no guarded call can return. It must end the process.
  std::function<void(const absl::Status&)> give_up;
};

// A process has at most one.
class Watchdog {
 public:
  explicit Watchdog(WatchdogOptions options);
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;
  ~Watchdog();

  void PostponeDeadline(absl::Duration delay);

  // The status to report for a command's `outcome`. A fault counts even if an
  // engine has ignored it, and a model that was only too slow is
  // FailedPrecondition.
  absl::Status FinalStatus(const absl::Status& outcome) const;

  // For the functions in exits.cc. It returns only if this process has no
  // watchdog. `reason` must be a literal.
  static void RefuseExit(const char* reason);

 private:
  // What a thread has used since its last heartbeat.
  struct StepUse {
    absl::Duration asleep;
    absl::Duration cpu_time;
    int64_t bytes = 0;
  };
  struct ThreadUse {
    GuardedThread last;
    StepUse step;
    absl::Duration overtime;  // In slow steps, since the deadline.
  };

  void Run();
  void Sample(absl::Duration elapsed, bool overdue);
  // Why the thread must be stopped, or null.
  const char* ReasonToStop(const ThreadUse& use, bool overdue) const;
  void NoteFault(const char* reason);

  WatchdogOptions options_;
  const pid_t process_ = getpid();
  std::atomic<const char*> fault_ = nullptr;  // The first.

  std::map<pid_t, ThreadUse> threads_;
  int64_t resident_bytes_ = 0;
  int64_t solver_bytes_ = 0;  // Growth that is not the model's.
  int64_t model_bytes_ = 0;   // Growth that may be.

  std::mutex mutex_;  // For `ending_` and the deadline.
  std::condition_variable wake_;
  bool ending_ = false;
  std::thread thread_;
};

}  // namespace cq

#endif  // CQCHECK_CLI_WATCHDOG_H_
