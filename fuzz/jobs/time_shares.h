// Shares a campaign's time among its settings. The first, which alone have a
// corpus, get most of it and go first. Further settings with long runs share a
// fifth, and so do the rest.

#ifndef CQCHECK_FUZZ_JOBS_TIME_SHARES_H_
#define CQCHECK_FUZZ_JOBS_TIME_SHARES_H_

#include <cstddef>
#include <optional>
#include <vector>

namespace cq {

class TimeShares {
 public:
  struct Turn {
    size_t settings = 0;
    double start = 0;
    // The task should end within this, so that all settings get their turn.
    double most_seconds = 0;
  };

  // `has_long_runs` is for each of the settings, the first included.
  TimeShares(const std::vector<bool>& has_long_runs, size_t jobs);

  // Ends the job's task, if it had one, and gives its next. `now` is in
  // seconds.
  Turn Next(size_t job, double now);

 private:
  std::vector<double> shares_;
  std::vector<double> seconds_;  // Of the tasks that have ended.
  std::vector<std::optional<Turn>> turns_;
};

}  // namespace cq

#endif  // CQCHECK_FUZZ_JOBS_TIME_SHARES_H_
