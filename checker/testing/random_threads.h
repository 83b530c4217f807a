// For tests: a model of alike threads that run a random program. It has all
// that Reduce() can do: a dead register, a ring laid out by hand, sequence
// numbers that wrap, and thread numbers in arrays, queues, a lock and a choice.

#ifndef CQCHECK_CHECKER_TESTING_RANDOM_THREADS_H_
#define CQCHECK_CHECKER_TESTING_RANDOM_THREADS_H_

#include <memory>

#include "core/system.h"

namespace cq::testing {

// The parameter `seed` picks the program. `mistake` makes Reduce() wrong: its
// values are none, live-register, forgotten-ticket, forgotten-index and
// forgotten-id. The properties are `safe` and `live`.
std::unique_ptr<Model> NewRandomThreads();

}  // namespace cq::testing

#endif  // CQCHECK_CHECKER_TESTING_RANDOM_THREADS_H_
