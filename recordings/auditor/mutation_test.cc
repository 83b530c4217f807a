// Seeded property tests: a legal run never raises an alarm, and one edit to it
// is caught by the right property.

#include <malloc.h>

#include <functional>
#include <random>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "gtest/gtest.h"
#include "recordings/testing/audit_text.h"
#include "recordings/testing/legal_run.h"

namespace cq::recordings {
namespace {

using Lines = std::vector<RunLine>;

Lines RunOf(uint32_t seed, RunOptions options, int steps = 50) {
  options.one_cq = seed % 2 == 0;
  LegalRun run(seed, options);
  for (int step = 0; step < steps; ++step) {
    run.Step();
  }
  run.Finish();
  return run.lines;
}

std::string TextOf(const Lines& run) {
  std::string text;
  for (const RunLine& line : run) {
    text += line.text + "\n";
  }
  return text;
}

// The place of the next completion of the same queue, or 0.
size_t NextOfQueue(const Lines& run, size_t place) {
  for (size_t next = place + 1; next < run.size(); ++next) {
    if (run[next].queue == run[place].queue) {
      return next;
    }
  }
  return 0;
}

void SetStatus(RunLine& line, const std::string& status) {
  line.text = absl::StrReplaceAll(line.text, {{line.status, status}});
}

// `mutate` edits a completion, or returns false if it does not suit. The audit
// must then find `must`, and nothing else but some of `may`.
void ExpectCaught(const std::function<bool(Lines&, size_t)>& mutate,
                  const std::string& must, const Names& may = {},
                  const RunOptions& options = {}) {
  int mutants = 0;
  for (uint32_t seed = 0; seed < 150; ++seed) {
    Lines run = RunOf(seed, options);
    std::mt19937 random(seed);
    bool mutated = false;
    for (int tries = 0; tries < 500 && !mutated; ++tries) {
      const size_t place = random() % run.size();
      mutated = run[place].queue >= 0 && mutate(run, place);
    }
    if (mutated) {
      ++mutants;
      Names found = Outcome(AuditText(TextOf(run)));
      std::erase_if(found, [&](auto& name) { return may.contains(name); });
      ASSERT_EQ(found, Names{must}) << "seed " << seed << "\n" << TextOf(run);
    }
  }
  EXPECT_GE(mutants, 10);
}

// An unsignaled send may have succeeded, so its completion is not missed.
bool Drop(Lines& run, size_t place) {
  if (!run[place].signaled) {
    return false;
  }
  run.erase(run.begin() + place);
  return true;
}

bool Repeat(Lines& run, size_t place) {
  run.insert(run.begin() + place, RunLine(run[place]));
  return true;
}

TEST(LegalRuns, RaiseNoAlarmHoweverOftenAWrIdRepeats) {
  for (const uint64_t wr_ids : {UINT64_MAX, uint64_t{3}, uint64_t{1}}) {
    for (uint32_t seed = 0; seed < 200; ++seed) {
      const std::string text = TextOf(RunOf(
          seed, {.wr_ids = wr_ids, .reset_odds = 25, .destroys = seed % 3 == 0},
          120));
      const Audit audit = AuditText(text);
      ASSERT_EQ(Outcome(audit), Names{})
          << "seed " << seed << ": " << audit.result.incomplete << "\n"
          << text;
    }
  }
}

TEST(LegalRuns, RaiseNoAlarmWhereQpNumbersAreReused) {
  for (const uint64_t wr_ids : {UINT64_MAX, uint64_t{3}, uint64_t{1}}) {
    for (uint32_t seed = 0; seed < 100; ++seed) {
      const std::string text = TextOf(RunOf(seed,
                                            {.wr_ids = wr_ids,
                                             .reset_odds = 6,
                                             .destroys = true,
                                             .reuses_numbers = true},
                                            120));
      ASSERT_EQ(Outcome(AuditText(text)), Names{}) << "seed " << seed << "\n"
                                                   << text;
    }
  }
}

TEST(Mutants, ADroppedCompletionNeverCompletes) {
  ExpectCaught(Drop, "eventually-completes",
               {"in-order", "failure-is-reported"});
}

TEST(Mutants, ADroppedCompletionIsSkippedByTheNext) {
  ExpectCaught(
      [](Lines& run, size_t place) {
        return NextOfQueue(run, place) != 0 && Drop(run, place);
      },
      "in-order", {"eventually-completes", "failure-is-reported"});
}

TEST(Mutants, ARepeatedCompletionIsOneTooMany) {
  ExpectCaught(Repeat, "at-most-once");
  ExpectCaught(Repeat, "at-most-once", {},
               {.reset_odds = 6, .destroys = true, .reuses_numbers = true});
}

TEST(Mutants, AreCaughtWhenEveryWrIdIsTheSame) {
  const RunOptions same = {.wr_ids = 1, .signal_one_in = 1, .fault_odds = 0};
  ExpectCaught(Drop, "eventually-completes", {}, same);
  ExpectCaught(Repeat, "at-most-once", {"eventually-completes"}, same);
}

TEST(Mutants, SwappedCompletionsAreOutOfOrder) {
  ExpectCaught(
      [](Lines& run, size_t place) {
        const size_t next = NextOfQueue(run, place);
        if (next == 0) {
          return false;
        }
        // Delay the first, since the second's request may not be posted yet.
        std::rotate(run.begin() + place, run.begin() + place + 1,
                    run.begin() + next + 1);
        return true;
      },
      "in-order", {"eventually-completes", "failure-is-reported"});
}

TEST(Mutants, AnErrorBeforeASuccessIsNotFinal) {
  ExpectCaught(
      [](Lines& run, size_t place) {
        const size_t next = NextOfQueue(run, place);
        if (next == 0 || run[next].status != "SUCCESS") {
          return false;
        }
        SetStatus(run[place], "LOC_PROT_ERR");
        return true;
      },
      "error-is-final", {"eventually-completes", "in-order"});
}

TEST(Mutants, AFlushThatBecomesASuccessFollowsAnError) {
  ExpectCaught(
      [](Lines& run, size_t place) {
        const size_t next = NextOfQueue(run, place);
        if (next == 0 || run[place].status == "SUCCESS" ||
            !run[next].signaled || run[next].queue % 2 != 0) {
          return false;
        }
        SetStatus(run[next], "SUCCESS");
        return true;
      },
      "error-is-final", {"eventually-completes"});
}

TEST(Mutants, AnUnsignaledSendMustNotSucceedAloud) {
  ExpectCaught(
      [](Lines& run, size_t place) {
        if (run[place].signaled) {
          return false;
        }
        SetStatus(run[place], "SUCCESS");
        return true;
      },
      "unsignaled-is-silent",
      {"error-is-final", "eventually-completes", "failure-is-reported"});
}

TEST(Mutants, ErrorsThatBecomeFlushesAreNotReported) {
  ExpectCaught(
      [](Lines& run, size_t place) {
        if (run[place].status != "RETRY_EXC_ERR" ||
            TextOf({run.begin(), run.begin() + place}).find("\"ERR\"") !=
                std::string::npos) {
          return false;
        }
        for (RunLine& line : run) {
          if (line.status == "RETRY_EXC_ERR") {
            SetStatus(line, "WR_FLUSH_ERR");
          }
        }
        return true;
      },
      "failure-is-reported");
}

#ifndef CQCHECK_SANITIZED  // mallinfo2() does not see a sanitizer's heap.

// The most heap that is in use while a run is made and audited.
size_t PeakHeapBytes(const RunOptions& options, int steps, bool loses) {
  LegalRun run(1, options);
  size_t peak = 0;
  const Audit audit = AuditBytes("log", [&](char* buffer, size_t size) {
    for (int step = 0; step < 20 && steps-- > 0; ++step) {
      run.Step();
    }
    if (loses && steps % 10'000 == 0) {
      std::erase_if(run.lines, [](auto& line) { return line.queue >= 0; });
    }
    const struct mallinfo2 heap = mallinfo2();
    peak = std::max(peak, heap.uordblks + heap.hblkhd);
    return TextOf(std::exchange(run.lines, {})).copy(buffer, size);
  });
  EXPECT_EQ(audit.error, "");
  EXPECT_LE(steps, 0);
  return peak;
}

TEST(LongRuns, TakeNoMoreMemoryThanShortOnes) {
  for (const uint64_t wr_ids : {UINT64_MAX, uint64_t{1}}) {
    for (const bool loses : {false, true}) {
      const RunOptions options = {
          .wr_ids = wr_ids, .fault_odds = 0, .quiesce_odds = 0};
      EXPECT_LT(PeakHeapBytes(options, 60'000, loses),
                PeakHeapBytes(options, 12'000, loses) + (100 << 10));
    }
  }
}

#endif

}  // namespace
}  // namespace cq::recordings
