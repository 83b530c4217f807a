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

struct Quote {
  Mark mark;
  std::string note;
};

// In any order. A mark with no line is left out.
using Excerpt = std::vector<Quote>;

// For a breach by `completion`, which was matched as `match`.
Excerpt QuoteCompletion(const Breach& breach, const Match& match,
                        const Posts& posts, const Event& completion);

// The first few of the requests that `breach` misses, each called `what`.
Excerpt QuoteMissing(const Breach& breach, const Posts& posts,
                     const char* what);

// Sets the finding's excerpt and lines.
void Narrate(Excerpt excerpt, const std::string& log, LogFinding& finding);

}  // namespace cq::recordings

#endif  // CQCHECK_RECORDINGS_AUDITOR_EXCERPT_H_
