// Runs a model's code so that nothing it does wrong can pass for success. An
// exception, a crash or an endless loop becomes an Internal error, and a call
// to exit() becomes exit code 2. A watchdog can end a call for other reasons,
// with the functions at the end of this file.
//
//   CQ_RETURN_IF_ERROR(Guarded([&] { program.Observe(); }));
//
// After an error the model's state is garbage, and objects on the abandoned
// stack may have leaked.

#ifndef CQCHECK_CORE_RUNTIME_GUARD_H_
#define CQCHECK_CORE_RUNTIME_GUARD_H_

#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"

namespace cq {

absl::Status Guarded(absl::FunctionRef<void()> call);

// Marks a scope in which the model has called the host. Long work there is not
// a hang, and a crash there is not blamed on the model.
class OutsideModel {
 public:
  OutsideModel();
  OutsideModel(const OutsideModel&) = delete;
  OutsideModel& operator=(const OutsideModel&) = delete;
  ~OutsideModel();

 private:
  void* escape_;
};

// Tells the watchdog that a long guarded call is making progress.
void Heartbeat();

// How much CPU time without a heartbeat counts as an endless loop; 5 seconds
// unless set. Returns the previous limit.
absl::Duration SetHangLimit(absl::Duration limit);

// A thread that has made a guarded call, as it is at one moment.
struct GuardedThread {
  enum class Place : uint8_t { kHost, kModel, kOutsideModel };

  pid_t id = 0;
  Place place = Place::kHost;
  uint64_t heartbeats = 0;  // Each guarded call starts with one.
  absl::Duration cpu_time;
};

std::vector<GuardedThread> GuardedThreads();

// A step that has been asleep for this long is blocked. The shorter limit
// applies once the time limit has passed.
inline constexpr absl::Duration kMaxSleep = absl::Seconds(5);
inline constexpr absl::Duration kShortPatience = absl::Milliseconds(500);

// Makes the guarded call of another thread fail with `reason`, which must be a
// literal. Returns false if the thread stays in the model all the same.
bool StopGuardedCall(pid_t thread, const char* reason);

// The same for this thread. It returns only if the thread is not in the model.
void LeaveGuardedCall(const char* reason);

}  // namespace cq

#endif  // CQCHECK_CORE_RUNTIME_GUARD_H_
