#include "recordings/auditor/auditor.h"

#include <algorithm>
#include <string>
#include <vector>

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

absl::Status Auditor::Add(const Event& event) {
  ++audit_.events;
  budget_.Earn();
  work_limit_.Earn();
  ended_ = event.kind == Kind::kEnd || (ended_ && event.kind == Kind::kOther);
  switch (event.kind) {
    case Kind::kCompletion:
      Complete(event);
      break;
    case Kind::kPostSrqRecv:
      if (!event.failed) {
        ++audit_.requests;
        SharedQueue& shared = shared_queues_[*event.srq];
        shared.Add(event.wr_id);
        schedule_.Refilled(shared);
      }
      break;
    case Kind::kCreateQp:
      return event.failed ? absl::OkStatus() : Create(event);
    case Kind::kAsync:
    case Kind::kCmEvent:
      AddAsyncEvent(event);
      break;
    case Kind::kQuiesce:
    case Kind::kIdle:
      JudgeSilence(event);
      break;
    case Kind::kEmpty:
      reused_numbers_.Emptied(*event.cq);
      break;
    case Kind::kUnrecorded:
      NoteUnrecorded(event);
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
      budget_);
  modified_since_fault_.insert(event.qp);
  for (const Id cq : {event.send_cq, event.recv_cq}) {
    qps_by_cq_.emplace(cq, event.qp);
    if (unjudged_cqs_.contains(cq)) {
      qp->StopJudging(cq);
    }
  }
  reused_numbers_.Created(*qp);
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
        Destroy(*qp);
      }
      break;
    default:
      audit_.requests += event.failed ? 0 : 1;
      qp->Posted(event);
  }
  Changed(*qp, event);
  return absl::OkStatus();
}

void Auditor::Complete(const Event& event) {
  ++audit_.completions;
  if (QpAuditor* named = Find(event.qp)) {
    QpAuditor& qp = reused_numbers_.OwnerOf(*named, event);
    QpAuditor* earlier = Find(qp.Completed(event));
    QpAuditor* peer =
        event.status == WcStatus::kSuccess ? nullptr : Find(qp.peer());
    if (event.status == WcStatus::kError && peer != nullptr) {
      peer->Faulted();
    }
    if (event.status == WcStatus::kError && earlier != nullptr) {
      FaultBothEnds(*earlier);
    }
    if (peer != nullptr && peer->abandoned()) {
      qp.Faulted();  // The log may lack the reason.
    }
    Changed(qp, event);
  } else if (event.qp <= highest_forgotten_) {
    findings_.Doubt(BitOf(Rule::kAtMostOnce), [&] {
      return absl::StrCat("the completion at line ", event.line,
                          " may be for a QP that was destroyed long before, "
                          "which is no longer remembered");
    });
  } else if (!unjudged_cqs_.contains(*event.cq)) {
    // A QP that was never made has no requests.
    Event creation = event;
    creation.send_cq = creation.recv_cq = *event.cq;
    QpAuditor(creation, nullptr, findings_, budget_).Completed(event);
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
  modified_since_fault_.insert(qp.id());
}

void Auditor::Destroy(QpAuditor& qp) {
  if (QpAuditor* peer = Find(qp.peer()); peer != nullptr && qp.via_cm()) {
    peer->AskedToStop();
  }
  qp.Destroyed();
  schedule_.Remove(qp);
  reused_numbers_.Destroyed(qp);
  while (destroyed_weight_ > kMostDestroyedWeight) {
    const auto [oldest, weight] = destroyed_.front();
    destroyed_.pop_front();
    destroyed_weight_ -= weight;
    Forget(*Find(oldest));
  }
  destroyed_.emplace_back(qp.id(), qp.weight());
  destroyed_weight_ += qp.weight();
  ++destroyed_since_quiesce_;
}

void Auditor::Forget(QpAuditor& qp) {
  const Id id = qp.id();
  qp.JudgeFlushes(Seen::kWhatWasPolled);
  for (const Side side : kSides) {
    qps_by_cq_.erase({qp.cqs()[side], id});
  }
  changed_since_silence_.erase(id);
  modified_since_fault_.erase(id);
  qps_.erase(id);
  highest_forgotten_ = std::max(highest_forgotten_.value_or(0), id);
}

void Auditor::Changed(QpAuditor& qp, const Event& event) {
  changed_since_silence_.insert(qp.id());
  if (work_limit_.Exceeded()) {
    qp.Abandon();
    findings_.Doubt(kEveryRule, [&] {
      return absl::StrCat("qp ", qp.id(), " is not judged from line ",
                          event.line,
                          " on, since following its requests takes too long");
    });
  }
}

void Auditor::FaultBothEnds(QpAuditor& qp) {
  qp.Faulted();
  if (QpAuditor* peer = Find(qp.peer())) {
    peer->Faulted();
  }
}

bool Auditor::StopJudging(Id cq) {
  if (!unjudged_cqs_.insert(cq).second) {
    return false;
  }
  for (auto entry = qps_by_cq_.lower_bound({cq, 0});
       entry != qps_by_cq_.end() && entry->first == cq; ++entry) {
    Find(entry->second)->StopJudging(cq);
  }
  return true;
}

void Auditor::NoteUnrecorded(const Event& event) {
  findings_.Doubt(kEveryRule, [&] {
    return absl::StrCat("line ", event.line, " says that the recorder missed ",
                        Quoted(event.what));
  });
  if (event.cq) {
    StopJudging(*event.cq);
  }
  if (QpAuditor* qp = event.has_qp ? Find(event.qp) : nullptr) {
    qp->Abandon();
  }
}

void Auditor::AddAsyncEvent(const Event& event) {
  if (event.effect == AsyncEffect::kHarmless) {
    return;
  }
  if (event.effect == AsyncEffect::kCqOverrun) {
    findings_.ExcuseLosses(*event.cq);
    if (StopJudging(*event.cq) && ++overruns_ <= kMostOverrunNotes) {
      audit_.notes.push_back(
          absl::StrCat("CQ ", *event.cq, " overran at line ", event.line,
                       ", and is not judged from there on."));
    }
  } else if (!event.has_qp) {
    // Only a modify makes a QP forget a fault.
    for (const Id id : std::exchange(modified_since_fault_, {})) {
      Find(id)->Faulted();
    }
  } else if (QpAuditor* qp = Find(event.qp)) {
    FaultBothEnds(*qp);
    if (event.effect == AsyncEffect::kQpInError) {
      qp->ShownInError(event);
      Changed(*qp, event);
    }
  }
}

void Auditor::JudgeSilence(const Event& silence, QpAuditor& qp) {
  const QpAuditor* peer = Find(qp.peer());
  if (silence.kind == Kind::kQuiesce) {
    qp.CaughtUp();
    if (qp.JudgeFlushes(Seen::kAll)) {
      Changed(qp, silence);
    }
    const SharedQueue* shared = peer != nullptr ? peer->shared() : nullptr;
    if (shared != nullptr && shared->exact() && !shared->SurelyHasAny()) {
      schedule_.AddUntilRefilled(qp, *shared);
    }
  } else if (silence.cq == qp.cqs().send && silence.idle_ms < qp.PatienceMs()) {
    schedule_.AddAfter(qp, qp.PatienceMs());
  }
  if (qp.JudgeSilence(silence, peer)) {
    Changed(qp, silence);
  }
}

void Auditor::JudgeSilence(const Event& silence) {
  waited_ = true;
  if (silence.kind == Kind::kIdle) {
    findings_.AgeLosses(*silence.cq);
    reused_numbers_.Emptied(*silence.cq);
  } else {
    reused_numbers_.EmptiedAll();
  }
  for (const Id id : std::exchange(changed_since_silence_, {})) {
    QpAuditor* qp = Find(id);
    for (const QpAuditor* end : {qp, Find(qp->peer())}) {
      if (end != nullptr && !end->destroyed()) {
        schedule_.Add(*end);
      }
    }
  }
  for (const Id id : schedule_.TakeDue(silence)) {
    if (QpAuditor* qp = Find(id); qp != nullptr && !qp->destroyed()) {
      JudgeSilence(silence, *qp);
    }
  }
  if (silence.kind == Kind::kIdle) {
    return;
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
    // Our recorder always writes an `end` line; a log made by other means may
    // not.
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
  std::vector<Id> live;
  for (const auto& [id, qp] : qps_) {
    if (!qp->destroyed()) {
      live.push_back(id);
    }
  }
  std::ranges::sort(live);  // So that findings are in order too.
  for (const Id id : live) {
    Find(id)->JudgeFlushes(seen);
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
