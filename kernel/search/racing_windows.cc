#include "kernel/search/racing_windows.h"

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>

#include "kernel/run/machine.h"

namespace cq::kernel {
namespace {

// Both are sorted. Returns whether `all` has grown.
bool AddRegions(std::span<const MemoryRegion> more,
                std::vector<MemoryRegion>& all) {
  if (std::ranges::includes(all, more)) {
    return false;
  }
  std::vector<MemoryRegion> both;
  std::ranges::set_union(all, more, std::back_inserter(both));
  all.swap(both);
  return true;
}

}  // namespace

uint32_t RacingWindows::NodeAt(int thread) {
  const uint64_t place =
      HashOfCallers(SiteOf(*Machine::memory().frame(thread)));
  const uint64_t variant = 2 * thread + Memory::record(thread).lacks_barrier;
  if (const auto known = numbers_.find(place + variant);
      known != numbers_.end()) {
    return known->second;
  }
  gate_.NoteChange();
  nodes_.emplace_back();
  return numbers_[place + variant] = nodes_.size() - 1;
}

RacingWindows::Point& RacingWindows::PointAt(uint32_t number) {
  points_.resize(std::max<size_t>(points_.size(), number + 1));
  return points_[number];
}

uint8_t RacingWindows::RacesOf(const Node& node) const {
  return !prunes_ ? UINT8_MAX : node.point < 0 ? 0 : points_[node.point].raced;
}

void RacingWindows::BeforeStep(int thread, uint32_t point, const AccessLog& log,
                               Reorderer& reorderer) {
  node_ = NodeAt(thread);
  locks_ = log.locks();
  // The step that commits a store has a point of its own, and no other access.
  if (nodes_[node_].point < 0 && !reorderer.MustCommit(thread)) {
    gate_.NoteChange();
    nodes_[node_].point = point;
    PointAt(point).nodes.push_back(node_);
    Update(node_);
  }
  reorderer.notes_stores = false;
  reorderer.may_delay = !prunes_ || nodes_[node_].in_effect.delays;
  reorderer.may_delay_silent =
      !prunes_ || nodes_[node_].in_effect.delays_silent;
  reorderer.windows.of_thread[thread].Load(
      windows_[Memory::record(thread).window]);
}

void RacingWindows::AfterStep(int thread, bool goes_on, AccessLog& log,
                              Reorderer& reorderer) {
  const Reorderer::Facts& facts = reorderer.facts();
  AddAccess(thread, facts.load, Use::kLoad);
  AddAccess(thread, facts.store,
            facts.is_silent ? Use::kSilentStore : Use::kStore);
  if (!goes_on || Machine::memory().frame(thread) == nullptr) {
    return;
  }
  const uint32_t next = NodeAt(thread);
  if (next != node_ || !facts.commits) {
    AddEdge({next, facts.orders, facts.orders_own_store});
  }

  LoadWindow& window = reorderer.windows.of_thread[thread];
  if ((window.has_bytes() || !nodes_[next].in_effect.wanted.empty()) &&
      reorderer.IsWithinBound()) {
    // A racing load counts only if it finds something new.
    const bool only_loads = facts.load.size() != 0 && facts.store.size() == 0;
    if ((facts.orders & CQ_ORDERS_LOADS) == 0 || !prunes_) {
      Node& node = nodes_[node_];
      const uint8_t kinds = only_loads ? kOther : kOther | kOwn;
      // An access that was assumed not to race stays so in this search.
      window.has_raced |=
          (RacesOf(node) & kinds & ~node.assumed_race_free) != 0;
      if (!window.has_raced && (kinds & ~node.assumed_race_free) != 0) {
        gate_.NoteChange();
        node.assumed_race_free |= kinds;
      }
    }
    Fill(thread, nodes_[next], log, window);
  } else {
    window.Clear();
  }
  Memory::record(thread).window = windows_.Add(window.Save());
}

void RacingWindows::Fill(int thread, Node& next, AccessLog& log,
                         LoadWindow& window) {
  const Memory& memory = Machine::memory();
  window.Forget({Memory::StackTop(thread) - Memory::kStackBytes,
                 memory.LiveFrom(thread)});
  if (window.KeepOnly(next.in_effect.ahead)) {
    gate_.Set(next.has_trimmed);
  }
  if (!window.has_bytes() && next.in_effect.wanted.empty()) {
    window.Clear();
  }
  for (const MemoryRegion& region : next.in_effect.wanted) {
    if (!memory.HasReturned(region.begin) && window.Remember(region)) {
      log.Add(region, AccessKind::kRead);
      log.accesses.back().is_moved = true;
    }
  }
}

void RacingWindows::AddAccess(int thread, MemoryRegion region, Use use) {
  const decltype(accesses_)::key_type access(node_, region.begin, region.size(),
                                             locks_, use);
  if (region.size() == 0 || (use == Use::kStore && nodes_[node_].has_store) ||
      accesses_.contains(access)) {
    return;
  }
  gate_.NoteChange();
  accesses_.insert(access);
  const auto add = [this, number = node_, region, use] {
    Node& node = nodes_[number];
    node.has_store |= use == Use::kStore;
    node.has_silent_store |= use == Use::kSilentStore;
    if (use == Use::kLoad) {
      AddRegions({&region, 1}, node.loads);
    }
    Update(number);
  };
  if (!prunes_) {
    add();
    return;
  }
  sharing_.Watch(FootprintEntry{.address = static_cast<uint32_t>(region.begin),
                                .bytes = static_cast<uint32_t>(region.size()),
                                .locks = locks_,
                                .thread = static_cast<uint8_t>(thread),
                                .kind = use == Use::kStore ? AccessKind::kWrite
                                                           : AccessKind::kRead},
                 /*counts_frees=*/use != Use::kLoad, add);
}

void RacingWindows::AddEdge(const Edge& edge) {
  if (std::ranges::count(nodes_[node_].edges, edge) == 0) {
    gate_.NoteChange();
    nodes_[node_].edges.push_back(edge);
    nodes_[edge.to].predecessors.push_back(node_);
    Update(node_);
  }
}

void RacingWindows::NoteRace(const FootprintEntry& access) {
  const int kind = access.is_own ? kOwn : kOther;
  const int raced = kind | (access.is_after_barrier ? 0 : kind * kOwnUnordered);
  Point& point = PointAt(access.point);
  if ((raced & ~point.raced) == 0) {
    return;
  }
  gate_.NoteChange();
  point.raced |= raced;
  for (const uint32_t node : point.nodes) {
    Update(node);
  }
}

void RacingWindows::Update(uint32_t number) {
  for (std::vector<uint32_t> open = {number}; !open.empty();) {
    Node& node = nodes_[open.back()];
    open.pop_back();
    if (Recompute(node)) {
      open.insert(open.end(), node.predecessors.begin(),
                  node.predecessors.end());
    }
  }
}

// Returns whether its predecessors have to be looked at again.
bool RacingWindows::Recompute(Node& node) {
  const uint8_t races = RacesOf(node);
  bool looks_further = AddRegions(node.loads, node.learnt.ahead);
  bool wants_more = false;
  bool leads_to_load = !prunes_;
  bool reaches_race = (races & (kOwnUnordered | kOtherUnordered)) != 0;
  bool store_meets_race = (races & kOtherUnordered) != 0;
  for (const Edge& edge : node.edges) {
    const Node& next = nodes_[edge.to];
    if ((edge.orders & CQ_ORDERS_LOADS) == 0) {
      looks_further |= AddRegions(next.learnt.ahead, node.learnt.ahead);
      wants_more |= AddRegions(next.learnt.wanted, node.learnt.wanted);
      leads_to_load |= !next.learnt.ahead.empty();
    }
    reaches_race |= next.reaches_race && (edge.orders & CQ_ORDERS_STORES) == 0;
    store_meets_race |= next.reaches_race && !edge.orders_own_store;
  }
  if (races != 0 && leads_to_load) {
    wants_more |= AddRegions(node.learnt.ahead, node.learnt.wanted);
  }
  const auto start = [&](bool has_store, bool& delays) {
    return has_store && store_meets_race && !std::exchange(delays, true);
  };
  bool starts_delaying = prunes_ && start(node.has_store, node.learnt.delays);
  starts_delaying |=
      prunes_ && start(node.has_silent_store, node.learnt.delays_silent);
  if (wants_more || starts_delaying || (looks_further && node.has_trimmed) ||
      (races & node.assumed_race_free) != 0) {
    node.has_lesson = true;
    ++lesson_count_;
  }
  if (looks_further && !node.has_trimmed) {
    node.in_effect.ahead = node.learnt.ahead;
  }
  return std::exchange(node.reaches_race, reaches_race) != reaches_race ||
         looks_further || wants_more;
}

void RacingWindows::Adopt() {
  for (Node& node : nodes_) {
    if (std::exchange(node.has_lesson, false)) {
      node.in_effect = node.learnt;
    }
    node.has_trimmed = false;
    node.assumed_race_free = 0;
  }
  lesson_count_ = 0;
}

void RacingWindows::Forget() {
  nodes_.clear();
  points_.clear();
  numbers_.clear();
  accesses_.clear();
}

void RacingWindows::StopPruning() {
  if (std::exchange(prunes_, false)) {
    Forget();
  }
}

}  // namespace cq::kernel
