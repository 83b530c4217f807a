#include "recordings/auditor/excerpt.h"

#include <algorithm>
#include <climits>

#include "absl/strings/str_cat.h"

namespace cq::recordings {
namespace {

constexpr size_t kMostMissingQuoted = 4;

void QuoteBoth(const Post& post, const char* note, Excerpt& excerpt) {
  excerpt.push_back({post.summary});
  excerpt.push_back({post.Completion(), note});
}

void QuoteStray(const Posts& posts, const Event& completion, Excerpt& excerpt) {
  const std::optional<uint64_t> latest = posts.Latest(completion.wr_id);
  const EventSummary* refused = posts.LatestRefused(completion.wr_id);
  if (refused != nullptr &&
      (!latest || posts.At(*latest).summary.line < refused->line)) {
    excerpt.push_back({*refused});
  } else if (latest) {
    QuoteBoth(posts.At(*latest), "it has completed", excerpt);
  } else {
    excerpt[0].note = "no request with this wr_id is outstanding";
  }
}

Step StepOf(const EventSummary& summary) {
  Step step{std::string(kKindNames[static_cast<int>(summary.kind)])};
  const auto add = [&](const char* name, const absl::AlphaNum& value) {
    if (value.size() > 0) {
      step.choices.push_back({name, absl::StrCat(value)});
    }
  };
  if (summary.kind == Kind::kQuiesce || summary.kind == Kind::kIdle) {
    return step;
  }
  add("qp", summary.qp);
  if (summary.kind <= Kind::kPostSrqRecv) {
    // A large one is a pointer.
    add("wr_id", summary.wr_id <= UINT32_MAX
                     ? absl::StrCat(summary.wr_id)
                     : absl::StrCat("0x", absl::Hex(summary.wr_id)));
  }
  if (summary.kind == Kind::kPostSend) {
    add("opcode", summary.word);
    add("signaled", summary.signaled ? "true" : "false");
  } else if (summary.kind == Kind::kCompletion) {
    add("status", summary.word);
  } else {
    add(summary.kind == Kind::kAsync ? "type" : "state", summary.word);
  }
  return step;
}

}  // namespace

Excerpt QuoteMissing(const RuleViolation& violation, const Posts& posts,
                     const char* what) {
  Excerpt excerpt;
  const size_t shown = std::min(violation.missing.size(), kMostMissingQuoted);
  for (size_t i = 0; i < shown; ++i) {
    excerpt.push_back({posts.At(violation.missing[i]).summary, what});
  }
  if (violation.missing.size() > shown) {
    absl::StrAppend(&excerpt.back().note, ", like ",
                    violation.missing.size() - shown, " more after it");
  }
  return excerpt;
}

Excerpt QuoteCompletion(const RuleViolation& violation, const Match& match,
                        const Posts& posts, const Event& completion) {
  Excerpt excerpt = {{completion}};
  if (match.how == Match::How::kNone) {
    QuoteStray(posts, completion, excerpt);
    return excerpt;
  }
  if (violation.rule == Rule::kAtMostOnce) {
    excerpt[0].note = absl::StrCat("polled from CQ ", *completion.cq);
  }
  if (match.how == Match::How::kShared) {
    return excerpt;
  }
  const std::vector<Post>& all = posts.all();
  const auto post = all.begin() + posts.IndexOf(match.number);
  excerpt.push_back({post->summary});
  for (const ExcerptLine& quote :
       QuoteMissing(violation, posts, "it is skipped")) {
    excerpt.push_back(quote);
  }
  if (violation.rule == Rule::kInOrder && violation.missing.empty()) {
    const auto later = std::find_if(post + 1, all.end(), [](const Post& other) {
      return other.completed_line != 0;
    });
    if (later != all.end()) {
      QuoteBoth(*later, "the later request", excerpt);
    }
  } else if (violation.rule == Rule::kErrorIsFinal) {
    const auto failed = std::find_if(
        std::make_reverse_iterator(post), all.rend(),
        [](const Post& other) { return other.status != WcStatus::kSuccess; });
    if (failed != all.rend()) {
      QuoteBoth(*failed, "the queue is in error", excerpt);
    }
  }
  return excerpt;
}

void Narrate(Excerpt excerpt, const std::string& log, LogFinding& finding) {
  // Of two quotes of one line, the one with a note is kept.
  std::ranges::sort(excerpt, {}, [](const ExcerptLine& quote) {
    return std::pair(quote.summary.line, quote.note.empty());
  });
  for (const auto& [summary, note] : excerpt) {
    if (summary.line == 0 ||
        (!finding.lines.empty() && finding.lines.back() == summary.line)) {
      continue;
    }
    const bool by_driver =
        summary.kind == Kind::kCompletion || summary.kind == Kind::kAsync;
    NarratedStep step{
        StepOf(summary),
        by_driver ? "driver" : "consumer",
        {log, static_cast<int>(std::min<uint64_t>(summary.line, INT_MAX - 1))}};
    if (summary.failed) {
      step.notes.emplace_back("it is refused");
    }
    if (!note.empty()) {
      step.notes.push_back(note);
    }
    finding.excerpt.steps.push_back(step);
    finding.lines.push_back(summary.line);
  }
}

}  // namespace cq::recordings
