// Runs jobs in forked processes, since kernel code has fixed addresses and one
// process can run only one search of it.
//
// The smallest jobs end first. A job's size is seldom known, so one that has
// taken long is paused while others have had less time. When there are fewer
// jobs than cores, each is given several.

#ifndef CQCHECK_CHECKER_SEARCHES_WORKER_POOL_H_
#define CQCHECK_CHECKER_SEARCHES_WORKER_POOL_H_

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "checker/search/limits.h"
#include "support/child.h"

namespace cq {

class WorkerPool {
 public:
  struct Job {
    // This runs in the worker.
    std::function<absl::StatusOr<std::string>()> work;
    // This runs in the caller, and may add jobs. A worker that dies gives
    // Internal.
    std::function<void(absl::StatusOr<std::string>)> on_done;
    // This runs in the caller, for each SendNews().
    std::function<void(std::string_view)> on_news;
    // This runs in the caller, for each Ask(), and returns the answer.
    std::function<std::string(std::string_view)> on_question;
    double expected_seconds = 0;
    // An urgent job goes before all others, and is not paused.
    bool urgent = false;
  };

  // The limit on memory is for all workers together. Jobs keep to the deadline
  // by themselves.
  explicit WorkerPool(const Limits& limits) : limits_(limits) {}

  void Add(Job job);

  // A job calls these in its worker.
  static void SendNews(const std::string& news);
  static std::string Ask(const std::string& question);
  // As in Limits. It is null in any other process.
  static const std::atomic<int>* thread_share();

  // Returns when no job is left, or on an interrupt. `keep_going` is asked
  // several times a second. Jobs that have not ended by then are dropped.
  absl::Status Run(absl::FunctionRef<bool()> keep_going);

 private:
  struct Entry {
    Job job;
    int number = 0;
    std::unique_ptr<Child> worker;
    Shared<std::atomic<int>> thread_share;
    bool paused = false;
    double seconds = 0;  // For which it has run.
    // It was killed to free memory, and waits until no other holds any.
    bool needs_all_memory = false;
    absl::StatusOr<std::string> outcome;
  };

  absl::Status Schedule();
  void ShareCores();
  // Kills workers until the rest fit the limit, and returns their bytes.
  uint64_t FreeMemory();
  void Collect(double seconds);

  const Limits limits_;
  std::list<Entry> entries_;
  int jobs_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCHES_WORKER_POOL_H_
