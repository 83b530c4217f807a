// Applies a run's deadline and interrupt, and reports its progress.

#ifndef CQCHECK_CHECKER_SEARCH_PACE_H_
#define CQCHECK_CHECKER_SEARCH_PACE_H_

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

// For one thread at a time.
class Pace {
 public:
  explicit Pace(const Limits& limits) : limits_(limits) {}

  // Call this often. It returns a limit's status when it is time to stop.
  absl::Status Check(const Progress& progress) {
    if (limits_.interrupted != nullptr && limits_.interrupted->load()) {
      return absl::ResourceExhaustedError("the run was interrupted");
    }
    const absl::Time now = absl::Now();
    if (now >= limits_.deadline) {
      return absl::ResourceExhaustedError("the time limit was reached");
    }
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

#endif  // CQCHECK_CHECKER_SEARCH_PACE_H_
