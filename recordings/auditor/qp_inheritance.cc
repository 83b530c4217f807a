// What a QP takes over from a destroyed one that had its number; see
// reused_numbers.h.

#include <algorithm>
#include <utility>

#include "recordings/auditor/qp_auditor.h"

namespace cq::recordings {

bool QpAuditor::MayCompleteOn(Id cq) const {
  return std::ranges::any_of(kSides, [&](Side side) {
    const auto has_any = [&](const Matching& matching) {
      return !matching.queue(side).requests.empty() ||
             matching.lost_leftovers[side] + matching.lost_skipped[side] > 0;
    };
    return cqs_[side] == cq && (abandoned_ || matchings_.thinned() ||
                                (side == Side::kRecv && shared_ != nullptr) ||
                                std::ranges::any_of(matchings_, has_any));
  });
}

bool QpAuditor::CanInherit(const QpAuditor& old, Id cq) const {
  const auto suits = [&](Side side) {
    return old.cqs_[side] != cq ||
           (cqs_[side] == cq &&
            (side == Side::kSend || shared_ == old.shared_));
  };
  // The matchings of two QPs would have to be multiplied.
  const bool pairs_up = matchings_.size() == 1 || old.matchings_.size() == 1 ||
                        predecessor_ == old.id_;
  return old.destroyed_ && !old.abandoned_ && old.transport_ == transport_ &&
         pairs_up && std::ranges::all_of(kSides, suits);
}

bool QpAuditor::Inherit(QpAuditor& old, Id cq) {
  if (!CanInherit(old, cq)) {
    return false;
  }
  predecessor_ = old.id_;
  ownership_in_doubt_ |= old.ownership_in_doubt_;
  for (const Side side : kSides) {
    if (old.cqs_[side] != cq) {
      continue;
    }
    matchings_.TakeQueue(side, old.matchings_);
    posts_[side] = std::exchange(old.posts_[side], {});
    posts_[side].ordinals = 0;
    inherited_[side] = posts_[side].next();
    old.inherited_[side] = 0;
    if (side == Side::kRecv) {
      earlier_srq_user_ = shared_ != nullptr ? predecessor_ : std::nullopt;
      old.gave_up_receives_ = true;
    }
  }
  return true;
}

void QpAuditor::DropInherited(Id cq) {
  for (const Side side : kSides) {
    if (cqs_[side] != cq) {
      continue;
    }
    if (side == Side::kRecv) {
      earlier_srq_user_.reset();
    }
    const uint64_t end = std::exchange(inherited_[side], 0);
    if (end == 0) {
      continue;
    }
    for (Matching& matching : matchings_) {
      matching.ForgetBefore(side, end);
      if (!was_reset_) {
        matching.lost_leftovers[side] = 0;
      }
    }
    posts_[side].Sweep([&](uint64_t number) { return number >= end; });
  }
}

std::optional<Id> QpAuditor::EarlierOwner(const Match& match) const {
  if (match.how == Match::How::kShared) {
    return earlier_srq_user_;
  }
  if (match.how == Match::How::kOpen && match.number < inherited_[match.side]) {
    return posts_[match.side].At(match.number).summary.qp;
  }
  return std::nullopt;
}

bool QpAuditor::Fits(const Event& completion) {
  std::vector<Match> matches;
  for (Matching& matching : matchings_) {
    for (const Side side : kSides) {
      if (cqs_[side] == completion.cq &&
          completion.side.value_or(side) == side) {
        AddMatches(matching, side, completion, matches);
      }
    }
  }
  return abandoned_ || !matches.empty();
}

}  // namespace cq::recordings
