// The outcome of `review` as plain data: a series of patches, what ran of it,
// and the causes that it introduces, fixes and leaves.

#ifndef CQCHECK_CORE_REVIEW_H_
#define CQCHECK_CORE_REVIEW_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/diff.h"
#include "core/result.h"

namespace cq {

// How far a changed line of code was tried, from least to most.
enum class LineCoverage : uint8_t {
  kUnreached,
  kSampled,   // Only a fuzzer ran it, or a search that did not finish.
  kSearched,  // An exhaustive search ran it.
};

struct ReviewedCause {
  std::string harness;
  // A replay of its trace, with this one finding. It is on the base for a cause
  // that is fixed, and else on the patched code.
  Result replay;
  // The rest is for one that is introduced. The index of the patch that brings
  // it in, if that could be told.
  std::optional<int> patch;
  // The changed lines that its trace runs, the latest first.
  std::vector<SourceLocation> lines;
  // Sentences on why it counts as it does, if that is not plain.
  std::vector<std::string> notes;

  const Finding& finding() const;
  Finding& finding();
};

struct HarnessReview {
  std::string name;
  // All searches of each side, merged. The findings are not narrated.
  Result base;
  Result patched;
  int cached_searches = 0;  // Of both sides.
  // What else was tried to reach changed lines.
  int other_searches = 0;
  uint64_t fuzzed_steps = 0;
  // Why the answer is inconclusive, as phrases. Lines that never ran are not
  // among them.
  std::vector<std::string> incomplete;
};

struct Review {
  // The command's arguments, for building a command that reproduces a cause.
  std::string tree;
  std::vector<std::string> inputs;
  std::vector<std::string> base_patches;
  Settings settings;

  std::string kernel_version;  // "6.12.122".
  std::vector<PatchDiff> patches;
  std::vector<HarnessReview> harnesses;

  std::vector<ReviewedCause> introduced;
  std::vector<ReviewedCause> fixed;
  std::vector<ReviewedCause> unchanged;

  // Each changed line of code in a file that a harness compiles. Numbers are
  // those after the whole series, and a deleted line has its successor's.
  std::map<SourceLocation, LineCoverage> lines;
  // Changed files that no harness compiles. The first kind could change what a
  // kernel does, and the second is documentation.
  std::vector<std::string> uncompiled;
  std::vector<std::string> documents;

  // The patched tree's lines around those that an introduced cause's steps
  // name, by file and number.
  std::map<std::string, std::map<int, std::string>> source;

  bool finished = false;  // If not, this is what is known so far.
  double seconds = 0;
};

std::vector<SourceLocation> UnreachedLines(const Review& review);

// Violated if a cause is introduced, unless it is known or advisory. Else
// inconclusive if some of the series never ran, or a search is incomplete.
Verdict OverallVerdict(const Review& review);

}  // namespace cq

#endif  // CQCHECK_CORE_REVIEW_H_
