#include "kernel/search/persistent_set.h"

#include <algorithm>
#include <bit>

namespace cq::kernel {
namespace {

// A longer future costs more to look through than it saves.
constexpr int kMostFutureSteps = 32;

}  // namespace

bool PersistentSet::Shrink() {
  int going_on = std::ranges::count_if(chains_, &TransactionChain::goes_on);
  if (going_on < 2) {
    return false;
  }
  conditions_.clear();
  for (int thread = 0; thread < std::ssize(chains_); ++thread) {
    if (chains_[thread].length != 0 && chains_[thread].first.is_blocked) {
      conditions_.push_back({thread, chains_[thread].footprints[0]});
    }
  }
  const size_t blocked = conditions_.size();
  request_duties_ = table_.RequestDuties();
  rows_.resize(kMostFutureSteps);
  bool any = false;
  // Later threads tend to be devices and workers, which soon wait again.
  for (thread_ = std::ssize(chains_) - 1; thread_ >= 0 && going_on > 1;
       --thread_) {
    TransactionChain& chain = chains_[thread_];
    if (!chain.goes_on() || !chain.commutes_with_running) {
      continue;
    }
    steps_left_ = kMostFutureSteps;
    future_.footprints.clear();
    future_.counts.clear();
    conditions_.resize(blocked);
    if (RunsAlone(chain.cuts)) {
      chain.footprints.swap(future_.footprints);
      chain.counts.swap(future_.counts);
      chain.is_put_off = any = true;
      --going_on;
    }
  }
  return any;
}

bool PersistentSet::RunsAlone(uint32_t cuts) {
  if (codec_.values()[thread_] == 0) {
    return LeavesNoDuty(/*is_working=*/false);
  }
  if (steps_left_-- == 0) {
    return false;
  }
  const TransactionTable::Row& found = table_.Find(thread_, cuts);
  const TransactionTable::Row row = found;
  if (row.causes != 0 || row.holders != 0 || row.queue != 0) {
    return false;
  }
  const Outcome* outcome = Outcome::FirstOf(found);
  uint32_t needed_cuts = cuts;
  for (uint32_t i = 0; i < row.outcomes; ++i, outcome = outcome->next()) {
    if (outcome->ends_path || !CommutesWithOthers(outcome->footprint)) {
      return false;
    }
    needed_cuts = WithCutsFor(outcome->footprint, needed_cuts);
  }
  if (needed_cuts != cuts) {
    return RunsAlone(needed_cuts);
  }
  if (row.is_blocked) {
    future_.Add(*Outcome::FirstOf(found));
    return LeavesNoDuty(row.is_working);
  }

  std::vector<uint32_t>& words = rows_[steps_left_];
  words.assign(reinterpret_cast<const uint32_t*>(Outcome::FirstOf(found)),
               reinterpret_cast<const uint32_t*>(outcome));
  outcome = reinterpret_cast<const Outcome*>(words.data());
  for (uint32_t i = 0; i < row.outcomes; ++i, outcome = outcome->next()) {
    future_.Add(*outcome);
    const std::span<const PartChange> changes = outcome->changes();
    const bool is_redundant = outcome->is_reordered && changes.empty();
    if (!is_redundant &&
        !RunsAloneAfter(
            outcome->footprint,
            {const_cast<PartChange*>(changes.data()), changes.size()})) {
      return false;
    }
  }
  return true;
}

bool PersistentSet::RunsAloneAfter(uint32_t footprint,
                                   std::span<PartChange> changes) {
  uint32_t affected = 0;
  for (const Condition& condition : conditions_) {
    if (relations_.Of(footprint, condition.footprint) != Relation::kCommute) {
      affected |= 1 << condition.thread;
    }
  }
  codec_.Exchange(changes);
  bool is_alone = true;
  for (; is_alone && affected != 0; affected &= affected - 1) {
    is_alone = StaysBlocked(std::countr_zero(affected));
  }
  is_alone = is_alone && RunsAlone(/*cuts=*/0);
  codec_.Exchange(changes);
  return is_alone;
}

bool PersistentSet::StaysBlocked(int thread) {
  const TransactionTable::Row& row = table_.Find(thread);
  const Outcome& outcome = *Outcome::FirstOf(row);
  // Another thread's step must not complete what this one's has begun.
  if (!row.is_blocked || row.holders != chains_[thread].first.holders ||
      !CommutesWithOthers(outcome.footprint)) {
    return false;
  }
  future_.Add(outcome);
  conditions_.push_back({thread, outcome.footprint});
  return true;
}

bool PersistentSet::LeavesNoDuty(bool is_working) {
  return (!is_working || chains_[thread_].first.is_working) &&
         (table_.RequestDuties() & ~request_duties_) == 0;
}

bool PersistentSet::CommutesWithOthers(uint32_t footprint) {
  for (int other = 0; other < std::ssize(chains_); ++other) {
    const TransactionChain& chain = chains_[other];
    if (other == thread_ || chain.first.is_blocked) {
      continue;
    }
    for (const uint32_t theirs : chain.footprints) {
      if (relations_.Of(footprint, theirs) != Relation::kCommute) {
        return false;
      }
    }
  }
  return true;
}

uint32_t PersistentSet::WithCutsFor(uint32_t footprint, uint32_t cuts) {
  for (const Condition& condition : conditions_) {
    if (relations_.Of(footprint, condition.footprint) == Relation::kNeedCuts) {
      for (const Races::Cut& cut :
           relations_.CutsOf(footprint, condition.footprint)) {
        cuts = table_.WithCut(cuts, cut.point);
      }
    }
  }
  return cuts;
}

}  // namespace cq::kernel
