#include "checker/search/thread_pool.h"

#include <algorithm>
#include <chrono>
#include <iterator>
#include <system_error>

#include "absl/time/clock.h"

namespace cq {
namespace {

// Spins first, since a slice's phases come faster than a thread can wake.
void AwaitChange(const std::atomic<uint32_t>& count, uint32_t old) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point end = Clock::now() + std::chrono::microseconds(200);
  while (count == old && Clock::now() < end) {
  }
  count.wait(old);
}

}  // namespace

ThreadPool::~ThreadPool() {
  stopping_ = true;
  ++begun_;
  begun_.notify_all();
  helpers_.clear();
}

void ThreadPool::UseThreads(int threads) {
  try {
    for (int next = std::ssize(helpers_) + 1; next < threads; ++next) {
      helpers_.emplace_back([this, next] { Help(next); });
    }
  } catch (const std::system_error&) {
    threads = std::ssize(helpers_) + 1;
  }
  const std::lock_guard lock(mutex_);
  threads_ = std::max(threads, 1);
}

void ThreadPool::ForEach(size_t count, Job job) {
  if (threads_ == 1 || count <= 1) {
    for (size_t index = 0; index < count; ++index) {
      job(0, index);
    }
    return;
  }
  const absl::Time start = absl::Now();
  const uint32_t ended = ended_;
  {
    const std::lock_guard lock(mutex_);
    job_ = &job;
    count_ = unfinished_ = count;
    next_ = 0;
  }
  ++begun_;
  begun_.notify_all();
  Work(0);
  AwaitChange(ended_, ended);
  parallel_time_ += absl::Now() - start;
}

void ThreadPool::Help(int thread) {
  for (uint32_t seen = begun_; !stopping_; seen = begun_) {
    Work(thread);
    AwaitChange(begun_, seen);
  }
}

void ThreadPool::Work(int thread) {
  std::unique_lock lock(mutex_);
  while (thread < threads_ && next_ < count_) {
    const size_t index = next_++;
    const Job job = *job_;
    lock.unlock();
    job(thread, index);
    lock.lock();
    if (--unfinished_ == 0) {
      ++ended_;
      ended_.notify_one();
    }
  }
}

}  // namespace cq
