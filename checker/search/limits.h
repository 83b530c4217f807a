// What a search may use, and how it is watched and stopped.

#ifndef CQCHECK_CHECKER_SEARCH_LIMITS_H_
#define CQCHECK_CHECKER_SEARCH_LIMITS_H_

#include <atomic>
#include <cstdint>
#include <functional>

#include "absl/time/time.h"

namespace cq {

struct Progress {
  const char* phase = "";  // "searching" or "liveness".
  uint64_t states = 0;
  uint64_t queued = 0;  // Found, and not yet expanded.
  uint64_t transitions = 0;
  int depth = 0;
  uint64_t memory_bytes = 0;
};

struct Limits {
  int threads = 1;
  // The threads that it may use for now, if it shares the cores with others.
  const std::atomic<int>* thread_share = nullptr;
  // For the engine's own storage; the caller allows for the rest of the
  // process.
  uint64_t max_memory_bytes = uint64_t{4} << 30;
  absl::Time deadline = absl::InfiniteFuture();
  // A signal handler may set this.
  const std::atomic<bool>* interrupted = nullptr;
  // Called about ten times a second, from one thread at a time.
  std::function<void(const Progress&)> on_progress;
};

// None of these may change a result; tests vary them to show that.
struct Tuning {
  uint32_t batch_states = 512;
  // For each thread or rank, in a slice.
  uint32_t slice_batches = 16;
  // The bits of each state's hash that are used.
  uint64_t hash_mask = ~uint64_t{0};
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCH_LIMITS_H_
