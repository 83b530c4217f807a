// The bridge to libFuzzer, which takes over the process that calls it. It gets
// the model's edge counters, abstract states as extra counters, and a mutator
// that works on steps. It reads and writes no file.

#ifndef CQCHECK_FUZZ_RUNS_LIBFUZZER_H_
#define CQCHECK_FUZZ_RUNS_LIBFUZZER_H_

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "checker/stepping/moves.h"

namespace cq {

// False in a build whose compiler does not come with it.
bool HasLibFuzzer();

struct LibFuzzerJob {
  std::span<uint8_t> edges;
  int actions = 0;
  int max_steps = 0;
  uint64_t seed = 0;
  // Encoded moves, to be tried before any mutation.
  std::vector<std::string> corpus;
  // Returns the run's features. It stops the job by ending the process.
  std::function<std::span<const uint32_t>(std::string_view moves)> run;
};

[[noreturn]] void RunLibFuzzer(LibFuzzerJob job);

}  // namespace cq

#endif  // CQCHECK_FUZZ_RUNS_LIBFUZZER_H_
