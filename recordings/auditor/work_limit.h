// Counts the work of an audit, so that it can be kept in proportion to the log,
// and tested without a clock.

#ifndef CQCHECK_RECORDINGS_AUDITOR_WORK_LIMIT_H_
#define CQCHECK_RECORDINGS_AUDITOR_WORK_LIMIT_H_

#include <cstdint>

namespace cq::recordings {

// How many records and QPs this thread has looked at. It is global because the
// monitor's containers count too, and they have no way to reach their audit.
inline constinit thread_local uint64_t work_done = 0;

class WorkLimit {
 public:
  void Earn() { limit_ += kPerEvent; }

  // Whether the work so far is over the limit. The caller must then give up
  // what has caused it, and the excess is written off.
  bool Exceeded() {
    const bool exceeded = work_done > limit_;
    limit_ = exceeded ? work_done : limit_;
    return exceeded;
  }

 private:
  // An ordinary event takes a few dozen. This allows for the longest lists of
  // overtaken requests and leftovers that are kept.
  static constexpr uint64_t kPerEvent = 8192;
  uint64_t limit_ = work_done + 200'000'000;
};

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_AUDITOR_WORK_LIMIT_H_
