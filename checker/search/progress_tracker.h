// Applies a run's deadline and interrupt, and reports its progress.

#ifndef CQCHECK_CHECKER_SEARCH_PROGRESS_TRACKER_H_
#define CQCHECK_CHECKER_SEARCH_PROGRESS_TRACKER_H_

#include "absl/status/status.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "checker/search/limits.h"

namespace cq {

// Inside the checker, reaching a limit is a status with this code, whose
// message becomes Result::incomplete.
inline bool IsLimit(const absl::Status& status) {
  return absl::IsResourceExhausted(status);
}

inline absl::Status OutOfMemory() {
  return absl::ResourceExhaustedError("the memory limit was reached");
}

// A limit's status if the run has been interrupted or is past its deadline.
inline absl::Status LimitReached(const Limits& limits) {
  if (limits.interrupted != nullptr && limits.interrupted->load()) {
    return absl::ResourceExhaustedError("the run was interrupted");
  }
  return absl::Now() >= limits.deadline
             ? absl::ResourceExhaustedError("the time limit was reached")
             : absl::OkStatus();
}

// For one thread at a time.
class ProgressTracker {
 public:
  explicit ProgressTracker(const Limits& limits) : limits_(limits) {}

  const Limits& limits() const { return limits_; }

  // Call this often. It returns a limit's status when it is time to stop.
  absl::Status Check(const Progress& progress) {
    if (absl::Status reached = LimitReached(limits_); !reached.ok()) {
      return reached;
    }
    const absl::Time now = absl::Now();
    if (now >= next_report_ && limits_.on_progress) {
      next_report_ = now + absl::Milliseconds(100);
      limits_.on_progress(progress);
    }
    return absl::OkStatus();
  }

 private:
  const Limits& limits_;
  absl::Time next_report_ = absl::InfinitePast();
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_PROGRESS_TRACKER_H_
