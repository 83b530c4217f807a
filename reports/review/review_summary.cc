#include "reports/review/review_summary.h"

#include <algorithm>
#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "reports/review/review_causes.h"
#include "reports/text/code_text.h"

namespace cq {
namespace {

// "a, b and c".
std::string InProse(const std::set<std::string>& names) {
  if (names.size() < 2) {
    return absl::StrJoin(names, "");
  }
  return absl::StrCat(absl::StrJoin(names.begin(), --names.end(), ", "),
                      " and ", *names.rbegin());
}

std::string SeriesNoun(const Review& review) {
  return review.patches.size() > 1 ? "this series" : "this patch";
}

std::string FailureSentence(const Review& review) {
  std::set<std::string> harnesses;
  std::set<std::string> properties;
  int count = 0;
  for (const ReviewedCause& cause : review.introduced) {
    if (SeverityOf(cause) == Severity::kFails) {
      harnesses.insert(cause.harness);
      properties.insert(cause.finding().cause.property);
      ++count;
    }
  }
  return absl::StrCat(SeriesNoun(review), " breaks ", InProse(properties),
                      " in ", InProse(harnesses), ", with ",
                      Counted(count, "new cause"),
                      review.finished ? "." : " so far.");
}

std::string PassSentences(const Review& review) {
  const std::vector<std::string> names = NamesOf(review.harnesses);
  std::string text = absl::StrCat(
      SeriesNoun(review),
      review.fixed.empty() ? ""
                           : " fixes " + Counted(review.fixed.size(), "cause") +
                                 " of failure, and",
      " breaks nothing new in ", InProse({names.begin(), names.end()}),
      " within the bounds searched");
  if (!review.introduced.empty()) {
    absl::StrAppend(
        &text, ", but for ",
        Counted(review.introduced.size(), "cause that is", "causes that are"),
        " known or advisory");
  }
  if (review.lines.empty()) {
    return text + ". It has no changed line of code to run.";
  }
  const size_t sampled = LinesWith(review, LineCoverage::kSampled).size();
  return absl::StrCat(
      text, ". Every changed line of code ran",
      sampled == 0 ? "."
                   : absl::StrCat(", but ", sampled, " only under sampling."));
}

// The gaps that belong to no single harness.
std::vector<std::string> SeriesGaps(const Review& review) {
  if (!review.finished) {
    return {"the review has not finished"};
  }
  if (review.harnesses.empty()) {
    return {"no harness compiles a file that " + SeriesNoun(review) +
            " changes"};
  }
  std::vector<std::string> gaps;
  if (const size_t count = UnreachedLines(review).size(); count > 0) {
    gaps.push_back(absl::StrCat(count, " of ",
                                Counted(review.lines.size(), "changed line"),
                                " of code never ran"));
  }
  if (!review.uncompiled.empty()) {
    gaps.push_back("no harness compiles " +
                   Counted(review.uncompiled.size(), "changed file"));
  }
  return gaps;
}

std::string DoubtSentences(const Review& review) {
  std::vector<std::string> gaps = SeriesGaps(review);
  std::set<std::string> incomplete;
  for (const HarnessReview& harness : review.harnesses) {
    if (!harness.incomplete.empty()) {
      incomplete.insert(harness.name);
    }
  }
  if (!incomplete.empty()) {
    gaps.push_back("the check of " + InProse(incomplete) + " is incomplete");
  }
  return absl::StrCat("inconclusive, because ", absl::StrJoin(gaps, ", and "),
                      review.harnesses.empty()
                          ? "."
                          : ". No new failure was found in what did run.");
}

}  // namespace

Cell Conclusion(const Review& review) {
  const auto fixes = [&](const char* opening) {
    return review.fixed.empty()
               ? ""
               : absl::StrCat(opening,
                              Counted(review.fixed.size(), "old cause"), ".");
  };
  switch (OverallVerdict(review)) {
    case Verdict::kViolated:
      return {FailureSentence(review) + fixes(" It fixes "), Tone::kBad};
    case Verdict::kHolds:
      return {PassSentences(review), Tone::kGood};
    default:
      return {DoubtSentences(review) + fixes(" The change fixes "),
              Tone::kDoubtful};
  }
}

std::vector<std::string> GapsOf(const Review& review) {
  std::vector<std::string> gaps = SeriesGaps(review);
  for (const HarnessReview& harness : review.harnesses) {
    for (const std::string& reason : harness.incomplete) {
      gaps.push_back(harness.name + ": " + reason);
    }
  }
  return gaps;
}

std::vector<SourceLocation> LinesWith(const Review& review,
                                      LineCoverage coverage) {
  std::vector<SourceLocation> lines;
  for (const auto& [line, its] : review.lines) {
    if (its == coverage) {
      lines.push_back(line);
    }
  }
  return lines;
}

std::vector<Fact> CoverageOf(const Review& review) {
  const std::vector<SourceLocation> sampled =
      LinesWith(review, LineCoverage::kSampled);
  const std::vector<SourceLocation> unreached = UnreachedLines(review);
  std::vector<Fact> facts;
  if (!review.lines.empty()) {
    Fact& counts = facts.emplace_back("Changed lines of code");
    counts.items = {
        absl::StrCat(LinesWith(review, LineCoverage::kSearched).size(), " of ",
                     review.lines.size(), " ran in an exhaustive search")};
    if (!sampled.empty()) {
      counts.items.push_back(
          absl::StrCat(sampled.size(), " only under sampling"));
    }
    if (!unreached.empty()) {
      counts.items.push_back(absl::StrCat(
          unreached.size(), review.finished ? " never ran" : " not yet"));
    }
  }
  AddLines("Only sampled in ", sampled, facts);
  AddLines(review.finished ? "Never ran in " : "Had not run yet in ", unreached,
           facts);
  facts.push_back({"No harness compiles", review.uncompiled});
  facts.push_back({"Documentation, not checked", review.documents});
  return facts;
}

std::string EffortText(const Result& result) {
  return absl::StrCat(Counted(result.searches.size(), "search", "searches"),
                      ", ", Counted(TotalStats(result).states, "state"));
}

}  // namespace cq
