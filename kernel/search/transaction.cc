#include "kernel/search/transaction.h"

#include <algorithm>

namespace cq::kernel {
namespace {

// A longer transaction is taken for a loop that may never end.
constexpr int kMostSteps = 10'000;
// Each offer of a reordering is one more choice for the enumerator.
constexpr int kMostOffers = 32;

}  // namespace

Transaction::Transaction(const KernelProgram& program, Machine& machine,
                         Races& races)
    : machine_(machine),
      races_(races),
      log_(Machine::memory(), races.lock_sets),
      merges_(program.switch_at == CQ_AT_RACES && races.trusts_hooks()),
      reorders_(program.reorderings != 0) {
  machine_.log = &log_;
}

Transaction::End Transaction::Run(int thread, StepHandler& handler,
                                  const std::function<void()>& before_step) {
  handler_ = &handler;
  footprint_.clear();
  counts_.clear();
  held_.clear();
  early_entries_ = 0;
  releases_ = 0;
  offers_ = reorderings_ = 0;
  has_delayed_ = log_.is_incomplete = false;
  End end = RunSteps(thread, before_step);
  if (has_delayed_ && end == End::kDone && !Reorderer::IsDelaying(thread)) {
    end = End::kRedundant;
  }
  FinishFootprint();
  if (log_.is_incomplete) {
    races_.GiveUpOnHooks();
  }
  return end;
}

uint32_t Transaction::PointOf(int thread) {
  return races_.points.Of(thread, machine_.reorderer.MustCommit(thread));
}

bool Transaction::Step(int thread, uint32_t point) {
  if (reorders_) {
    races_.windows.BeforeStep(thread, point, log_, machine_.reorderer);
  }
  const bool goes_on = machine_.Step(thread, *this);
  if (reorders_) {
    races_.windows.AfterStep(thread, goes_on, log_, machine_.reorderer);
  }
  return goes_on;
}

Transaction::End Transaction::RunSteps(
    int thread, const std::function<void()>& before_step) {
  Points& points = races_.points;
  const uint32_t first = merges_ ? PointOf(thread) : 0;
  uint32_t second = 0;
  bool has_raced = false;
  bool first_has_chosen = false;
  uint32_t point = first;
  for (steps_ = 0;;) {
    log_.Begin(thread);
    log_.is_after_barrier =
        reorders_ && (Reorderer::OrdersOf(*Machine::memory().frame(thread)) &
                      CQ_ORDERS_STORES) != 0;
    if (!machine_.IsEnabled(thread, others_may_run || steps_ > 0)) {
      holders_ = machine_.HoldersOf(thread);
      NoteTouched(thread);
      if (steps_ > 0) {
        break;
      }
      return Record(thread, point) ? End::kBlocked : End::kVoid;
    }
    if (before_step) {
      before_step();
    }
    if (has_raced) {
      races_.gate.Set(points[point].has_run_as_local);
    } else {
      early_entries_ = footprint_.size();
    }
    has_chosen_ = false;
    machine_.has_fulfilled = false;
    const bool goes_on = Step(thread, point);
    log_.End();
    NoteTouched(thread);
    if ((has_chosen_ && steps_ > 0) || offers_ > kMostOffers) {
      points.Raise(point, ConflictLevel::kFirst);
      return End::kVoid;
    }
    if (!Record(thread, point)) {
      return End::kVoid;
    }
    if (!goes_on) {
      // Other threads could have run before the end.
      if (has_raced) {
        points.Raise(point, ConflictLevel::kShared);
      }
      return End::kFatal;
    }
    if (!merges_ || machine_.has_fulfilled ||
        Machine::memory().frame(thread) == nullptr) {
      return End::kDone;
    }
    first_has_chosen |= has_chosen_;
    has_raced |= (points[point].level >= ConflictLevel::kRacing ||
                  std::ranges::binary_search(cuts, point)) &&
                 !HasOnlyDelayed(thread);
    point = PointOf(thread);
    second = ++steps_ == 1 ? point : second;
    if (points[point].level >=
        (has_raced ? ConflictLevel::kShared : ConflictLevel::kFirst)) {
      break;
    }
    if (steps_ == kMostSteps) {
      points.Raise(point, ConflictLevel::kFirst);
      // Comparing so many accesses would take seconds.
      footprint_.clear();
      early_entries_ = 0;
      return End::kVoid;
    }
  }
  // Fairness owes a turn to each choice that is always on offer, and a loop of
  // several steps does not always offer it.
  if (first_has_chosen && steps_ > 1 && point == first) {
    points.Raise(second, ConflictLevel::kFirst);
  }
  return End::kDone;
}

// No other thread can tell that such a step has been taken, though the same
// step may race when it does not delay.
bool Transaction::HasOnlyDelayed(int thread) const {
  return reorders_ &&
         machine_.reorderer.facts().taken == Reordering::kDelayedStore &&
         std::ranges::all_of(log_.accesses, [&](const Access& access) {
           return access.kind == AccessKind::kNone ||
                  access.kind == AccessKind::kTouch ||
                  (Memory::StackAt(access.address) == thread &&
                   !races_.IsOnSharedStack(access));
         });
}

void Transaction::NoteTouched(int thread) {
  for (const Access& access : log_.accesses) {
    const int stack = Memory::StackAt(access.address);
    if (stack >= 0 && stack != thread && stack < CQ_MAX_THREADS) {
      touched.Add(stack);
    }
    for (uint32_t chunk = access.address - access.address % Memory::kChunkBytes;
         chunk < access.address + access.bytes; chunk += Memory::kChunkBytes) {
      if (stack < 0) {
        touched.Add(chunk);
      }
      touched.Add(chunk + CQ_UNSET_OFFSET);
    }
  }
}

bool Transaction::Record(int thread, uint32_t point) {
  if (!merges_) {
    return true;
  }
  if (races_.reductions.unread_memory && !races_.unread.Filter(log_.accesses)) {
    return false;
  }
  if (races_.reductions.reference_counts) {
    races_.counts.Classify(log_.accesses, counts_);
  }
  for (const Access& access : log_.accesses) {
    const int stack = Memory::StackAt(access.address);
    if (access.kind == AccessKind::kNone || stack >= CQ_MAX_THREADS ||
        (stack == thread && !races_.IsOnSharedStack(access) &&
         !IsLockOperation(access.kind))) {
      continue;
    }
    if (stack >= 0 && stack != thread) {
      races_.ShareStack(access);
    }
    footprint_.push_back(
        FootprintEntry{.address = access.address,
                       .bytes = access.bytes,
                       .point = point,
                       .locks = access.locks,
                       .releases_before = releases_,
                       .is_after_barrier = reorders_ && access.is_after_barrier,
                       .is_moved = access.is_moved,
                       .thread = static_cast<uint8_t>(thread),
                       .kind = access.kind,
                       .is_own = access.is_own,
                       .is_shared = access.is_shared});
    if (IsLockOperation(access.kind)) {
      RecordLock(access, point);
    }
  }
  return true;
}

void Transaction::RecordLock(const Access& access, uint32_t point) {
  if (!races_.reductions.critical_sections) {
    races_.points.Raise(point, ConflictLevel::kRacing);
  }
  if (access.kind == AccessKind::kRelease) {
    ++releases_;
    const auto lock =
        std::ranges::find(held_, access.address, &HeldLock::address);
    if (lock != held_.end()) {
      footprint_[lock->entry].keeps_lock = false;
      held_.erase(lock);
    }
    return;
  }
  for (const HeldLock& outer : held_) {
    races_.lock_order.Add(outer.address, outer.point, access.address);
  }
  if (access.kind == AccessKind::kAcquire) {
    footprint_.back().keeps_lock = true;
    held_.push_back({access.address, point, footprint_.size() - 1});
  }
}

void Transaction::FinishFootprint() {
  for (FootprintEntry& entry : std::span(footprint_).first(early_entries_)) {
    entry.is_early = true;
  }
  SortEntries(footprint_);
}

int64_t Transaction::Choose(const abi::Choice& choice) {
  has_chosen_ = true;
  return steps_ == 0 ? handler_->Choose(choice) : choice.low;
}

bool Transaction::Reorders(Reordering reordering) {
  const bool delays = reordering == Reordering::kDelayedStore;
  if (++offers_ > kMostOffers || !handler_->Reorders(reordering)) {
    return false;
  }
  ++reorderings_;
  has_delayed_ |= delays;
  return true;
}

void Transaction::Violated(const LocatedCause& violation, bool fatal) {
  handler_->Violated(violation, fatal);
}

}  // namespace cq::kernel
