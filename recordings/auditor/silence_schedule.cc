#include "recordings/auditor/silence_schedule.h"

#include <utility>

namespace cq::recordings {

void SilenceSchedule::Add(const QpAuditor& qp) {
  at_quiesce_.insert(qp.id());
  for (const Side side : kSides) {
    at_idle_.emplace(qp.cqs()[side], 0, qp.id());
  }
}

void SilenceSchedule::AddAfter(const QpAuditor& qp, uint64_t idle_ms) {
  CancelWait(qp);
  wait_ms_[qp.id()] = idle_ms;
  at_idle_.emplace(qp.cqs().send, idle_ms, qp.id());
}

void SilenceSchedule::CancelWait(const QpAuditor& qp) {
  if (const auto wait = wait_ms_.extract(qp.id())) {
    at_idle_.erase({qp.cqs().send, wait.mapped(), qp.id()});
  }
}

void SilenceSchedule::Remove(const QpAuditor& qp) {
  CancelWait(qp);
  at_quiesce_.erase(qp.id());
  for (const Side side : kSides) {
    at_idle_.erase({qp.cqs()[side], 0, qp.id()});
  }
}

std::set<Id> SilenceSchedule::TakeDue(const Event& silence) {
  if (silence.kind == Kind::kQuiesce) {
    for (const SharedQueue* shared : std::exchange(refilled_, {})) {
      if (shared->SurelyHasAny()) {
        const auto senders = starved_.extract(shared);
        at_quiesce_.insert(senders.mapped().begin(), senders.mapped().end());
      }
    }
    return std::exchange(at_quiesce_, {});
  }
  std::set<Id> due;
  auto entry = at_idle_.lower_bound({*silence.cq, 0, 0});
  const auto end =
      at_idle_.upper_bound({*silence.cq, silence.idle_ms, UINT64_MAX});
  for (; entry != end; entry = at_idle_.erase(entry)) {
    due.insert(std::get<2>(*entry));
  }
  return due;
}

}  // namespace cq::recordings
