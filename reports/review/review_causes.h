// Ties a review's causes to the hunks that bring them in, and sorts them into
// groups, so that a reply shows a hunk and its trace only once.

#ifndef CQCHECK_REPORTS_REVIEW_REVIEW_CAUSES_H_
#define CQCHECK_REPORTS_REVIEW_REVIEW_CAUSES_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/review.h"

namespace cq {

// From most to least. Only the first fails a review.
enum class Severity : uint8_t { kFails, kAdvisory, kKnown };

Severity SeverityOf(const ReviewedCause& cause);

// The index of the patch that brings `cause` in, if that can be told.
std::optional<int> PatchOf(const Review& review, const ReviewedCause& cause);

// `patch 2 "[PATCH 2/3] Fix it"`, or nothing for a lone plain diff.
std::string PatchName(const Review& review, int patch);

// The changed lines to point at, the likeliest first: those of its patch that
// its trace runs or, if there are none, the first of each hunk of its patch.
std::vector<SourceLocation> SuspectLines(const Review& review,
                                         const ReviewedCause& cause);

struct SuspectHunk {
  const Hunk* hunk = nullptr;
  int line = 0;  // The one that matters most, numbered as in a DiffLine.
};

struct CauseGroup {
  std::optional<int> patch;
  std::vector<SuspectHunk> quotes;  // No other group has these hunks.
  int unquoted_hunks = 0;           // How many more are suspect.
  // The first is to be shown in full: the shortest of the most severe.
  std::vector<const ReviewedCause*> causes;
};

// The introduced causes, in the order of their patches.
std::vector<CauseGroup> GroupIntroduced(const Review& review);

}  // namespace cq

#endif  // CQCHECK_REPORTS_REVIEW_REVIEW_CAUSES_H_
