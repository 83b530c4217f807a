#include "recordings/auditor/qp_auditor.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace cq::recordings {
namespace {

// How many requests are kept that have outlived two RESETs.
constexpr int kMostLeftovers = 256;
// The same for those that have outlived two QPs with one number. Some drivers
// flush every request at a destroy, so a CQ may hold many.
constexpr int kMostInherited = 4096;

}  // namespace

QpAuditor::QpAuditor(const Event& creation, SharedQueue* shared,
                     Findings& findings, MatchingBudget& budget)
    : id_(creation.qp),
      number_(creation.qp_num),
      transport_(creation.transport),
      cqs_{creation.send_cq, creation.recv_cq},
      signals_all_(creation.signals_all),
      shared_(shared),
      findings_(findings),
      matchings_(budget) {
  matchings_.first().monitor().Created(0, 0, cqs_.send == cqs_.recv ? 0 : 1);
}

void QpAuditor::Posted(const Event& post) {
  const Side side = post.kind == Kind::kPostSend ? Side::kSend : Side::kRecv;
  Posts& posts = posts_[side];
  if (post.failed) {
    posts.Refuse(post);
    return;
  }
  const bool sends = side == Side::kSend;
  const bool early = sends && state_ < State::kRts;
  posts.ordinals += !sends || post.receive_use != ReceiveUse::kNothing ? 1 : 0;
  if (sends && post.receive_use != ReceiveUse::kNothing) {
    in_step_ &= !early && post.receive_use == ReceiveUse::kReceive;
  }
  if (unjudged_[side] || (!sends && shared_ != nullptr)) {
    return;
  }
  if (posts.NeedsSweeping()) {
    Sweep(side);
  }
  const bool signaled = !sends || post.signaled || signals_all_;
  posts.Add({.summary = post, .ordinal = posts.ordinals, .signaled = signaled});
  for (Matching& matching : matchings_) {
    const uint64_t number = matching.monitor().Posted({0, side}, signaled);
    if (early && !matching.in_error()) {
      matching.monitor().NotOwed({{0, side}, number});
    }
  }
}

void QpAuditor::Sweep(Side side) {
  uint64_t first = UINT64_MAX;
  std::vector<uint64_t> stragglers;
  for (const Matching& matching : matchings_) {
    const auto& queue = matching.queue(side);
    first = std::min(first, queue.first);
    stragglers.insert(stragglers.end(), queue.stragglers.begin(),
                      queue.stragglers.end());
  }
  std::ranges::sort(stragglers);
  posts_[side].Sweep([&](uint64_t number) {
    return number + Posts::kHistory >= first ||
           std::ranges::binary_search(stragglers, number);
  });
}

void QpAuditor::Modified(const Event& modify) {
  if (modify.state == State::kErr) {
    AskedToStop();
  }
  if (modify.failed || modify.state == State::kUnknown) {
    return;
  }
  const State before = std::exchange(state_, modify.state);
  if (state_ == State::kReset) {
    events_may_be_old_ |= before != State::kReset;
    Reset();
    return;
  }
  via_cm_ |= modify.via_cm;
  peer_ = modify.peer ? modify.peer : peer_;
  timeout_ = modify.timeout ? modify.timeout : timeout_;
  retries_ = modify.retries ? modify.retries : retries_;
  rnr_retries_ = modify.rnr_retries ? modify.rnr_retries : rnr_retries_;
  if (state_ == State::kErr) {
    ShownInError(modify);
  } else if (state_ == State::kRts) {
    if (std::exchange(reasons_are_old_, false)) {
      JudgeFlushes(Seen::kWhatWasPolled);
      for (Matching& matching : matchings_) {
        matching.reasons = {};
      }
    }
    resumed_at_ = posts_.send.next();
    stop_ = {};
    for (Matching& matching : matchings_) {
      matching.monitor().Resumed(0);
      for (const Side side : kSides) {
        matching.monitor().Restarted({0, side});
      }
    }
  } else if (state_ == State::kInit && before == State::kReset) {
    // Nothing says what becomes of a receive that is accepted in RESET.
    for (uint64_t number = posts_.recv.life_start; number < posts_.recv.next();
         ++number) {
      in_step_ = false;
      for (Matching& matching : matchings_) {
        matching.monitor().NotOwed({{0, Side::kRecv}, number});
      }
    }
  }
}

void QpAuditor::EndLife(bool destroyed) {
  // Where wr_ids repeat, each completion copies them all for another matching.
  const int most =
      destroyed && matchings_.size() == 1 ? kMostInherited : kMostLeftovers;
  for (Matching& matching : matchings_) {
    for (const Side side : kSides) {
      matching.lost_leftovers[side] +=
          matching.ForgetOldest(side, &RequestRecord::released, most);
    }
    if (destroyed) {
      matching.monitor().DestroyReturned(0);
    } else {
      matching.monitor().ModifyReturned(0, QpState::kReset);
    }
  }
  matchings_.KeepFullest();
  for (const Side side : kSides) {
    posts_[side].life_start = posts_[side].next();
  }
  if (shared_ != nullptr) {
    shared_->LoseCount();
  }
}

void QpAuditor::Reset() {
  EndLife(/*destroyed=*/false);
  for (Matching& matching : matchings_) {
    matching.delivered = 0;
  }
  // A completion of the old life would be counted in the new.
  in_step_ = shared_ == nullptr;
  posts_.send.ordinals = posts_.recv.ordinals = shared_receives_ = 0;
  was_reset_ = reasons_are_old_ = true;
  stop_ = {};
}

void QpAuditor::Destroyed() {
  EndLife(/*destroyed=*/true);
  destroyed_ = true;
}

void QpAuditor::AskedToStop() {
  for (Matching& matching : matchings_) {
    matching.reasons.err_requested = true;
  }
}

void QpAuditor::Faulted() {
  for (Matching& matching : matchings_) {
    matching.reasons.fault = true;
  }
}

void QpAuditor::ShownInError(const Event& event) {
  if (destroyed_ || (event.kind == Kind::kAsync && events_may_be_old_)) {
    return;
  }
  stop_ = stop_.line == 0 ? static_cast<const EventSummary&>(event) : stop_;
  for (Matching& matching : matchings_) {
    if (!matching.in_error()) {
      matching.monitor().ShownInError(0);
    }
  }
}

void QpAuditor::StopJudging(Id cq) {
  for (const Side side : kSides) {
    if (cqs_[side] == cq) {
      unjudged_[side] = true;
      Faulted();
    }
  }
}

void QpAuditor::Abandon() {
  abandoned_ = unjudged_.send = unjudged_.recv = true;
  matchings_.Clear();
  posts_ = {};
  inherited_ = {};
}

size_t QpAuditor::weight() const {
  constexpr size_t kOwnWeight = 16;
  return kOwnWeight + posts_.send.all().size() + posts_.recv.all().size();
}

void QpAuditor::Report(uint64_t line,
                       absl::FunctionRef<Excerpt(const RuleViolation&)> quote) {
  uint32_t disputed = 0;
  const uint32_t broken = matchings_.Refute(disputed);
  findings_.Exercise(matchings_.first().exercised);
  findings_.Doubt(disputed, [&] {
    return absl::StrCat("line ", line,
                        " breaks the contract, but which rule depends on what "
                        "a repeated wr_id stands for");
  });
  for (const RuleViolation& violation : matchings_.first().violations) {
    if ((broken & BitOf(violation.rule)) == 0) {
      continue;
    }
    if (InDoubt()) {
      findings_.Doubt(BitOf(violation.rule), [&] {
        return absl::StrCat(
            "line ", line, " seems to break ",
            kRules[static_cast<int>(violation.rule)].name, ", but ",
            ownership_in_doubt_
                ? absl::StrCat("the completions of qp ", id_,
                               " cannot be told from those of another QP that "
                               "had its number")
                : absl::StrCat("the repeated wr_ids of qp ", id_,
                               " allow too many matchings to try them all"));
      });
      continue;
    }
    const bool is_loss = !violation.missing.empty() ||
                         violation.rule == Rule::kEventuallyCompletes;
    findings_.Add(
        {violation.rule, violation.clause, id_, violation.side, line,
         is_loss ? std::optional(cqs_[violation.side]) : std::nullopt},
        [&] { return quote(violation); });
  }
}

}  // namespace cq::recordings
