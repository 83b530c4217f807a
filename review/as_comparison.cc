#include "review/as_comparison.h"

#include <algorithm>

namespace cq {
namespace {

using Presence = Comparison::Presence;

// A comparison has one row for each cause. So this adds `phrase` to each cause
// in `list` that has the same name as one of `others`.
void NameApart(const std::vector<ReviewedCause>& others,
               const std::string& phrase, std::vector<ReviewedCause>& list) {
  for (ReviewedCause& one : list) {
    Cause& cause = one.finding().cause;
    if (std::ranges::any_of(others, [&](const ReviewedCause& other) {
          return other.finding().cause == cause;
        })) {
      cause.tag += (cause.tag.empty() ? "" : ", ") + phrase;
    }
  }
}

// Replaces the result's findings with those of `lists`, whose steps are
// narrated.
void ReplaceFindings(
    std::initializer_list<const std::vector<ReviewedCause>*> lists,
    Result& result) {
  for (PropertyResult& property : result.properties) {
    property.findings.clear();
    for (const std::vector<ReviewedCause>* list : lists) {
      for (const ReviewedCause& cause : *list) {
        const Finding& finding = cause.finding();
        if (finding.cause.property == property.info.name) {
          property.findings.push_back(finding);
          property.verdict = Verdict::kViolated;
        }
      }
    }
  }
}

}  // namespace

Comparison AsComparison(Review review) {
  NameApart(review.unchanged, "by other steps", review.fixed);
  NameApart(review.unchanged, "by new steps", review.introduced);
  NameApart(review.fixed, "by new steps", review.introduced);
  const HarnessReview& harness = review.harnesses.front();
  Comparison comparison{
      .columns = {{"base", harness.base}, {"patched", harness.patched}}};
  Comparison::Column& patched = comparison.columns[1];
  ReplaceFindings({&review.fixed, &review.unchanged},
                  comparison.columns[0].result);
  ReplaceFindings({&review.introduced, &review.unchanged}, patched.result);

  for (const PropertyResult& property : patched.result.properties) {
    comparison.properties.push_back(property.info.name);
    const auto add_rows = [&](const std::vector<ReviewedCause>& list,
                              Presence before, Presence after,
                              std::vector<int>* rows) {
      for (const ReviewedCause& cause : list) {
        if (cause.finding().cause.property != property.info.name) {
          continue;
        }
        if (rows != nullptr) {
          rows->push_back(static_cast<int>(comparison.causes.size()));
        }
        comparison.causes.push_back({cause.finding().cause, {before, after}});
      }
    };
    add_rows(review.unchanged, Presence::kPresent, Presence::kPresent, nullptr);
    add_rows(review.fixed, Presence::kPresent, Presence::kAbsent,
             &patched.fixed);
    add_rows(review.introduced, Presence::kAbsent, Presence::kPresent,
             &patched.introduced);
  }

  // The patched column must not pass if some of the series never ran.
  if (patched.result.incomplete.empty()) {
    patched.result.incomplete =
        !harness.incomplete.empty()       ? harness.incomplete.front()
        : !UnreachedLines(review).empty() ? "some changed lines never ran"
        : !review.uncompiled.empty()
            ? "the harness does not compile " + review.uncompiled.front()
            : "";
  }
  if (patched.result.code) {
    patched.result.code->unreached_lines = UnreachedLines(review);
  }
  return comparison;
}

}  // namespace cq
