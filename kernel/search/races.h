// What the searches of one program have learnt about where its threads
// conflict.
//
// A search takes whole transactions as its steps: see transaction.h. That
// misses nothing if, in every state, the early part of each thread's
// transaction conflicts with nothing in another's. Where it does conflict, the
// transaction has to be cut short: in that state, or by making the point a
// racing one for the next search.
//
// A lesson is a fact that the current search assumed to be false. After one,
// the search is outdated and starts again. Within one search a state always has
// the same successors, whatever has been learnt meanwhile. So workers can
// expand it before they have caught up.

#ifndef CQCHECK_KERNEL_SEARCH_RACES_H_
#define CQCHECK_KERNEL_SEARCH_RACES_H_

#include <cstdint>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "core/result.h"
#include "kernel/run/learning_gate.h"
#include "kernel/search/footprint.h"
#include "kernel/search/lock_order.h"
#include "kernel/search/lock_queues.h"
#include "kernel/search/points.h"
#include "kernel/search/racing_windows.h"
#include "kernel/search/reference_counts.h"
#include "kernel/search/sharing.h"
#include "kernel/search/unread_memory.h"

namespace cq::kernel {

class Races {
 public:
  Races(const KernelProgram& program, bool reduces);

  struct Cut {
    int thread = 0;
    uint32_t point = 0;  // It has to be a racing one.
  };

  struct Comparison {
    bool order_matters = false;
    std::vector<Cut> cuts;
    std::vector<std::pair<uint32_t, uint32_t>> racing_pairs;  // Of points.
  };

  // The footprints are of two threads' transactions from one state.
  Comparison Compare(Footprint one, Footprint other);

  // Own stacks are left out of footprints, except what others have touched.
  void ShareStack(const Access& access);
  bool IsOnSharedStack(const Access& access) const;

  // Some access has no hook, so every point has to be taken for a racing one.
  void GiveUpOnHooks();
  bool trusts_hooks() const { return trusts_hooks_; }

  // A step has used this many threads. Keys include them from the next search
  // on.
  void NoteThreads(int threads);

  // See persistent_set.h.
  bool may_put_off() const { return may_put_off_; }
  void NotePutOff() { gate.Set(has_put_off_); }
  // The search has found a fair loop.
  void DistrustLoops();

  // The search is outdated unless this is 0.
  int lesson_count() const {
    return lesson_count_ + points.lesson_count() + unread.lesson_count() +
           lock_queues.lesson_count() + counts.lesson_count() +
           windows.lesson_count() + lock_sets.lesson_count();
  }
  // Puts what has been learnt into effect, for a new search.
  void Adopt();
  // Forgets the conflicts, when some memory has turned out not to matter.
  void ForgetConflicts();

  // The driver's accesses that this search found side by side, with no lock.
  std::set<Race> List();

  const bool reduces;
  const Reductions reductions;
  LearningGate gate;
  LockSets lock_sets{&gate};
  Points points;
  LockQueues lock_queues{gate, reductions.lock_queues};
  Sharing sharing{gate, points, lock_sets, lock_queues};
  LockOrder lock_order{gate, points};
  UnreadMemory unread{gate};
  ReferenceCounts counts{gate};
  RacingWindows windows;

  // For the walks before a search: the last search's size, and some states in
  // which it learnt something.
  uint64_t searched_states = 0;
  std::vector<std::string> lessons;

 private:
  void CheckAgainst(Footprint mine, Footprint theirs, Comparison& out);
  void CheckPair(Footprint footprint, const FootprintEntry& mine,
                 const FootprintEntry& theirs, Comparison& out);

  const KernelProgram& program_;
  int threads_;
  std::vector<MemoryRegion> shared_stacks_;
  size_t adopted_stacks_ = 0;
  std::set<std::pair<uint32_t, uint32_t>> racing_pairs_;  // Of points.
  bool trusts_hooks_ = true;
  bool may_put_off_ = reductions.persistent_sets;
  bool has_put_off_ = false;  // In this search.
  int lesson_count_ = 0;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_RACES_H_
