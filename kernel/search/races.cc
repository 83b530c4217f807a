#include "kernel/search/races.h"

#include <algorithm>
#include <span>

namespace cq::kernel {
namespace {

Reductions InUse(Reductions reductions, bool reduces) {
  reductions.critical_sections &= reduces;
  reductions.commuting_primitives &= reduces;
  reductions.unread_memory &= reduces;
  reductions.lookahead &= reduces;
  reductions.lock_queues &= reduces;
  reductions.persistent_sets &= reductions.lookahead;
  reductions.reference_counts &= reduces;
  reductions.racing_windows &= reduces;
  return reductions;
}

// Whole critical sections on one lock commute, unless their accesses conflict.
// But an early one cannot be put off until another thread has the lock, and a
// thread that waits could have gone on.
bool LockConflict(const FootprintEntry& early, const FootprintEntry& other) {
  return (IsLockOperation(early.kind) && other.kind == AccessKind::kLockWait) ||
         (early.kind == AccessKind::kRelease && other.keeps_lock);
}

// For whole transactions. A lock that one of them keeps stays in the way.
bool OrderMatters(const FootprintEntry& mine, const FootprintEntry& theirs) {
  return Conflict(mine.kind, theirs.kind) ||
         (IsLockOperation(mine.kind) &&
          (theirs.kind == AccessKind::kLockWait || theirs.keeps_lock));
}

// Where the lock that guards `access` is released, if that too is early.
const FootprintEntry* EarlyRelease(Footprint footprint,
                                   const FootprintEntry& access,
                                   uint32_t lock) {
  const FootprintEntry* first = nullptr;
  for (const FootprintEntry& entry : footprint) {
    if (entry.kind == AccessKind::kRelease && entry.address == lock &&
        entry.is_early && entry.releases_before >= access.releases_before &&
        (first == nullptr || entry.releases_before < first->releases_before)) {
      first = &entry;
    }
  }
  return first;
}

// Two accesses may reach one field by different paths, or share only a word.
std::string Fields(const std::string& one, const std::string& other) {
  const auto last = [](const std::string& path) {
    return path.substr(path.rfind('.') + 1);
  };
  return one.empty() || other.empty() || last(one) == last(other)
             ? std::ranges::max(one, other, {}, &std::string::size)
             : std::min(one, other) + " and " + std::max(one, other);
}

}  // namespace

Races::Races(const KernelProgram& program, bool reduces)
    : reduces(reduces),
      reductions(InUse(program.reductions, reduces)),
      points(program, gate, reductions.commuting_primitives),
      windows(gate, sharing,
              reductions.racing_windows && program.switch_at == CQ_AT_RACES),
      program_(program),
      threads_(program.threads_in_use) {}

void Races::CheckPair(Footprint footprint, const FootprintEntry& mine,
                      const FootprintEntry& theirs, Comparison& out) {
  out.order_matters |= OrderMatters(mine, theirs);
  if (mine.is_early && LockConflict(mine, theirs)) {
    out.cuts.push_back({mine.thread, mine.point});
  }
  if (!Conflict(mine.kind, theirs.kind)) {
    return;
  }
  const auto locks = lock_sets.Excluding(mine.locks, theirs.locks);
  if (locks.empty() && mine.is_own && theirs.is_own) {
    out.racing_pairs.emplace_back(std::minmax(mine.point, theirs.point));
  }
  if (locks.empty() && !mine.is_moved && !theirs.is_moved) {
    windows.NoteRace(mine);
  }
  if (!mine.is_early) {
    return;
  }
  // While a common lock is held, the other access cannot come in between. So it
  // is enough to let other threads in once the last such lock is released.
  const FootprintEntry* last = &mine;
  for (const uint32_t lock : locks) {
    const FootprintEntry* release = EarlyRelease(footprint, mine, lock);
    if (release == nullptr) {
      return;
    }
    last = release->releases_before >= last->releases_before ? release : last;
  }
  out.cuts.push_back({mine.thread, last->point});
}

void Races::CheckAgainst(Footprint mine, Footprint theirs, Comparison& out) {
  for (const FootprintEntry& access : mine) {
    while (!theirs.empty() && theirs.front().end() <= access.address) {
      theirs = theirs.subspan(1);
    }
    for (const FootprintEntry& other : theirs) {
      if (other.address >= access.end()) {
        break;
      }
      if (other.end() > access.address) {
        CheckPair(mine, access, other, out);
      }
    }
  }
}

Races::Comparison Races::Compare(Footprint one, Footprint other) {
  Comparison comparison;
  CheckAgainst(one, other, comparison);
  CheckAgainst(other, one, comparison);
  // After a cut, the later accesses may turn out not to happen side by side.
  if (comparison.cuts.empty()) {
    for (const auto& pair : comparison.racing_pairs) {
      if (!racing_pairs_.contains(pair)) {
        gate.NoteChange();
        racing_pairs_.insert(pair);
      }
    }
  }
  return comparison;
}

void Races::ShareStack(const Access& access) {
  const MemoryRegion region{access.address, access.address + access.bytes};
  if (std::ranges::none_of(shared_stacks_, [&](const MemoryRegion& known) {
        return known.begin <= region.begin && region.end <= known.end;
      })) {
    gate.NoteChange();
    shared_stacks_.push_back(region);
    ++lesson_count_;
  }
}

bool Races::IsOnSharedStack(const Access& access) const {
  return std::ranges::any_of(std::span(shared_stacks_).first(adopted_stacks_),
                             [&](const MemoryRegion& region) {
                               return access.Overlaps(region.begin, region.end);
                             });
}

void Races::GiveUpOnHooks() {
  if (trusts_hooks_) {
    gate.NoteChange();
    trusts_hooks_ = false;
    ++lesson_count_;
  }
}

void Races::NoteThreads(int threads) {
  if (threads > threads_) {
    gate.NoteChange();
    threads_ = threads;
    ++lesson_count_;
  }
}

void Races::DistrustLoops() {
  lock_queues.DistrustLoops();
  if (has_put_off_) {
    may_put_off_ = false;
    ++lesson_count_;
  }
}

void Races::Adopt() {
  if (lock_sets.lesson_count() != 0) {
    sharing.Forget();
    windows.Forget();
  }
  if (!trusts_hooks_) {
    sharing.Forget();
    windows.StopPruning();
  }
  lock_sets.Adopt();
  windows.Adopt();
  points.Adopt();
  unread.Adopt();
  lock_queues.Adopt();
  counts.Adopt();
  program_.threads_in_use = threads_;
  adopted_stacks_ = shared_stacks_.size();
  has_put_off_ = false;
  racing_pairs_.clear();
  lesson_count_ = 0;
}

void Races::ForgetConflicts() {
  points.Forget();
  sharing.Forget();
  windows.Forget();
  lock_order.Forget();
  racing_pairs_.clear();
}

std::set<Race> Races::List() {
  std::set<Race> races;
  for (const auto& [one, other] : racing_pairs_) {
    const auto location = [&](uint32_t point) {
      return SourceLocation{points[point].place->file,
                            points[point].place->line};
    };
    const auto [first, second] = std::minmax({location(one), location(other)});
    races.insert(
        {first, second, Fields(points[one].field, points[other].field)});
  }
  return races;
}

}  // namespace cq::kernel
