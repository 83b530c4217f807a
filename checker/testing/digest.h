// For tests: a result as text, so that two can be compared at a glance.

#ifndef CQCHECK_CHECKER_TESTING_DIGEST_H_
#define CQCHECK_CHECKER_TESTING_DIGEST_H_

#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/result.h"
#include "support/digest.h"

namespace cq::testing {

// Counts, verdicts and causes, and each trace's steps.
inline std::string DigestOf(const Result& result) {
  std::string text = absl::StrCat(
      result.stats.states, " states, ", result.stats.transitions,
      " transitions, depth ", result.stats.depth, "; ", result.incomplete,
      "; never ran: ", absl::StrJoin(result.never_ran, " "));
  for (const PropertyResult& property : result.properties) {
    std::set<std::string> causes;
    for (const Finding& finding : property.findings) {
      const Trace& trace = finding.trace;
      std::string line =
          absl::StrCat("\n  ", trace.cause, " ",
                       trace.loop_start.value_or(trace.steps.size()));
      for (const Step& step : trace.steps) {
        line += ", " + StepText(step);
      }
      causes.insert(line);
    }
    absl::StrAppend(
        &text, "\n", property.info.name, " ", VerdictName(property.verdict),
        property.exercised ? "" : " unexercised", " ",
        property.worst_count.value_or(-2), absl::StrJoin(causes, ""));
  }
  return text;
}

}  // namespace cq::testing

#endif  // CQCHECK_CHECKER_TESTING_DIGEST_H_
