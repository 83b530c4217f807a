// What a QP still owes once its CQs have stayed empty, and whether its flushes
// have had a reason by then.

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "recordings/auditor/qp_auditor.h"

namespace cq::recordings {
namespace {

constexpr uint64_t kUnlimitedRnrRetries = 7;
constexpr uint64_t kNoLimit = UINT64_MAX;

const char* ClauseOf(Wait wait) {
  return kWaits[static_cast<int>(wait)].clause;
}

ExcerptLine QuoteSilence(const Event& silence) {
  return {silence, silence.kind == Kind::kQuiesce
                       ? "every CQ stays empty"
                       : absl::StrCat("CQ ", *silence.cq, " is empty after ",
                                      silence.idle_ms, " ms")};
}

}  // namespace

bool QpAuditor::IsPairedWith(const QpAuditor* peer) const {
  return transport_ == ServiceType::kReliable && peer != nullptr &&
         !peer->abandoned_ && peer->peer_ == id_ && in_step_ &&
         peer->in_step_ && state_ >= State::kRtr && peer->state_ >= State::kRtr;
}

bool QpAuditor::IsDown() const {
  return destroyed_ || std::ranges::all_of(matchings_, &Matching::in_error);
}

const Matching& QpAuditor::LeastDelivered() const {
  return *std::ranges::min_element(matchings_, {}, &Matching::delivered);
}

uint64_t QpAuditor::PatienceMs() const {
  constexpr uint64_t kLeastMs = 2'000;
  constexpr uint64_t kUnknownMs = 30'000;
  constexpr uint64_t kLongestRnrMs = 656;
  if (!timeout_ || !retries_) {
    return kUnknownMs;
  }
  // The timer's unit is 4.096 us, and it may fire four times too late.
  const uint64_t try_ms =
      (uint64_t{4 * 4096} << std::min<uint64_t>(*timeout_, 31)) / 1'000'000;
  return kLeastMs + try_ms * (std::min<uint64_t>(*retries_, 7) + 1) +
         kLongestRnrMs * (rnr_retries_.value_or(0) % kUnlimitedRnrRetries);
}

// How many of this life's sends have a receive to go to, so that later ones may
// wait for ever. Nothing if any send may still be on its way.
std::optional<uint64_t> QpAuditor::ReceivesForSends(
    const Event& silence, const QpAuditor* peer) const {
  if (state_ != State::kRts ||
      (silence.kind == Kind::kIdle && silence.idle_ms < PatienceMs())) {
    return std::nullopt;
  }
  if (transport_ != ServiceType::kReliable) {
    return kNoLimit;
  }
  const bool paired = IsPairedWith(peer);
  const bool peer_is_down = paired && peer->IsDown();
  // A timeout of 0 never gives up on a peer that does not answer.
  if (timeout_ == 0 && (!paired || peer_is_down)) {
    return std::nullopt;
  }
  if (peer_is_down ||
      rnr_retries_.value_or(kUnlimitedRnrRetries) != kUnlimitedRnrRetries) {
    return kNoLimit;
  }
  if (!paired) {
    return 0;
  }
  if (peer->shared_ == nullptr) {
    return peer->posts_.recv.ordinals;
  }
  // After an `idle`, the peer's completions may yet be unpolled.
  if (silence.kind == Kind::kQuiesce && peer->shared_->SurelyHasAny()) {
    return kNoLimit;
  }
  return peer->shared_receives_;
}

void QpAuditor::FindOverdue(Matching& matching, Side side,
                            std::optional<uint64_t> receives) {
  const auto& queue = matching.queue(side);
  // Returns false if the request may still wait, and so may those behind it.
  const auto judge = [&](int place) {
    const RequestRecord& record = queue.requests[place];
    if (!record.open || record.released) {
      return true;
    }
    const std::optional<Wait> wait = matching.monitor().Owed({0, side}, record);
    if (!wait) {
      return side == Side::kSend;
    }
    const uint64_t number = records::NumberAt(queue, place);
    const Post& post = posts_[side].At(number);
    if (post.reported_overdue) {
      return true;
    }
    if (wait == Wait::kSignaledSend && !record.overtaken &&
        (!receives || post.ordinal > *receives)) {
      return false;
    }
    if (matching.violations.empty() ||
        matching.violations.back().side != side) {
      matching.violations.push_back(
          {Rule::kEventuallyCompletes, ClauseOf(*wait), side});
    }
    matching.violations.back().missing.push_back(number);
    return true;
  };
  // Requests that were overtaken are few, and come first.
  int place = 0;
  for (; place < queue.requests.size() &&
         (!queue.requests[place].open || queue.requests[place].overtaken);
       ++place) {
    judge(place);
  }
  place = std::max(place, matching.PlaceFrom(side, matching.judged[side]));
  while (place < queue.requests.size() && judge(place)) {
    ++place;
  }
  matching.judged[side] = records::NumberAt(queue, place);
}

// The peer's send has succeeded, so the receive that it filled is finished.
void QpAuditor::FinishReceives(Matching& matching, uint64_t delivered) {
  const auto& queue = matching.queue(Side::kRecv);
  int place = matching.PlaceFrom(Side::kRecv, matching.finished);
  for (; place < queue.requests.size(); ++place) {
    if (!queue.requests[place].open || queue.requests[place].released) {
      continue;
    }
    const uint64_t number = records::NumberAt(queue, place);
    if (posts_.recv.At(number).ordinal > delivered) {
      break;
    }
    matching.monitor().Finished({{0, Side::kRecv}, number});
  }
  matching.finished = records::NumberAt(queue, place);
}

// The log cannot say which of the SRQ's receives is missing, only that one is.
void QpAuditor::JudgeSharedReceives(const Event& silence,
                                    const Matching& sender) {
  if (sender.delivered <= shared_receives_ || via_cm_ || ownership_in_doubt_) {
    return;
  }
  shared_receives_ = sender.delivered;
  findings_.Add({Rule::kEventuallyCompletes, ClauseOf(Wait::kFinishedReceive),
                 id_, Side::kRecv, silence.line, cqs_.recv},
                [&]() -> Excerpt {
                  return {{sender.delivery,
                           "more sends have arrived than "
                           "receives have completed"},
                          QuoteSilence(silence)};
                });
}

bool QpAuditor::JudgeSilence(const Event& silence, const QpAuditor* peer) {
  const size_t matchings_before = matchings_.size();
  const uint64_t shared_before = shared_receives_;
  const auto is_judged = [&](Side side) {
    return !unjudged_[side] && silence.cq.value_or(cqs_[side]) == cqs_[side];
  };
  const Matching* sender = nullptr;
  if (IsPairedWith(peer) && !peer->InDoubt()) {
    sender = &peer->LeastDelivered();
  }
  // A copy, since a QP may be its own peer.
  const EventSummary delivery =
      sender != nullptr ? sender->delivery : EventSummary{};
  const uint64_t delivered = sender != nullptr ? sender->delivered : 0;
  if (sender != nullptr && shared_ != nullptr && is_judged(Side::kRecv)) {
    JudgeSharedReceives(silence, *sender);
  }
  const std::optional<uint64_t> receives = ReceivesForSends(silence, peer);
  for (Matching& matching : matchings_) {
    FinishReceives(matching, delivered);
    for (const Side side : kSides) {
      if (is_judged(side)) {
        FindOverdue(matching, side, receives);
      }
    }
  }
  if (posts_.send.next() + posts_.recv.next() > 0) {
    findings_.Exercise(BitOf(Rule::kEventuallyCompletes));
  }
  Report(silence.line, [&](const RuleViolation& violation) {
    Excerpt excerpt =
        QuoteMissing(violation, posts_[violation.side], "it is overdue");
    if (violation.clause == ClauseOf(Wait::kStoppedQueue)) {
      excerpt.push_back({stop_, "the queue has stopped"});
    } else if (violation.clause == ClauseOf(Wait::kFinishedReceive)) {
      excerpt.push_back({delivery, "the peer's send has arrived"});
    }
    excerpt.push_back(QuoteSilence(silence));
    return excerpt;
  });
  for (const Matching& matching : matchings_) {
    for (const RuleViolation& violation : matching.violations) {
      for (const uint64_t number : violation.missing) {
        posts_[violation.side].At(number).reported_overdue = true;
      }
    }
  }
  matchings_.Settle();
  return matchings_.size() != matchings_before ||
         shared_receives_ != shared_before;
}

bool QpAuditor::JudgeFlushes(Seen seen) {
  const size_t matchings_before = matchings_.size();
  for (Matching& matching : matchings_) {
    matching.monitor().JudgeFlushes(matching.reasons);
    matching.reasons.unasked_flush = false;
    // The error may lie on a receive CQ that was never read as far.
    const bool unread = seen == Seen::kWhatWasPolled &&
                        cqs_.send != cqs_.recv &&
                        (shared_ != nullptr || gave_up_receives_ ||
                         !matching.queue(Side::kRecv).requests.empty());
    if (!matching.violations.empty() && (unread || seen == Seen::kPart)) {
      matching.violations.clear();
      findings_.Doubt(BitOf(Rule::kFailureIsReported), [&] {
        return absl::StrCat("the flush at line ", matching.first_flush[1].line,
                            " has no reason, but one may be unread");
      });
    }
  }
  const auto& first_flush = matchings_.first().first_flush;
  Report(
      first_flush[1].line, [&](const RuleViolation& /*violation*/) -> Excerpt {
        const auto& [post, flush] = matchings_.first().first_flush;
        return {
            {post},
            {flush, "no ERR was asked for, and no error or event is reported"}};
      });
  matchings_.Settle();
  return matchings_.size() != matchings_before;
}

}  // namespace cq::recordings
