#include "reports/review/review_causes.h"

#include <algorithm>
#include <climits>
#include <set>
#include <tuple>

#include "absl/strings/str_cat.h"

namespace cq {
namespace {

constexpr size_t kMostQuotedHunks = 3;

std::vector<const Hunk*> HunksOf(const Review& review,
                                 std::optional<int> patch) {
  std::vector<const Hunk*> hunks;
  for (int i = 0; i < std::ssize(review.patches); ++i) {
    for (const Hunk& hunk : review.patches[i].hunks) {
      if (!patch || *patch == i) {
        hunks.push_back(&hunk);
      }
    }
  }
  return hunks;
}

bool Changes(const Hunk& hunk, const SourceLocation& place) {
  return hunk.file == place.file &&
         std::ranges::any_of(hunk.lines, [&](const DiffLine& line) {
           return line.sign != ' ' && line.line == place.line;
         });
}

// The changed lines that may have caused it, the likeliest first. A hunk may
// appear several times.
std::vector<SuspectHunk> Suspects(const Review& review,
                                  const ReviewedCause& cause) {
  const std::vector<const Hunk*> hunks =
      HunksOf(review, PatchOf(review, cause));
  std::vector<SuspectHunk> suspects;
  for (const SourceLocation& place : cause.lines) {
    for (const Hunk* hunk : hunks) {
      if (Changes(*hunk, place)) {
        suspects.push_back({hunk, place.line});
      }
    }
  }
  if (!suspects.empty()) {
    return suspects;
  }
  for (const Hunk* hunk : hunks) {
    const auto changed = std::ranges::find_if(
        hunk->lines, [](const DiffLine& line) { return line.sign != ' '; });
    // What no harness compiles cannot have caused anything.
    if (changed != hunk->lines.end() &&
        std::ranges::count(review.uncompiled, hunk->file) == 0 &&
        std::ranges::count(review.documents, hunk->file) == 0) {
      suspects.push_back({hunk, changed->line});
    }
  }
  return suspects;
}

// Whether one trace begins with all of the other.
bool ShareARun(const ReviewedCause& one, const ReviewedCause& other) {
  const Trace& first = one.finding().trace;
  const Trace& second = other.finding().trace;
  const auto ends = std::ranges::mismatch(first.steps, second.steps);
  return one.harness == other.harness && first.settings == second.settings &&
         (ends.in1 == first.steps.end() || ends.in2 == second.steps.end());
}

bool Belongs(const ReviewedCause& cause,
             const std::vector<SuspectHunk>& suspects,
             const CauseGroup& group) {
  return suspects.empty() || ShareARun(cause, *group.causes[0]) ||
         std::ranges::count(group.quotes, suspects[0].hunk,
                            &SuspectHunk::hunk) > 0;
}

}  // namespace

Severity SeverityOf(const ReviewedCause& cause) {
  if (cause.finding().known) {
    return Severity::kKnown;
  }
  return OverallVerdict(cause.replay) == Verdict::kViolated
             ? Severity::kFails
             : Severity::kAdvisory;
}

std::optional<int> PatchOf(const Review& review, const ReviewedCause& cause) {
  return review.patches.size() == 1 ? 0 : cause.patch;
}

std::string PatchName(const Review& review, int patch) {
  const std::string& subject = review.patches[patch].subject;
  const std::string quoted = subject.empty() ? "" : " \"" + subject + "\"";
  if (review.patches.size() > 1) {
    return absl::StrCat("patch ", patch + 1, quoted);
  }
  return subject.empty() ? "" : "the patch" + quoted;
}

std::vector<SourceLocation> SuspectLines(const Review& review,
                                         const ReviewedCause& cause) {
  std::vector<SourceLocation> lines;
  for (const SuspectHunk& suspect : Suspects(review, cause)) {
    const SourceLocation line = {suspect.hunk->file, suspect.line};
    if (std::ranges::count(lines, line) == 0) {
      lines.push_back(line);
    }
  }
  return lines;
}

std::vector<CauseGroup> GroupIntroduced(const Review& review) {
  std::vector<const ReviewedCause*> causes;
  causes.reserve(review.introduced.size());
  for (const ReviewedCause& cause : review.introduced) {
    causes.push_back(&cause);
  }
  std::ranges::sort(causes, {}, [&](const ReviewedCause* cause) {
    return std::tuple(PatchOf(review, *cause).value_or(INT_MAX),
                      SeverityOf(*cause), Complexity(cause->finding().trace),
                      cause);
  });

  std::vector<CauseGroup> groups;
  std::set<const Hunk*> quoted;
  for (const ReviewedCause* cause : causes) {
    const std::optional<int> patch = PatchOf(review, *cause);
    const std::vector<SuspectHunk> suspects = Suspects(review, *cause);
    const auto same = std::ranges::find_if(groups, [&](const auto& group) {
      return group.patch == patch && Belongs(*cause, suspects, group);
    });
    if (same != groups.end()) {
      same->causes.push_back(cause);
      continue;
    }
    CauseGroup group{.patch = patch, .causes = {cause}};
    std::set<const Hunk*> seen = quoted;
    for (const SuspectHunk& suspect : suspects) {
      if (!seen.insert(suspect.hunk).second) {
        continue;
      }
      if (group.quotes.size() < kMostQuotedHunks) {
        group.quotes.push_back(suspect);
        quoted.insert(suspect.hunk);
      } else {
        ++group.unquoted_hunks;
      }
    }
    groups.push_back(std::move(group));
  }
  return groups;
}

}  // namespace cq
