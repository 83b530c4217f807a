#include "checker/ranks/cycle_filter.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "support/status_macros.h"

namespace cq {

CycleFilter::CycleFilter(Cluster& cluster, Search& search, DutySet duties)
    : cluster_(cluster),
      search_(search),
      duties_(duties),
      entries_(search.budget()),
      flood_(search.budget()),
      peeled_(search.budget()) {}

bool CycleFilter::Reserve() {
  const std::span<const DutySet> pending = search_.graph().duties.span();
  if (!entries_.ReserveMore(pending.size())) {
    return false;
  }
  size_t waiting = 0;
  for (const DutySet duties : pending) {
    entries_.PushReserved((duties & duties_) != 0 ? kWaiting : kOut);
    waiting += entries_.back() == kWaiting ? 1 : 0;
  }
  return flood_.ReserveMore(waiting) && peeled_.ReserveMore(waiting);
}

void CycleFilter::StartFlood(int level) {
  for (const StateId state : flood_.span()) {
    entries_[state] = MayBeOnCycle(state) ? kKept : kOut;
  }
  flood_.Truncate(0);
  peeling_ = false;
  next_ = 0;
  const StateId end = search_.partition().LevelStart(level + 1);
  for (StateId state = search_.partition().LevelStart(level); state < end;
       ++state) {
    if (entries_[state] == kWaiting) {
      entries_[state] = kFlooded;
      flood_.PushReserved(state);
    }
  }
}

void CycleFilter::StartPeeling() {
  peeled_.Truncate(0);
  peeling_ = true;
  next_ = 0;
  for (const StateId state : flood_.span()) {
    if (entries_[state] == kFlooded) {
      peeled_.PushReserved(state);
    }
  }
}

absl::Status CycleFilter::Step() {
  constexpr size_t kStatesInStep = 8192;
  const std::span<const StateId> queue = (peeling_ ? peeled_ : flood_).span();
  std::vector<std::vector<StateId>> targets(cluster_.size());
  for (const size_t end = std::min(queue.size(), next_ + kStatesInStep);
       next_ < end; ++next_) {
    const std::span<const StateId> ids =
        search_.graph().Successors(queue[next_]);
    const std::span<const Rank> ranks = search_.graph().Owners(queue[next_]);
    for (size_t edge = 0; edge < ids.size(); ++edge) {
      targets[ranks[edge]].push_back(ids[edge]);
    }
  }
  std::vector<std::string> messages(targets.size());
  for (size_t rank = 0; rank < targets.size(); ++rank) {
    messages[rank] = BytesOf(std::span(targets[rank]));
  }
  CQ_ASSIGN_OR_RETURN(messages, cluster_.Exchange(std::move(messages)));
  for (const std::string& message : messages) {
    for (const StateId state : ItemsOf<StateId>(message)) {
      peeling_ ? Release(state) : Reach(state);
    }
  }
  return absl::OkStatus();
}

void CycleFilter::Reach(StateId state) {
  uint32_t& entry = entries_[state];
  if (entry == kWaiting) {
    entry = kFlooded;
    flood_.PushReserved(state);
  }
  if (entry != kOut && entry != kKept) {
    ++entry;
  }
}

void CycleFilter::Release(StateId state) {
  uint32_t& entry = entries_[state];
  if (entry == kOut || entry == kKept) {
    return;
  }
  if (--entry == kFlooded) {
    peeled_.PushReserved(state);
  }
}

}  // namespace cq
