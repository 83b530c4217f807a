// The few lines of a log that show a violation.

#ifndef CQCHECK_RECORDINGS_AUDITOR_EXCERPT_H_
#define CQCHECK_RECORDINGS_AUDITOR_EXCERPT_H_

#include <string>
#include <vector>

#include "core/audit.h"
#include "recordings/auditor/matching.h"
#include "recordings/auditor/posts.h"
#include "recordings/log/event.h"

namespace cq::recordings {

struct ExcerptLine {
  EventSummary summary;
  std::string note;
};

// In any order. An event with no line is left out.
using Excerpt = std::vector<ExcerptLine>;

// For a violation by `completion`, which was matched as `match`.
Excerpt QuoteCompletion(const RuleViolation& violation, const Match& match,
                        const Posts& posts, const Event& completion);

// The first few of the requests that `violation` misses, each called `what`.
Excerpt QuoteMissing(const RuleViolation& violation, const Posts& posts,
                     const char* what);

// Sets the finding's excerpt and lines.
void Narrate(Excerpt excerpt, const std::string& log, LogFinding& finding);

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_AUDITOR_EXCERPT_H_
