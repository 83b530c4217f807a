// Prints the log of a legal run, for bench/recordings.
//
// Usage: make_log EVENTS distinct|same steady|faults DEPTH

#include <cstdio>
#include <cstdlib>
#include <string>

#include "recordings/testing/legal_run.h"

int main(int argc, char** argv) {
  if (argc != 5) {
    std::fputs("usage: make_log EVENTS distinct|same steady|faults DEPTH\n",
               stderr);
    return 2;
  }
  const bool faults = std::string(argv[3]) == "faults";
  cq::recordings::LegalRun run(
      1, {.wr_ids = std::string(argv[2]) == "same" ? 1 : UINT64_MAX,
          .depth = std::strtoull(argv[4], nullptr, 10),
          .fault_odds = faults ? 20'000 : 0,
          .reset_odds = faults ? 10'000 : 0,
          .quiesce_odds = faults ? 5'000 : 0});
  int64_t left = std::atoll(argv[1]);
  const auto print = [&] {
    for (const cq::recordings::RunLine& line : run.lines) {
      std::puts(line.text.c_str());
      --left;
    }
    run.lines.clear();
  };
  while (left > 0) {
    run.Step();
    print();
  }
  run.Finish();
  print();
}
