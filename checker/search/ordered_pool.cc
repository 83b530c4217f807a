#include "checker/search/ordered_pool.h"

#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

namespace cq {
namespace {

class Pool {
 public:
  explicit Pool(const OrderedJobs& jobs) : jobs_(jobs), ready_(jobs.window) {}

  void Work(int thread) {
    std::unique_lock lock(mutex_);
    while (!abandoned_) {
      if (!committing_ && ready_[committed_ % jobs_.window] != 0) {
        CommitNext(lock);
      } else if (claimed_ == jobs_.count) {
        return;  // Threads that are still preparing will commit the rest.
      } else if (claimed_ - committed_ == jobs_.window) {
        window_moved_.wait(lock);
      } else {
        const size_t job = claimed_++;
        lock.unlock();
        jobs_.prepare(thread, job);
        lock.lock();
        ready_[job % jobs_.window] = 1;
      }
    }
  }

 private:
  void CommitNext(std::unique_lock<std::mutex>& lock) {
    const size_t job = committed_;
    committing_ = true;
    lock.unlock();
    const bool carry_on = jobs_.commit(job);
    lock.lock();
    committing_ = false;
    ready_[job % jobs_.window] = 0;
    ++committed_;
    abandoned_ = !carry_on;
    window_moved_.notify_all();
  }

  const OrderedJobs& jobs_;
  std::mutex mutex_;
  std::condition_variable window_moved_;
  std::vector<uint8_t> ready_;
  size_t claimed_ = 0;
  size_t committed_ = 0;
  bool committing_ = false;
  bool abandoned_ = false;
};

}  // namespace

void RunInOrder(const OrderedJobs& jobs) {
  Pool pool(jobs);
  std::vector<std::jthread> helpers;
  try {
    for (int thread = 1; thread < jobs.threads; ++thread) {
      helpers.emplace_back([&pool, thread] { pool.Work(thread); });
    }
  } catch (const std::system_error&) {
    // Fewer threads give the same result.
    helpers.shrink_to_fit();
  }
  pool.Work(0);
}

}  // namespace cq
