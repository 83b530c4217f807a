#include "kernel/search/lookahead.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <utility>

namespace cq::kernel {
namespace {

using Outcome = TransactionTable::Outcome;
using Row = TransactionTable::Row;

bool MayGoOnAfter(const Row& row, int thread) {
  const std::span<const PartChange> changes = Outcome::FirstOf(row)->changes();
  return row.is_plain && !row.fulfils && !changes.empty() &&
         std::ranges::none_of(changes, [&](const PartChange& change) {
           return std::cmp_equal(change.part, thread) && change.value == 0;
         });
}

}  // namespace

Lookahead::Lookahead(int threads, KeyCodec& codec, TransactionTable& table,
                     Races& races, bool joins)
    : codec_(codec),
      table_(table),
      races_(races),
      joins_(joins),
      chains_(threads) {}

std::span<const TransactionChain> Lookahead::Plan() {
  quiet_thread_ = -1;
  for (int thread = 0; thread < std::ssize(chains_); ++thread) {
    chains_[thread].cuts = 0;
    Begin(thread);
  }
  BeginIfQuiet();
  while (uint32_t again = CompareFirsts()) {
    for (; again != 0; again &= again - 1) {
      Begin(std::countr_zero(again));
    }
  }
  if (joins_ && races_.may_put_off() && persistent_set_.Shrink()) {
    races_.NotePutOff();
  }
  while (growing_ != 0) {
    for (uint32_t rest = growing_; rest != 0; rest &= (rest - 1) & growing_) {
      Extend(std::countr_zero(rest));
    }
  }
  if (joins_) {
    PutOffQueueing();
  }
  CheckCounts();
  return chains_;
}

// No reduction loses a state in which every thread is blocked, so a timer that
// waits for one needs no conflict with the steps that lead there.
void Lookahead::BeginIfQuiet() {
  int waiter = -1;
  for (int thread = 0; thread < std::ssize(chains_); ++thread) {
    const TransactionChain& chain = chains_[thread];
    if (chain.length != 0 && !chain.first.is_blocked &&
        !chain.first.is_optional) {
      return;
    }
    waiter = chain.length != 0 && chain.first.awaits_quiet ? thread : waiter;
  }
  if (waiter >= 0) {
    quiet_thread_ = waiter;
    Begin(waiter);
  }
}

// A waiter is put off only while the holder can go on, so that a hang still has
// its waiters in the queue.
void Lookahead::PutOffQueueing() {
  uint32_t going_on = 0;
  for (int thread = 0; thread < std::ssize(chains_); ++thread) {
    going_on |= uint32_t{chains_[thread].goes_on()} << thread;
  }
  for (TransactionChain& chain : chains_) {
    chain.is_put_off |= chain.length != 0 && chain.first.queue != 0 &&
                        (chain.first.holders & going_on) != 0 &&
                        races_.lock_queues.MayBeSkipped(chain.first.queue);
  }
}

uint32_t Lookahead::CompareFirsts() {
  growing_ = 0;
  uint32_t again = 0;
  for (int thread = 0; thread < std::ssize(chains_); ++thread) {
    growing_ |= uint32_t{chains_[thread].may_go_on} << thread;
    chains_[thread].commutes_with_running = true;
    for (const uint32_t mine : chains_[thread].footprints) {
      for (int other = 0; other < thread; ++other) {
        for (const uint32_t theirs : chains_[other].footprints) {
          const Relation relation = relations_.Of(mine, theirs);
          if (relation != Relation::kCommute) {
            growing_ &= ~(1 << thread | 1 << other);
            chains_[thread].commutes_with_running &=
                chains_[other].first.is_blocked;
            chains_[other].commutes_with_running &=
                chains_[thread].first.is_blocked;
          }
          if (relation == Relation::kNeedCuts) {
            again |= Cut(relations_.CutsOf(mine, theirs));
          }
        }
      }
    }
  }
  return again;
}

uint32_t Lookahead::Cut(std::span<const Races::Cut> needed) {
  uint32_t threads = 0;
  for (const auto [thread, point] : needed) {
    uint32_t& cuts = chains_[thread].cuts;
    const uint32_t before = std::exchange(cuts, table_.WithCut(cuts, point));
    threads |= uint32_t{cuts != before} << thread;
  }
  return threads;
}

void Lookahead::Begin(int thread) {
  TransactionChain& chain = chains_[thread];
  chain.changes.clear();
  chain.change_ends.clear();
  chain.footprints.clear();
  chain.counts.clear();
  chain.changes_in_order = chain.ends_path = chain.is_put_off =
      chain.may_go_on = false;
  chain.length = codec_.values()[thread] != 0 ? 1 : 0;
  if (chain.length == 0) {
    return;
  }
  const Row& row = table_.Find(thread, chain.cuts, thread == quiet_thread_);
  chain.first = row;
  const Outcome* outcome = Outcome::FirstOf(row);
  for (uint32_t i = 0; i < row.outcomes; ++i, outcome = outcome->next()) {
    chain.Add(*outcome);
    if (!outcome->is_reordered) {
      chain.changes_in_order |= outcome->change_count != 0;
      chain.ends_path |= outcome->ends_path;
    }
    if (outcome->change_count != 0) {
      chain.changes.insert(chain.changes.end(), outcome->changes().begin(),
                           outcome->changes().end());
      chain.change_ends.push_back(chain.changes.size());
    }
  }
  chain.may_go_on = joins_ && chain.cuts == 0 && MayGoOnAfter(row, thread);
}

const Row& Lookahead::FindNext(int thread) {
  std::vector<PartChange>& changes = chains_[thread].changes;
  codec_.Exchange(changes);
  const Row& row = table_.Find(thread);
  codec_.Exchange(changes);
  return row;
}

void Lookahead::Extend(int thread) {
  growing_ &= ~(1 << thread);
  if (chains_[thread].is_put_off) {
    return;
  }
  const Row& row = FindNext(thread);
  if (!row.is_plain || row.queue != 0) {
    return;
  }
  const Outcome& outcome = *Outcome::FirstOf(row);
  uint32_t conflicting = 0;
  for (int other = 0; other < std::ssize(chains_); ++other) {
    const TransactionChain& chain = chains_[other];
    for (int i = 0; other != thread && i < std::ssize(chain.footprints); ++i) {
      const Relation relation =
          relations_.Of(outcome.footprint, chain.footprints[i]);
      if (relation == Relation::kCommute) {
        continue;
      }
      if (relation == Relation::kNeedCuts || i + 1 < chain.length ||
          chain.is_put_off) {
        return;
      }
      conflicting |= 1 << other;
    }
  }
  TransactionChain& chain = chains_[thread];
  if (!Join(outcome, chain)) {
    return;
  }
  growing_ &= ~conflicting;
  if (conflicting == 0 && chain.length < kLongestChain &&
      !chain.changes.empty() && MayGoOnAfter(row, thread)) {
    growing_ |= 1 << thread;
  }
}

bool Lookahead::Join(const Outcome& outcome, TransactionChain& chain) {
  joined_.clear();
  // Where both change a part, the first range gives its value.
  std::ranges::set_union(outcome.changes(), chain.changes,
                         std::back_inserter(joined_), {}, &PartChange::part,
                         &PartChange::part);
  std::erase_if(joined_, [&](const PartChange& change) {
    return codec_.values()[change.part] == change.value;
  });
  // The state would look stuck, although a thread that is put off can run.
  if (joined_.empty() &&
      std::ranges::any_of(chains_, &TransactionChain::is_put_off)) {
    return false;
  }
  ++chain.length;
  chain.Add(outcome);
  chain.changes.swap(joined_);
  chain.change_ends.assign(chain.changes.empty() ? 0 : 1, chain.changes.size());
  chain.changes_in_order = !chain.changes.empty();
  return true;
}

void Lookahead::CheckCounts() {
  const auto counts = [](const TransactionChain& chain) {
    return !chain.counts.empty();
  };
  if (std::ranges::count_if(chains_, counts) < 2) {
    return;
  }
  all_uses_.clear();
  for (const TransactionChain& chain : chains_) {
    chain_uses_.clear();
    for (const uint32_t number : chain.counts) {
      for (const CountUse& use : table_.CountsAt(number)) {
        AddCountUse(use, chain_uses_);
      }
    }
    all_uses_.insert(all_uses_.end(), chain_uses_.begin(), chain_uses_.end());
  }
  races_.counts.Check(all_uses_);
}

}  // namespace cq::kernel
