// Matches a completion to a request, and draws what follows from its status.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "recordings/auditor/qp_auditor.h"

namespace cq::recordings {
namespace {

// Each later completion looks at every request that has been skipped. Without
// order, skipping is normal.
constexpr int kMostSkipped = 64;
constexpr int kMostSkippedUnordered = 1024;

}  // namespace

bool QpAuditor::Knows(Side side, uint64_t wr_id) const {
  if (side == Side::kRecv && shared_ != nullptr) {
    return shared_->Has(wr_id);
  }
  return posts_[side].Latest(wr_id) ||
         posts_[side].LatestRefused(wr_id) != nullptr;
}

void QpAuditor::AddMatches(Matching& matching, Side side,
                           const Event& completion,
                           std::vector<Match>& matches) const {
  if (side == Side::kSend || shared_ == nullptr) {
    matching.AddFairMatches(side, posts_[side], completion, matches);
  } else if (shared_->Count(completion.wr_id) >
             matching.SharedTaken(completion.wr_id)) {
    matches.push_back({Match::How::kShared, side});
  }
}

void QpAuditor::FindMatches(Matching& matching, const Event& completion,
                            std::vector<Match>& matches) const {
  // The CQ names the queue if the QP has two; failing that, the opcode may.
  std::optional<Side> named = completion.side;
  if ((cqs_.send == completion.cq) != (cqs_.recv == completion.cq)) {
    named = cqs_.send == completion.cq ? Side::kSend : Side::kRecv;
  }
  for (const Side side : kSides) {
    if (named.value_or(side) == side) {
      AddMatches(matching, side, completion, matches);
    }
  }
  if (!matches.empty()) {
    return;
  }
  // The completion is out of place. Look first in the queue that has had such a
  // request.
  Side side = named.value_or(Side::kSend);
  const Side other = side == Side::kSend ? Side::kRecv : Side::kSend;
  if (!Knows(side, completion.wr_id) && Knows(other, completion.wr_id)) {
    side = other;
    AddMatches(matching, side, completion, matches);
  }
  if (matches.empty()) {
    Match match = matching.FallBack(side, posts_[side], completion);
    if (!named && match.how != Match::How::kOpen) {
      const Match second = matching.FallBack(other, posts_[other], completion);
      match = second.how == Match::How::kOpen ? second : match;
    }
    matches.push_back(match);
  }
}

// Whether the completion may be that of a request which had to be forgotten.
bool QpAuditor::IsExcused(Matching& matching, const Match& match,
                          const Event& completion) {
  if (match.how == Match::How::kOpen || match.how == Match::How::kShared) {
    return false;
  }
  for (const Side side : kSides) {
    if (side != match.side && cqs_.send != cqs_.recv) {
      continue;
    }
    if (matching.lost_leftovers[side] > 0) {
      --matching.lost_leftovers[side];
      findings_.Doubt(BitOf(Rule::kAtMostOnce), [&] {
        return absl::StrCat("the completion at line ", completion.line,
                            " may be for a request from several RESETs ago, "
                            "which is no longer remembered");
      });
      return true;
    }
    // Its skipping has been reported, or has left the log inconclusive.
    if (matching.lost_skipped[side] > 0 &&
        !Knows(match.side, completion.wr_id)) {
      --matching.lost_skipped[side];
      return true;
    }
  }
  return false;
}

// Whether it is a send that was posted before the move from SQE to RTS.
bool QpAuditor::PrecedesRecovery(const Match& match) const {
  return transport_ == ServiceType::kUnreliable && match.side == Side::kSend &&
         match.number >= posts_.send.life_start && match.number < resumed_at_;
}

void QpAuditor::InferFromBadStatus(Matching& matching, const Event& completion,
                                   bool was_in_error) {
  const Match& match = matching.match;
  const bool sends = match.side == Side::kSend;
  const bool flushed = completion.status == WcStatus::kFlush;
  auto monitor = matching.monitor();
  if (sends && transport_ == ServiceType::kReliable) {
    matching.exercised |= BitOf(Rule::kFailureIsReported);
    if (flushed && !matching.reasons.unasked_flush) {
      matching.reasons.SendFlushed();
      matching.first_flush = {posts_.send.At(match.number).summary, completion};
    }
  }
  if (PrecedesRecovery(match)) {
    if (was_in_error) {
      monitor.Recovered({0, Side::kSend});
    }
    return;
  }
  if (sends && !was_in_error) {
    monitor.RuleOutSilence({0, Side::kSend});
  }
  if (transport_ == ServiceType::kReliable || (!sends && flushed)) {
    stop_ =
        stop_.line == 0 ? static_cast<const EventSummary&>(completion) : stop_;
    if (!matching.in_error()) {
      monitor.ShownInError(0);
    }
  }
}

void QpAuditor::Apply(Matching& matching, const Match& match,
                      const Event& completion) {
  const bool inherited = EarlierOwner(match).has_value();
  // A receive from the SRQ may be its own all the same.
  matching.reasons.fault |= completion.status == WcStatus::kError &&
                            (!inherited || match.how == Match::How::kShared);
  if (IsExcused(matching, match, completion)) {
    matching.match = {};
    return;
  }
  const Posts& posts = posts_[match.side];
  const bool was_in_error = matching.queue(match.side).in_error;
  const int cq =
      cqs_[match.side] == completion.cq ? matching.queue(match.side).cq : -1;
  const bool unordered = transport_ == ServiceType::kUnordered;
  matching.Complete(match, cq, completion.status,
                    /*alone=*/unordered || PrecedesRecovery(match), posts,
                    unordered ? kMostSkippedUnordered : kMostSkipped);
  if (match.how == Match::How::kOpen && !inherited && cqs_.send == cqs_.recv) {
    // A destroyed QP's completions come before any of this one's.
    const Side other = match.side == Side::kSend ? Side::kRecv : Side::kSend;
    matching.ForgetBefore(other, inherited_[other]);
  }
  if (match.how == Match::How::kShared) {
    ++matching.shared_taken[completion.wr_id];
    in_step_ &= !inherited;
  }
  if (unordered) {
    if (matching.lost_skipped[match.side] > 0) {
      findings_.Doubt(
          BitOf(Rule::kAtMostOnce) | BitOf(Rule::kEventuallyCompletes), [&] {
            return absl::StrCat("at line ", completion.line, " over ",
                                kMostSkippedUnordered, " requests of qp ", id_,
                                " have been overtaken, too many to remember");
          });
    }
    // Without order, an error says nothing about the other requests.
    std::erase_if(matching.violations, [](const RuleViolation& violation) {
      return violation.rule == Rule::kInOrder ||
             violation.rule == Rule::kErrorIsFinal;
    });
    matching.exercised &= ~(BitOf(Rule::kInOrder) | BitOf(Rule::kErrorIsFinal));
    return;
  }
  const bool of_this_life =
      match.how == Match::How::kShared
          ? !was_reset_ && !destroyed_ && !inherited
          : match.how == Match::How::kOpen && match.number >= posts.life_start;
  if (!of_this_life) {
    // An SRQ's receive that may be from before a RESET must stop nothing.
    if (match.how == Match::How::kShared &&
        completion.status != WcStatus::kSuccess) {
      matching.monitor().Recovered({0, Side::kRecv});
    }
    return;
  }
  if (completion.status != WcStatus::kSuccess) {
    InferFromBadStatus(matching, completion, was_in_error);
  } else if (match.side == Side::kSend &&
             posts.At(match.number).ordinal > matching.delivered) {
    matching.delivered = posts.At(match.number).ordinal;
    matching.delivery = completion;
  }
}

std::optional<Id> QpAuditor::Completed(const Event& completion) {
  if (abandoned_ || (unjudged_.send && cqs_.send == completion.cq) ||
      (unjudged_.recv && cqs_.recv == completion.cq)) {
    if (completion.status == WcStatus::kError) {
      Faulted();
    }
    if (shared_ != nullptr) {
      shared_->LoseCount();
      if (completion.side == Side::kRecv) {
        shared_->Take(completion.wr_id);
      }
    }
    return std::nullopt;
  }
  matchings_.Split(
      [&](Matching& matching, std::vector<Match>& matches) {
        FindMatches(matching, completion, matches);
      },
      [&](Matching& matching, const Match& match) {
        Apply(matching, match, completion);
      });
  Report(completion.line, [&](const RuleViolation& violation) {
    return QuoteCompletion(violation, matchings_.first().match,
                           posts_[violation.side], completion);
  });
  bool any_shared = false;
  std::optional<Id> earlier;
  for (const Matching& matching : matchings_) {
    const Match& match = matching.match;
    earlier = earlier ? earlier : EarlierOwner(match);
    any_shared |= match.how == Match::How::kShared;
    if (match.how == Match::How::kOpen || match.how == Match::How::kOvertaken) {
      Post& post = posts_[match.side].At(match.number);
      post.completed_line = completion.line;
      post.status = completion.status;
      post.status_word = completion.word;
    }
  }
  shared_receives_ += any_shared ? 1 : 0;
  if (shared_ != nullptr) {
    TakeWhatAllHaveUsed(completion.wr_id);
  }
  matchings_.Settle();
  return earlier;
}

void QpAuditor::TakeWhatAllHaveUsed(uint64_t wr_id) {
  uint64_t least = UINT64_MAX;
  for (const Matching& matching : matchings_) {
    least = std::min(least, matching.SharedTaken(wr_id));
  }
  for (Matching& matching : matchings_) {
    if (matching.SharedTaken(wr_id) == least) {
      matching.shared_taken.erase(wr_id);
    } else {
      matching.shared_taken[wr_id] -= least;
      shared_->LoseCount();
    }
  }
  for (; least > 0; --least) {
    shared_->Take(wr_id);
  }
}

}  // namespace cq::recordings
