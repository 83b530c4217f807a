// The threads of one process's search, each with an expander. They share out a
// slice in batches. For kernel code, a helper's expander is a forked process.

#ifndef CQCHECK_CHECKER_SEARCH_WORKERS_H_
#define CQCHECK_CHECKER_SEARCH_WORKERS_H_

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "checker/search/batch.h"
#include "checker/search/limits.h"
#include "checker/search/recent_keys.h"
#include "checker/search/state_store.h"
#include "checker/search/thread_pool.h"
#include "core/system.h"

namespace cq {

using ExpanderFactory = std::function<absl::StatusOr<std::unique_ptr<Expander>>(
    const ExpanderOptions&)>;

class Workers {
 public:
  struct Options {
    ExpanderOptions expander;
    Tuning tuning;
    int ranks = 1;
    // Whether the number of every successor is wanted, seen before or not.
    bool records_edges = false;
  };

  // `limits` must outlive it.
  static absl::StatusOr<std::unique_ptr<Workers>> Start(
      ExpanderFactory new_expander, const Limits& limits, Options options);

  const ExpanderOptions& expander_options() const { return options_.expander; }
  Expander& first() { return *expanders_[0]; }
  Expander& expander(int thread) { return *expanders_[thread]; }
  ThreadPool& pool() { return pool_; }

  // How many states the next slice may have, on all ranks together.
  size_t SliceStates() const;
  // Starts as many threads as `states` states can keep busy.
  void Recruit(size_t states);

  // The result ends with the first batch that has an error, or has met a limit.
  // Deferred states still lack their successors.
  std::span<Batch> Expand(const StateStore& store, StateId first, StateId end);
  // Inserts the successors of a deferred state into its batch.
  static void FillIn(const StateStore& store, uint32_t parent,
                     const Expansion& expansion, Batch& batch);

  // The memory of the tables that all searches of the system share, and all
  // other memory of the workers.
  uint64_t table_bytes() const;
  uint64_t bytes() const;
  Coverage coverage() const;

 private:
  Workers(ExpanderFactory new_expander, const Limits& limits,
          const Options& options)
      : new_expander_(std::move(new_expander)),
        limits_(limits),
        options_(options) {}

  int AllowedThreads() const;
  size_t LeastBatchStates() const;
  size_t PlanBatches(StateId first, StateId end);
  void ExpandBatch(int thread, const StateStore& store, Batch& batch);

  const ExpanderFactory new_expander_;
  const Limits& limits_;
  const Options options_;
  std::vector<std::unique_ptr<Expander>> expanders_;
  bool can_recruit_ = true;
  std::vector<RecentKeys> recent_;  // For each thread, or for none.
  std::vector<Batch> batches_;
  size_t most_bytes_per_state_ = 1;  // In a batch.
  ThreadPool pool_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_WORKERS_H_
