#include "checker/liveness/fair_cycles.h"

#include <algorithm>
#include <bit>
#include <deque>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "checker/liveness/components.h"
#include "checker/liveness/subgraph.h"
#include "core/status_macros.h"

namespace cq {
namespace {

using Edge = Subgraph::Edge;

// The recorded edges, with no labels: enough to rule out nearly every state.
struct CoarseGraph {
  const DutyGraph& graph;
  DutySet duties;

  uint32_t size() const { return graph.duties.size(); }
  bool Has(StateId state) const { return (graph.duties[state] & duties) != 0; }
  uint32_t Degree(StateId state) const {
    return graph.Successors(state).size();
  }
  StateId Successor(StateId state, uint32_t index) const {
    return graph.Successors(state)[index];
  }
};

// A strongly connected set of a subgraph's nodes.
class Component {
 public:
  // `nodes` is sorted.
  Component(const Subgraph& graph, std::span<const uint32_t> nodes)
      : graph_(graph), nodes_(nodes) {}

  bool IsFair() const {
    return std::ranges::all_of(graph_.Edges(entry()), [&](const Edge& edge) {
      return !edge.fair || std::ranges::any_of(nodes_, [&](uint32_t node) {
        return Serves(node, edge.label);
      });
    });
  }

  // The labels of a fair cycle from the entry. Only a step that is enabled at
  // the entry can be enabled throughout, so it visits, for each such step, a
  // node that lacks it or an edge that takes it.
  std::vector<uint32_t> FairLoop() const {
    std::vector<Edge> walk;
    for (const Edge& owed : graph_.Edges(entry())) {
      if (!owed.fair || std::ranges::any_of(walk, [&](const Edge& edge) {
            return edge.label == owed.label ||
                   Find(edge.target, owed.label) == nullptr;
          })) {
        continue;
      }
      Extend(walk, [&](uint32_t node) { return Serves(node, owed.label); });
      if (const Edge* edge = Find(End(walk), owed.label)) {
        walk.push_back(*edge);
      }
    }
    Extend(walk, [&](uint32_t node) { return node == entry(); });
    std::vector<uint32_t> labels(walk.size());
    std::ranges::transform(walk, labels.begin(), &Edge::label);
    return labels;
  }

 private:
  uint32_t entry() const { return nodes_.front(); }

  uint32_t End(const std::vector<Edge>& walk) const {
    return walk.empty() ? entry() : walk.back().target;
  }

  bool Contains(uint32_t node) const {
    return std::ranges::binary_search(nodes_, node);
  }

  const Edge* Find(uint32_t node, uint32_t label) const {
    const std::span<const Edge> edges = graph_.Edges(node);
    const auto edge = std::ranges::find(edges, label, &Edge::label);
    return edge == edges.end() ? nullptr : &*edge;
  }

  // Whether a cycle through `node` can be fair to the step `label`.
  bool Serves(uint32_t node, uint32_t label) const {
    const Edge* edge = Find(node, label);
    return edge == nullptr || Contains(edge->target);
  }

  // Walks on by a shortest path to a node that is `wanted`; there is one.
  void Extend(std::vector<Edge>& walk,
              absl::FunctionRef<bool(uint32_t)> wanted) const {
    const uint32_t start = End(walk);
    absl::flat_hash_map<uint32_t, std::pair<uint32_t, Edge>> came_by;
    std::deque<uint32_t> queue = {start};
    for (; !wanted(queue.front()); queue.pop_front()) {
      for (const Edge& edge : graph_.Edges(queue.front())) {
        if (edge.target != start && Contains(edge.target) &&
            came_by.try_emplace(edge.target, queue.front(), edge).second) {
          queue.push_back(edge.target);
        }
      }
    }
    const auto old_size = std::ssize(walk);
    for (uint32_t node = queue.front(); node != start;
         node = came_by[node].first) {
      walk.push_back(came_by[node].second);
    }
    std::reverse(walk.begin() + old_size, walk.end());
  }

  const Subgraph& graph_;
  std::span<const uint32_t> nodes_;
};

class CycleFinder {
 public:
  CycleFinder(Search& search, DutySet duties, std::map<int, Lasso>& lassos)
      : search_(search),
        duties_(duties),
        lassos_(lassos),
        subgraph_(search),
        components_(subgraph_, search.budget()) {}

  absl::Status Examine(std::span<const StateId> states) {
    DutySet duties = 0;
    for (const StateId state : states) {
      duties |= search_.graph().duties[state] & duties_;
    }
    const StateId nearest = std::ranges::min(states);
    for (const auto& [duty, lasso] : lassos_) {
      if (lasso.entry < nearest) {
        duties &= ~(DutySet{1} << duty);
      }
    }
    if (duties != 0) {
      CQ_RETURN_IF_ERROR(subgraph_.Build(states));
    }
    for (; duties != 0; duties &= duties - 1) {
      const int duty = std::countr_zero(duties);
      subgraph_.KeepOnly(duty);
      CQ_RETURN_IF_ERROR(components_.ForEach([&](std::span<uint32_t> nodes) {
        Consider(duty, nodes);
        return absl::OkStatus();
      }));
    }
    return absl::OkStatus();
  }

 private:
  void Consider(int duty, std::span<uint32_t> nodes) {
    if (nodes.size() == 1) {
      return;
    }
    std::ranges::sort(nodes);
    const StateId entry = subgraph_.StateOf(nodes.front());
    const auto best = lassos_.find(duty);
    const Component component(subgraph_, nodes);
    if ((best != lassos_.end() && best->second.entry < entry) ||
        !component.IsFair()) {
      return;
    }
    Lasso& lasso = lassos_[duty] = {.entry = entry};
    for (const uint32_t label : component.FairLoop()) {
      lasso.loop.push_back(search_.inspector().StepOf(label));
    }
  }

  Search& search_;
  const DutySet duties_;
  std::map<int, Lasso>& lassos_;
  Subgraph subgraph_;
  ComponentFinder<Subgraph> components_;
};

}  // namespace

absl::Status FindFairCycles(Search& search, DutySet duties,
                            std::map<int, Lasso>& lassos) {
  if (duties == 0) {
    return absl::OkStatus();
  }
  CycleFinder finder(search, duties, lassos);
  const CoarseGraph coarse{search.graph(), duties};
  uint32_t visited = 0;
  return ComponentFinder(coarse, search.budget())
      .ForEach([&](std::span<const StateId> states) {
        if (states.size() > 1) {
          return finder.Examine(states);
        }
        return ++visited % 65536 == 0 ? CheckLivenessPace(search)
                                      : absl::OkStatus();
      });
}

}  // namespace cq
