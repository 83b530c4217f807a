#include "fuzz/jobs/time_shares.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace cq {
namespace {

constexpr double kShareOfKind = 0.2;
// A task counts for this much from its start, or all jobs would choose alike.
// Further settings begin as if they had had one.
constexpr double kLeastSeconds = 0.5;
constexpr double kForEver = 1e9;

}  // namespace

TimeShares::TimeShares(const std::vector<bool>& has_long_runs, size_t jobs)
    : shares_{1}, seconds_(has_long_runs.size(), kLeastSeconds), turns_(jobs) {
  const auto further = has_long_runs.begin() + 1;
  for (auto kind = further; kind != has_long_runs.end(); ++kind) {
    shares_.push_back(kShareOfKind / static_cast<double>(std::count(
                                         further, has_long_runs.end(), *kind)));
    shares_.front() -= shares_.back();
  }
  seconds_.front() = 0;
}

TimeShares::Turn TimeShares::Next(size_t job, double now) {
  if (const std::optional<Turn> last = std::exchange(turns_[job], {})) {
    seconds_[last->settings] += now - last->start;
  }
  std::vector<double> used = seconds_;
  for (const std::optional<Turn>& turn : turns_) {
    if (turn) {
      used[turn->settings] += std::max(now - turn->start, kLeastSeconds);
    }
  }
  std::ranges::transform(used, shares_, used.begin(), std::divides());
  const size_t neediest = std::ranges::min_element(used) - used.begin();
  // Each task of the first settings has to play their corpus again.
  const double most_seconds =
      shares_.size() == 1 ? kForEver
                          : std::max(now / 32, 1.0) * (neediest == 0 ? 4 : 1);
  return turns_[job].emplace(neediest, now, most_seconds);
}

}  // namespace cq
