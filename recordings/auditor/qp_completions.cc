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

void QpAuditor::AddMatches(Matching& reading, Side side,
                           const Event& completion,
                           std::vector<Match>& matches) const {
  if (side == Side::kSend || shared_ == nullptr) {
    reading.AddFairMatches(side, posts_[side], completion, matches);
  } else if (shared_->Count(completion.wr_id) >
             reading.SharedTaken(completion.wr_id)) {
    matches.push_back({Match::How::kShared, side});
  }
}

void QpAuditor::FindMatches(Matching& reading, const Event& completion,
                            std::vector<Match>& matches) const {
  // The CQ names the queue if the QP has two; failing that, the opcode may.
  std::optional<Side> named = completion.side;
  if ((cqs_.send == completion.cq) != (cqs_.recv == completion.cq)) {
    named = cqs_.send == completion.cq ? Side::kSend : Side::kRecv;
  }
  for (const Side side : kSides) {
    if (named.value_or(side) == side) {
      AddMatches(reading, side, completion, matches);
    }
  }
  if (!matches.empty()) {
    return;
  }
  // It is out of place. Look first in the queue that has had such a request.
  Side side = named.value_or(Side::kSend);
  const Side other = side == Side::kSend ? Side::kRecv : Side::kSend;
  if (!Knows(side, completion.wr_id) && Knows(other, completion.wr_id)) {
    side = other;
    AddMatches(reading, side, completion, matches);
  }
  if (matches.empty()) {
    Match match = reading.FallBack(side, posts_[side], completion);
    if (!named && match.how != Match::How::kOpen) {
      const Match second = reading.FallBack(other, posts_[other], completion);
      match = second.how == Match::How::kOpen ? second : match;
    }
    matches.push_back(match);
  }
}

// Whether the completion may be that of a request which had to be forgotten.
bool QpAuditor::IsExcused(Matching& reading, const Match& match,
                          const Event& completion) {
  if (match.how == Match::How::kOpen || match.how == Match::How::kShared) {
    return false;
  }
  for (const Side side : kSides) {
    if (side != match.side && cqs_.send != cqs_.recv) {
      continue;
    }
    if (reading.lost_leftovers[side] > 0) {
      --reading.lost_leftovers[side];
      findings_.Doubt(BitOf(Rule::kAtMostOnce), [&] {
        return absl::StrCat("the completion at line ", completion.line,
                            " may be for a request from several RESETs ago, "
                            "which is no longer remembered");
      });
      return true;
    }
    // Its skipping has been reported, or has left the log inconclusive.
    if (reading.lost_skipped[side] > 0 &&
        !Knows(match.side, completion.wr_id)) {
      --reading.lost_skipped[side];
      return true;
    }
  }
  return false;
}

// Whether it is a send that was posted before the move from SQE to RTS.
bool QpAuditor::PrecedesRecovery(const Match& match) const {
  return transport_ == Transport::kUnreliable && match.side == Side::kSend &&
         match.number >= posts_.send.life_start && match.number < resumed_at_;
}

void QpAuditor::InferFromBadStatus(Matching& reading, const Event& completion,
                                   bool was_in_error) {
  const Match& match = reading.match;
  const bool sends = match.side == Side::kSend;
  const bool flushed = completion.status == WcStatus::kFlush;
  auto monitor = reading.monitor();
  if (sends && transport_ == Transport::kReliable) {
    reading.exercised |= BitOf(Rule::kFailureIsReported);
    if (flushed && !reading.reasons.unasked_flush) {
      reading.reasons.SendFlushed();
      reading.first_flush = {posts_.send.At(match.number).mark, completion};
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
  if (transport_ == Transport::kReliable || (!sends && flushed)) {
    stop_ = stop_.line == 0 ? static_cast<const Mark&>(completion) : stop_;
    if (!reading.in_error()) {
      monitor.ShownInError(0);
    }
  }
}

void QpAuditor::Apply(Matching& reading, const Match& match,
                      const Event& completion) {
  const bool inherited = EarlierOwner(match).has_value();
  // A receive from the SRQ may be its own all the same.
  reading.reasons.fault |= completion.status == WcStatus::kError &&
                           (!inherited || match.how == Match::How::kShared);
  if (IsExcused(reading, match, completion)) {
    reading.match = {};
    return;
  }
  const Posts& posts = posts_[match.side];
  const bool was_in_error = reading.queue(match.side).in_error;
  const int cq =
      cqs_[match.side] == completion.cq ? reading.queue(match.side).cq : -1;
  const bool unordered = transport_ == Transport::kUnordered;
  reading.Complete(match, cq, completion.status,
                   /*alone=*/unordered || PrecedesRecovery(match), posts,
                   unordered ? kMostSkippedUnordered : kMostSkipped);
  if (match.how == Match::How::kOpen && !inherited && cqs_.send == cqs_.recv) {
    // A destroyed QP's completions come before any of this one's.
    const Side other = match.side == Side::kSend ? Side::kRecv : Side::kSend;
    reading.ForgetBefore(other, inherited_[other]);
  }
  if (match.how == Match::How::kShared) {
    ++reading.shared_taken[completion.wr_id];
    in_step_ &= !inherited;
  }
  if (unordered) {
    if (reading.lost_skipped[match.side] > 0) {
      findings_.Doubt(
          BitOf(Rule::kAtMostOnce) | BitOf(Rule::kEventuallyCompletes), [&] {
            return absl::StrCat("at line ", completion.line, " over ",
                                kMostSkippedUnordered, " requests of qp ", id_,
                                " have been overtaken, too many to remember");
          });
    }
    // Without order, an error says nothing about the other requests.
    std::erase_if(reading.breaches, [](const Breach& breach) {
      return breach.rule == Rule::kInOrder ||
             breach.rule == Rule::kErrorIsFinal;
    });
    reading.exercised &= ~(BitOf(Rule::kInOrder) | BitOf(Rule::kErrorIsFinal));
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
      reading.monitor().Recovered({0, Side::kRecv});
    }
    return;
  }
  if (completion.status != WcStatus::kSuccess) {
    InferFromBadStatus(reading, completion, was_in_error);
  } else if (match.side == Side::kSend &&
             posts.At(match.number).ordinal > reading.delivered) {
    reading.delivered = posts.At(match.number).ordinal;
    reading.delivery = completion;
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
  readings_.Split(
      [&](Matching& reading, std::vector<Match>& matches) {
        FindMatches(reading, completion, matches);
      },
      [&](Matching& reading, const Match& match) {
        Apply(reading, match, completion);
      });
  Report(completion.line, [&](const Breach& breach) {
    return QuoteCompletion(breach, readings_.first().match, posts_[breach.side],
                           completion);
  });
  bool any_shared = false;
  std::optional<Id> earlier;
  for (const Matching& reading : readings_) {
    const Match& match = reading.match;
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
  readings_.Settle();
  return earlier;
}

void QpAuditor::TakeWhatAllHaveUsed(uint64_t wr_id) {
  uint64_t least = UINT64_MAX;
  for (const Matching& reading : readings_) {
    least = std::min(least, reading.SharedTaken(wr_id));
  }
  for (Matching& reading : readings_) {
    if (reading.SharedTaken(wr_id) == least) {
      reading.shared_taken.erase(wr_id);
    } else {
      reading.shared_taken[wr_id] -= least;
      shared_->LoseCount();
    }
  }
  for (; least > 0; --least) {
    shared_->Take(wr_id);
  }
}

}  // namespace cq::recordings
