#include "checker/liveness/fair_cycles.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "absl/functional/function_ref.h"
#include "checker/liveness/components.h"
#include "checker/liveness/subgraph.h"
#include "support/status_macros.h"

namespace cq {
namespace {

using Edge = Subgraph::Edge;

constexpr size_t kMostStatesAtOnce = 64 << 10;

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
  Component(const Subgraph& graph, std::span<const uint32_t> nodes,
            MemoryBudget& budget)
      : graph_(graph), nodes_(nodes), budget_(budget) {}

  bool IsFair() const {
    int judged_poll = -1;
    return std::ranges::all_of(graph_.Edges(entry()), [&](const Edge& edge) {
      if (edge.poll >= 0) {
        return std::exchange(judged_poll, edge.poll) == edge.poll ||
               PlanFor(edge.poll).has_value();
      }
      return !edge.fair || IsServed(edge.label);
    });
  }

  // The labels of a fair cycle from the entry. Only a step that is enabled at
  // the entry can be enabled throughout, so it visits, for each such step, a
  // node that lacks it or an edge that takes it.
  absl::StatusOr<std::vector<uint32_t>> FairLoop() const {
    std::vector<Edge> walk;
    std::map<int, int> budgets;
    for (const Edge& owed : graph_.Edges(entry())) {
      if (owed.poll >= 0 && !budgets.contains(owed.poll)) {
        const PollPlan plan = PlanFor(owed.poll).value();
        budgets[owed.poll] = plan.edge != nullptr ? plan.edge->budget : 0;
        CQ_RETURN_IF_ERROR(
            Extend(walk, [&](uint32_t node) { return node == plan.node; }));
        if (plan.edge != nullptr) {
          walk.push_back(*plan.edge);
        }
      }
      if (!owed.fair || (owed.poll >= 0 && owed.budget != budgets[owed.poll]) ||
          std::ranges::any_of(walk, [&](const Edge& edge) {
            return edge.label == owed.label ||
                   Find(edge.target, owed.label) == nullptr;
          })) {
        continue;
      }
      CQ_RETURN_IF_ERROR(Extend(
          walk, [&](uint32_t node) { return Serves(node, owed.label); }));
      if (const Edge* edge = Find(End(walk), owed.label)) {
        walk.push_back(*edge);
      }
    }
    CQ_RETURN_IF_ERROR(
        Extend(walk, [&](uint32_t node) { return node == entry(); }));
    std::vector<uint32_t> labels(walk.size());
    std::ranges::transform(walk, labels.begin(), &Edge::label);
    return labels;
  }

 private:
  // How a cycle is fair to a poll: at `node` it takes `edge`, whose budget it
  // keeps to; or, with no edge, the poll is not enabled there.
  struct PollPlan {
    uint32_t node;
    const Edge* edge;
  };

  uint32_t entry() const { return nodes_.front(); }

  bool IsServed(uint32_t label) const {
    return std::ranges::any_of(
        nodes_, [&](uint32_t node) { return Serves(node, label); });
  }

  std::optional<PollPlan> PlanFor(int poll) const {
    for (const uint32_t node : nodes_) {
      const std::span<const Edge> edges = graph_.Edges(node);
      if (std::ranges::count(edges, poll, &Edge::poll) == 0) {
        return PollPlan{node, nullptr};
      }
      for (const Edge& edge : edges) {
        if (edge.poll == poll && Contains(edge.target) &&
            std::ranges::all_of(graph_.Edges(entry()), [&](const Edge& owed) {
              return owed.poll != poll || owed.budget != edge.budget ||
                     IsServed(owed.label);
            })) {
          return PollPlan{node, &edge};
        }
      }
    }
    return std::nullopt;
  }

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

  // Extends `walk` by a shortest path to a `wanted` node, which must exist.
  absl::Status Extend(std::vector<Edge>& walk,
                      absl::FunctionRef<bool(uint32_t)> wanted) const {
    struct Visit {
      uint32_t previous;  // A place in the queue.
      Edge edge;
    };
    BudgetedVector<Visit> queue(budget_);
    BudgetedVector<bool> queued(budget_);
    if (!queue.ReserveMore(nodes_.size()) ||
        !queued.AssignZeroes(graph_.size())) {
      return OutOfMemory();
    }
    queue.PushReserved({0, {.target = End(walk)}});
    queued[End(walk)] = true;
    uint32_t place = 0;
    for (; !wanted(queue[place].edge.target); ++place) {
      for (const Edge& edge : graph_.Edges(queue[place].edge.target)) {
        if (Contains(edge.target) &&
            !std::exchange(queued[edge.target], true)) {
          queue.PushReserved({place, edge});
        }
      }
    }
    const auto old_size = std::ssize(walk);
    for (; place != 0; place = queue[place].previous) {
      walk.push_back(queue[place].edge);
    }
    std::reverse(walk.begin() + old_size, walk.end());
    return absl::OkStatus();
  }

  const Subgraph& graph_;
  std::span<const uint32_t> nodes_;
  MemoryBudget& budget_;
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
      CQ_RETURN_IF_ERROR(components_.ForEach(
          [&](std::span<uint32_t> nodes) { return Consider(duty, nodes); }));
    }
    return absl::OkStatus();
  }

 private:
  absl::Status Consider(int duty, std::span<uint32_t> nodes) {
    if (nodes.size() == 1) {
      return absl::OkStatus();
    }
    std::ranges::sort(nodes);
    const StateId entry = subgraph_.StateOf(nodes.front());
    const auto best = lassos_.find(duty);
    const Component component(subgraph_, nodes, search_.budget());
    if ((best != lassos_.end() && best->second.entry < entry) ||
        !component.IsFair()) {
      return absl::OkStatus();
    }
    CQ_ASSIGN_OR_RETURN(const std::vector<uint32_t> labels,
                        component.FairLoop());
    Lasso& lasso = lassos_[duty] = {.entry = entry};
    for (const uint32_t label : labels) {
      lasso.loop.push_back(subgraph_.StepOf(label));
    }
    return absl::OkStatus();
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
  // Components arrive farthest first, so they are listed and then examined in
  // reverse: a near fair cycle spares the work on all the rest.
  BudgetedVector<StateId> members(search.budget());
  BudgetedVector<uint32_t> starts(search.budget());
  const CoarseGraph coarse{search.graph(), duties};
  uint32_t visited = 0;
  const auto list = [&](std::span<const StateId> states) {
    if (states.size() > 1) {
      if (!starts.Push(members.size()) || !members.ReserveMore(states.size())) {
        return OutOfMemory();
      }
      for (const StateId state : states) {
        members.PushReserved(state);
      }
    }
    return ++visited % 65536 == 0 ? CheckLivenessLimits(search)
                                  : absl::OkStatus();
  };
  CQ_RETURN_IF_ERROR(ComponentFinder(coarse, search.budget()).ForEach(list));

  CycleFinder finder(search, duties, lassos);
  // Most are small, so several are taken together, for all workers to share.
  for (size_t most = 1; !starts.empty();
       most = std::min(2 * most, kMostStatesAtOnce)) {
    size_t first = 0;
    do {
      first = starts.back();
      starts.Truncate(starts.size() - 1);
    } while (!starts.empty() && members.size() - starts.back() <= most);
    CQ_RETURN_IF_ERROR(finder.Examine(members.span().subspan(first)));
    members.Truncate(first);
  }
  return absl::OkStatus();
}

}  // namespace cq
