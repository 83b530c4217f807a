#include "recordings/auditor.h"

#include <algorithm>
#include <string>

#include "absl/strings/str_cat.h"
#include "core/configuration.h"

namespace cq::recordings {
namespace {

using Seen = QpAuditor::Seen;

constexpr size_t kMostDestroyedWeight = size_t{1} << 17;
constexpr size_t kMostOverrunNotes = 8;
constexpr size_t kLongestQuotedText = 200;

std::string Quoted(std::string_view text) {
  return std::string(text.substr(0, kLongestQuotedText));
}

}  // namespace

QpAuditor* Auditor::Find(std::optional<Id> qp) {
  const auto found = qp ? qps_.find(*qp) : qps_.end();
  return found == qps_.end() ? nullptr : found->second.get();
}

absl::Status Auditor::Add(const Event& event) {
  ++audit_.events;
  allowance_.Earn();
  ended_ = event.kind == Kind::kEnd || (ended_ && event.kind == Kind::kOther);
  switch (event.kind) {
    case Kind::kCompletion:
      Complete(event);
      break;
    case Kind::kPostSrqRecv:
      if (!event.failed) {
        ++audit_.requests;
        shared_queues_[*event.srq].Add(event.wr_id);
      }
      break;
    case Kind::kCreateQp:
      return event.failed ? absl::OkStatus() : Create(event);
    case Kind::kAsync:
    case Kind::kCmEvent:
      HearNews(event);
      break;
    case Kind::kQuiesce:
    case Kind::kIdle:
      JudgeSilence(event);
      break;
    case Kind::kUnrecorded:
      findings_.Doubt(kEveryRule, [&] {
        return absl::StrCat("line ", event.line,
                            " says that the recorder missed ",
                            Quoted(event.what));
      });
      break;
    case Kind::kMeta:
      Describe(event);
      break;
    case Kind::kEnd:
    case Kind::kOther:
      break;
    default:
      return AddToQp(event);
  }
  return absl::OkStatus();
}

void Auditor::Describe(const Event& meta) {
  versioned_ |= meta.versioned;
  for (const auto& [name, text] :
       {std::pair("Driver", meta.driver), std::pair("Kernel", meta.kernel)}) {
    if (!text.empty() && IndexOf(audit_.source, name) < 0) {
      audit_.source.push_back({name, Quoted(text)});
    }
  }
}

absl::Status Auditor::Create(const Event& event) {
  std::unique_ptr<QpAuditor>& qp = qps_[event.qp];
  if (qp != nullptr) {
    return absl::InvalidArgumentError(absl::StrCat(
        "qp ", event.qp, " is created twice; give each run a log of its own"));
  }
  qp = std::make_unique<QpAuditor>(
      event, event.srq ? &shared_queues_[*event.srq] : nullptr, findings_,
      allowance_);
  live_[event.qp] = qp.get();
  for (const Id cq : {event.send_cq, event.recv_cq}) {
    live_by_cq_.emplace(cq, event.qp);
    if (overrun_cqs_.contains(cq)) {
      qp->Overran(cq);
    }
  }
  return absl::OkStatus();
}

absl::Status Auditor::AddToQp(const Event& event) {
  QpAuditor* qp = Find(event.qp);
  if (qp == nullptr || qp->destroyed()) {
    if (event.failed) {
      return absl::OkStatus();
    }
    return absl::InvalidArgumentError(absl::StrCat(
        "qp ", event.qp,
        qp == nullptr ? " has no create_qp before it" : " has been destroyed"));
  }
  switch (event.kind) {
    case Kind::kModifyQp:
      Modify(*qp, event);
      break;
    case Kind::kQueryQp:
      // Some drivers always say RESET, so no other answer is trusted.
      if (!event.failed && event.state == State::kErr) {
        qp->ShownInError(event);
      }
      break;
    case Kind::kStopping:
      qp->AskedToStop();
      break;
    case Kind::kDestroyQp:
      if (!event.failed) {
        Destroy(*qp, event.qp);
      }
      break;
    default:
      audit_.requests += event.failed ? 0 : 1;
      qp->Posted(event);
  }
  return absl::OkStatus();
}

void Auditor::Complete(const Event& event) {
  ++audit_.completions;
  if (QpAuditor* qp = Find(event.qp)) {
    qp->Completed(event);
    if (event.status == WcStatus::kError) {
      if (QpAuditor* peer = Find(qp->peer())) {
        peer->Faulted();
      }
    }
  } else if (event.qp <= highest_forgotten_) {
    findings_.Doubt(BitOf(Rule::kAtMostOnce), [&] {
      return absl::StrCat("the completion at line ", event.line,
                          " may be for a QP that was destroyed long before, "
                          "which is no longer remembered");
    });
  } else if (!overrun_cqs_.contains(*event.cq)) {
    // A QP that was never made has no requests.
    Event creation = event;
    creation.send_cq = creation.recv_cq = *event.cq;
    QpAuditor(creation, nullptr, findings_, allowance_).Completed(event);
  }
}

void Auditor::Modify(QpAuditor& qp, const Event& event) {
  QpAuditor* peer = Find(event.peer ? event.peer : qp.peer());
  if (peer != nullptr && event.state == State::kErr) {
    peer->AskedToStop();  // On iWARP, that closes the connection.
  }
  if (peer != nullptr && !event.failed) {
    peer->ConnectedFrom(event.qp);
    if (event.state == State::kReset) {
      peer->LoseStep();
    }
  }
  qp.Modified(event);
}

void Auditor::Destroy(QpAuditor& qp, Id id) {
  if (QpAuditor* peer = Find(qp.peer()); peer != nullptr && qp.via_cm()) {
    peer->AskedToStop();
  }
  qp.Destroyed();
  live_.erase(id);
  live_by_cq_.erase({qp.cqs().send, id});
  live_by_cq_.erase({qp.cqs().recv, id});
  while (destroyed_weight_ > kMostDestroyedWeight) {
    const auto [oldest, weight] = destroyed_.front();
    destroyed_.pop_front();
    destroyed_weight_ -= weight;
    Find(oldest)->JudgeFlushes(Seen::kWhatWasPolled);
    qps_.erase(oldest);
    highest_forgotten_ = std::max(highest_forgotten_.value_or(0), oldest);
  }
  destroyed_.emplace_back(id, qp.weight());
  destroyed_weight_ += qp.weight();
  ++destroyed_since_quiesce_;
}

void Auditor::HearNews(const Event& event) {
  if (event.news == News::kHarmless) {
    return;
  }
  if (event.news == News::kCqOverrun) {
    if (!overrun_cqs_.insert(*event.cq).second) {
      return;
    }
    findings_.ExcuseLosses(*event.cq);
    for (const auto& [id, qp] : qps_) {
      qp->Overran(*event.cq);
    }
    if (overrun_cqs_.size() <= kMostOverrunNotes) {
      audit_.notes.push_back(
          absl::StrCat("CQ ", *event.cq, " overran at line ", event.line,
                       ", and is not judged from there on."));
    }
  } else if (!event.has_qp) {
    for (const auto& [id, qp] : qps_) {
      qp->Faulted();
    }
  } else if (QpAuditor* qp = Find(event.qp)) {
    qp->Faulted();
    if (QpAuditor* peer = Find(qp->peer())) {
      peer->Faulted();
    }
    if (event.news == News::kQpInError) {
      qp->ShownInError(event);
    }
  }
}

void Auditor::JudgeSilence(const Event& event) {
  waited_ = true;
  if (event.kind == Kind::kIdle) {
    findings_.AgeLosses(*event.cq);
    for (auto entry = live_by_cq_.lower_bound({*event.cq, 0});
         entry != live_by_cq_.end() && entry->first == event.cq; ++entry) {
      QpAuditor* qp = Find(entry->second);
      qp->JudgeSilence(event, Find(qp->peer()));
    }
    return;
  }
  for (const auto& [id, qp] : live_) {
    qp->CaughtUp();
    qp->JudgeFlushes(Seen::kAll);
    qp->JudgeSilence(event, Find(qp->peer()));
  }
  const size_t recent =
      std::min(std::exchange(destroyed_since_quiesce_, 0), destroyed_.size());
  for (auto entry = destroyed_.end() - recent; entry != destroyed_.end();
       ++entry) {
    Find(entry->first)->JudgeFlushes(Seen::kAll);
  }
  findings_.ConfirmLosses();
}

void Auditor::Finish() {
  std::string& incomplete = audit_.result.incomplete;
  if (!ended_ && incomplete.empty()) {
    // Our recorder always writes one; a log made by other means may not.
    if (versioned_) {
      incomplete = "the log stops early, with no `end` line";
    } else if (audit_.events > 0) {
      audit_.notes.emplace_back(
          "the log has no `end` line, so it may have been cut off.");
    }
  }
  const Seen seen = ended_ ? Seen::kWhatWasPolled : Seen::kPart;
  for (const auto& [id, weight] : destroyed_) {
    Find(id)->JudgeFlushes(seen);
  }
  for (const auto& [id, qp] : live_) {
    qp->JudgeFlushes(seen);
  }
  if (!audit_.error.empty()) {
    findings_.Doubt(kEveryRule, [&] { return std::exchange(incomplete, ""); });
  } else if (audit_.requests + audit_.completions == 0) {
    findings_.Doubt(kEveryRule, [&] {
      return audit_.events == 0 ? "the log is empty"
                                : "the log has no request to judge";
    });
  } else if (!waited_) {
    audit_.notes.emplace_back(
        "the program never waited on an empty CQ, so a completion that never "
        "comes would not show.");
  }
  findings_.Conclude(audit_);
}

}  // namespace cq::recordings
