// Usage: random_access BYTES
//
// Prints the nanoseconds that this machine takes to update one random cache
// line among so many bytes, with every address prefetched long before. No table
// of that size can be probed faster.

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <iostream>
#include <limits>

#include "absl/strings/numbers.h"
#include "checker/search/memory.h"

namespace {

constexpr uint64_t kAccesses = 20'000'000;
constexpr uint64_t kAhead = 96;
constexpr int kRuns = 3;

struct alignas(64) Line {
  uint64_t visits;
};

Line& LineFor(const cq::BudgetedVector<Line>& lines, uint64_t access) {
  uint64_t hash = access * 0x9e3779b97f4a7c15;
  hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93;
  return lines[(hash >> 32) * lines.size() >> 32];
}

double NanosecondsForEach(const cq::BudgetedVector<Line>& lines) {
  const auto start = std::chrono::steady_clock::now();
  for (uint64_t access = 0; access < kAccesses; ++access) {
    __builtin_prefetch(&LineFor(lines, access + kAhead), /*rw=*/0,
                       /*locality=*/2);
    ++LineFor(lines, access).visits;
  }
  const std::chrono::duration<double, std::nano> taken =
      std::chrono::steady_clock::now() - start;
  return taken.count() / kAccesses;
}

}  // namespace

int main(int argc, char** argv) {
  uint64_t bytes = 0;
  if (argc != 2 || !absl::SimpleAtoi(argv[1], &bytes) || bytes < sizeof(Line)) {
    std::cerr << "Usage: random_access BYTES, with at least 64\n";
    return 2;
  }
  cq::MemoryBudget budget(std::numeric_limits<uint64_t>::max());
  cq::BudgetedVector<Line> lines(budget);
  if (!lines.AssignZeroes(bytes / sizeof(Line))) {
    std::cerr << "random_access: there is not that much memory\n";
    return 2;
  }
  // The first run also pays for getting the pages.
  double least = std::numeric_limits<double>::infinity();
  for (int run = 0; run < kRuns; ++run) {
    least = std::min(least, NanosecondsForEach(lines));
  }
  std::cout << least << '\n';
}
