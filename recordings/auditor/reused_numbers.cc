#include "recordings/auditor/reused_numbers.h"

#include <algorithm>
#include <utility>

namespace cq::recordings {
namespace {

// Each completion is tried on all of them.
constexpr size_t kMostHolders = 16;

}  // namespace

ReusedNumbers::Holders* ReusedNumbers::Find(Id cq, const QpAuditor& qp) {
  const auto numbers = qp.number() ? by_cq_.find(cq) : by_cq_.end();
  if (numbers == by_cq_.end()) {
    return nullptr;
  }
  const auto found = numbers->second.find(*qp.number());
  return found == numbers->second.end() ? nullptr : &found->second;
}

void ReusedNumbers::Created(QpAuditor& qp) {
  for (const Side side : kSides) {
    const Id cq = qp.cqs()[side];
    if (Holders* holders = Find(cq, qp)) {
      QpAuditor* latest = FindQp(qps_, holders->qps.back());
      if (latest != nullptr && qp.Inherit(*latest, cq)) {
        holders->qps.back() = qp.id();
      }
    }
  }
}

void ReusedNumbers::Destroyed(const QpAuditor& qp) {
  for (const Side side : kSides) {
    const Id cq = qp.cqs()[side];
    if (!qp.number() || !qp.MayCompleteOn(cq)) {
      if (Holders* holders = Find(cq, qp)) {
        std::erase(holders->qps, qp.id());
        if (holders->qps.empty()) {
          by_cq_[cq].erase(*qp.number());
        }
      }
      continue;
    }
    Holders& holders = by_cq_[cq][*qp.number()];
    if (std::ranges::count(holders.qps, qp.id()) == 0) {
      holders.qps.push_back(qp.id());
    }
    if (holders.qps.size() > kMostHolders) {
      holders.qps.erase(holders.qps.begin());
      holders.incomplete = true;
    }
  }
}

void ReusedNumbers::DropInherited(Id cq, const ByNumber& numbers) {
  for (const auto& [number, holders] : numbers) {
    for (const Id id : holders.qps) {
      if (QpAuditor* qp = FindQp(qps_, id)) {
        qp->DropInherited(cq);
      }
    }
  }
}

void ReusedNumbers::Emptied(Id cq) {
  if (const auto numbers = by_cq_.extract(cq)) {
    DropInherited(cq, numbers.mapped());
  }
}

void ReusedNumbers::EmptiedAll() {
  for (const auto& [cq, numbers] : std::exchange(by_cq_, {})) {
    DropInherited(cq, numbers);
  }
}

QpAuditor& ReusedNumbers::OwnerOf(QpAuditor& named, const Event& completion) {
  const Holders* holders = Find(*completion.cq, named);
  if (holders == nullptr ||
      (holders->qps.size() == 1 && holders->qps[0] == named.id())) {
    return named;
  }
  bool incomplete = holders->incomplete;
  std::vector<QpAuditor*> candidates;
  for (const Id id : holders->qps) {
    QpAuditor* qp = FindQp(qps_, id);
    incomplete |= qp == nullptr;
    if (qp != nullptr && qp != &named) {
      candidates.push_back(qp);
    }
  }
  if (candidates.empty() || named.Uses(*completion.cq)) {
    candidates.push_back(&named);
  }
  QpAuditor* owner = candidates.back();
  std::erase_if(candidates,
                [&](QpAuditor* qp) { return !qp->Fits(completion); });
  if (!candidates.empty()) {
    // What a destroyed QP leaves is mostly flushes.
    owner = completion.status == WcStatus::kSuccess ? candidates.back()
                                                    : candidates.front();
  }
  if (incomplete || candidates.size() > 1) {
    owner->DoubtOwnership();
    for (QpAuditor* qp : candidates) {
      qp->DoubtOwnership();
    }
  }
  return *owner;
}

}  // namespace cq::recordings
