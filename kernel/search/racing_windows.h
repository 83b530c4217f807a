// Finds where a reordering can matter, so that a search tries it only there.
//
// A store that is delayed changes nothing unless its thread makes a racing
// access before the next write barrier. A load of an old value changes nothing
// unless the thread has made one since the last read barrier. Otherwise all of
// the thread's accesses in that window could have been made in order, at its
// end or at its start.
//
// So this keeps a graph of each thread's steps. It says which stores to delay,
// and which bytes to read into a LoadWindow at a barrier. Those reads conflict
// as any others do.

#ifndef CQCHECK_KERNEL_SEARCH_RACING_WINDOWS_H_
#define CQCHECK_KERNEL_SEARCH_RACING_WINDOWS_H_

#include <cstdint>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "kernel/run/reorderer.h"
#include "kernel/search/footprint.h"
#include "kernel/search/sharing.h"
#include "kernel/search/string_table.h"

namespace cq::kernel {

class RacingWindows {
 public:
  // Unless it `prunes`, every access counts as a racing one.
  RacingWindows(LearningGate& gate, Sharing& sharing, bool prunes)
      : gate_(gate), sharing_(sharing), prunes_(prunes) {}

  // Call these around each step, whose accesses go to `log`.
  void BeforeStep(int thread, uint32_t point, const AccessLog& log,
                  Reorderer& reorderer);
  void AfterStep(int thread, bool goes_on, AccessLog& log,
                 Reorderer& reorderer);

  // The access conflicts with a concurrent one, and no common lock is held.
  void NoteRace(const FootprintEntry& access);

  int lesson_count() const { return lesson_count_; }
  void Adopt();
  // This goes with Sharing::Forget().
  void Forget();
  void StopPruning();

  // Holds each distinct LoadWindow::Save().
  StringTable& table() { return windows_; }
  uint64_t bytes() const { return arena_.bytes(); }

 private:
  // Which of a point's accesses have raced. The last two are for accesses that
  // come before any write barrier of its step.
  enum Raced : uint8_t {
    kOwn = 1,
    kOther = 2,
    kOwnUnordered = 4,
    kOtherUnordered = 8
  };

  // A silent store changes nothing now, and so matters only to other writers.
  enum class Use : uint8_t { kLoad, kStore, kSilentStore };

  struct Edge {
    uint32_t to;
    int orders;
    bool orders_own_store;

    bool operator==(const Edge&) const = default;
  };

  // What a step at a node reorders. These only ever grow.
  struct Rules {
    std::vector<MemoryRegion> ahead;   // The loads up to the next read barrier.
    std::vector<MemoryRegion> wanted;  // Those loads that follow a race.
    bool delays = false;
    bool delays_silent = false;
  };

  // A thread at one place, with one chain of calls. Its loads and stores are
  // only those that another thread conflicts with.
  struct Node {
    int64_t point = -1;  // Until it has run.
    std::vector<Edge> edges;
    std::vector<uint32_t> predecessors;
    std::vector<MemoryRegion> loads;
    bool has_store = false;
    bool has_silent_store = false;

    bool reaches_race = false;  // Before the next write barrier.
    Rules learnt;
    Rules in_effect;
    bool has_lesson = false;

    // What this search has done here by relying on `in_effect`.
    bool has_trimmed = false;
    uint8_t assumed_race_free = 0;  // A set of Raced.
  };

  struct Point {
    uint8_t raced = 0;
    std::vector<uint32_t> nodes;
  };

  uint32_t NodeAt(int thread);
  Point& PointAt(uint32_t number);
  uint8_t RacesOf(const Node& node) const;
  void AddAccess(int thread, MemoryRegion region, Use use);
  void AddEdge(const Edge& edge);
  void Update(uint32_t number);
  bool Recompute(Node& node);
  void Fill(int thread, Node& next, AccessLog& log, LoadWindow& window);

  LearningGate& gate_;
  Sharing& sharing_;
  bool prunes_;
  std::vector<Node> nodes_;
  std::vector<Point> points_;
  absl::flat_hash_map<uint64_t, uint32_t> numbers_;
  // Each is a node, an address, a size, a set of locks and a use.
  absl::flat_hash_set<std::tuple<uint32_t, uint32_t, uint32_t, uint32_t, Use>>
      accesses_;
  SharedArena arena_;
  StringTable windows_{arena_};
  int lesson_count_ = 0;

  // These describe the step that is being taken.
  uint32_t node_ = 0;
  uint32_t locks_ = 0;
};

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_RACING_WINDOWS_H_
