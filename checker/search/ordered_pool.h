// Runs numbered jobs on several threads, and commits their results one at a
// time in order. Whichever thread finds the next result ready commits it, so
// nobody waits for a turn.

#ifndef CQCHECK_CHECKER_SEARCH_ORDERED_POOL_H_
#define CQCHECK_CHECKER_SEARCH_ORDERED_POOL_H_

#include <cstddef>

#include "absl/functional/function_ref.h"

namespace cq {

struct OrderedJobs {
  size_t count;
  int threads;
  // At most this many jobs are between `prepare` and the end of `commit`, so
  // job % window names a buffer that is free.
  size_t window;
  // Each thread gets its jobs in increasing order.
  absl::FunctionRef<void(int thread, size_t job)> prepare;
  // Returning false abandons the jobs that are left.
  absl::FunctionRef<bool(size_t job)> commit;
};

void RunInOrder(const OrderedJobs& jobs);

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_ORDERED_POOL_H_
