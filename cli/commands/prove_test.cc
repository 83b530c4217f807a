// `prove` as its users run it, on the built-in models.

#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "absl/strings/str_split.h"
#include "gtest/gtest.h"
#include "support/run_program.h"

namespace cq {
namespace {

void ExpectProof(const std::string& arguments, int exit_code,
                 const std::vector<std::string>& parts) {
  const ScratchFolder folder;
  std::vector<std::string> words = absl::StrSplit(arguments, ' ');
  words.insert(words.begin(), {CQCHECK_BUILD_DIR "/cqcheck", "prove"});
  const Finished run = RunProgram(words, folder.path());
  const std::string text = run.out + run.err;
  EXPECT_EQ(run.exit_code, exit_code) << text;
  for (const std::string& part : parts) {
    EXPECT_TRUE(absl::StrContains(text, part)) << part << " is not in " << text;
  }
}

TEST(ProveCommand, FindsTheStallAtTheLastPsnAndNotInTheNextRevision) {
  const std::string mana =
      "mana --set resets=0 --without arm-masks-psn "
      "--property eventually-completes --variant ";
  ExpectProof(mana + "v2 --first", 1, {"psn=16777215", "== stuck"});
  ExpectProof(mana + "v3", 0, {"stuck states only", "0 to 16777215"});
}

TEST(ProveCommand, HalfAWindowIsEnoughFor16MiBButNotFor2GiB) {
  const std::string mana =
      "mana --variant v11 --property eventually-completes ";
  ExpectProof(mana +
                  "--property no-success-before-ack --property "
                  "no-flush-before-stop --property fenced-order --json",
              0, {"\"high\": 16777216", "\"stuck_states_only\": true"});
  ExpectProof(mana + "--set max_message=2147483648 --first", 1,
              {"length=2147483393"});
}

TEST(ProveCommand, WorksOnRxe) {
  ExpectProof("rxe --set wrs=1 --property no-success-before-ack", 0,
              {"sq_psn", "0 to 16777215"});
}

TEST(ProveCommand, LeavesAModelWithNoSymbolicValuesToCheck) {
  ExpectProof("twophase", 2, {"`cqcheck check` already covers it"});
}

TEST(ProveCommand, ALimitIsInconclusive) {
  ExpectProof("mana --property fenced-order --set wrs=4 --max-time 1ms", 3,
              {"inconclusive", "time limit"});
}

}  // namespace
}  // namespace cq
