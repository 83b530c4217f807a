// Runs numbered jobs on several threads, the caller's among them. Jobs begin in
// the order of their numbers.

#ifndef CQCHECK_CHECKER_SEARCH_THREAD_POOL_H_
#define CQCHECK_CHECKER_SEARCH_THREAD_POOL_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <thread>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/time/time.h"

namespace cq {

class ThreadPool {
 public:
  // The caller is thread 0.
  using Job = absl::FunctionRef<void(int thread, size_t index)>;

  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  // Uses fewer threads if no more can be started.
  void UseThreads(int threads);
  int threads() const { return threads_; }

  void ForEach(size_t count, Job job);

  // The wall time of the calls that had work for several threads.
  absl::Duration parallel_time() const { return parallel_time_; }

 private:
  void Help(int thread);
  void Work(int thread);

  std::vector<std::jthread> helpers_;
  absl::Duration parallel_time_;
  // These count the calls of ForEach() that have begun, and that have ended.
  std::atomic<uint32_t> begun_ = 0;
  std::atomic<uint32_t> ended_ = 0;
  std::atomic<bool> stopping_ = false;

  std::mutex mutex_;  // For all that follows.
  int threads_ = 1;
  const Job* job_ = nullptr;
  size_t count_ = 0;
  size_t next_ = 0;
  size_t unfinished_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_THREAD_POOL_H_
