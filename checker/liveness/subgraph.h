// Some of a search's states with their transitions in full, which it gets by
// expanding them again, on all workers. Nodes are numbered in the order of
// their states.

#ifndef CQCHECK_CHECKER_LIVENESS_SUBGRAPH_H_
#define CQCHECK_CHECKER_LIVENESS_SUBGRAPH_H_

#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "checker/search/memory.h"
#include "checker/search/search.h"

namespace cq {

class Subgraph {
 public:
  static constexpr uint32_t kOutside = std::numeric_limits<uint32_t>::max();

  struct Edge {
    uint32_t target;  // A node, or kOutside.
    uint32_t label;
    uint16_t violations;  // Of the property that Build() was given.
    bool fair;
    // As in Inspection::Transition.
    int poll;
    int budget;
  };

  // With kStates, an edge leads to any state of the search, by its own number.
  enum class Targets : uint8_t { kNodes, kStates };

  explicit Subgraph(Search& search, Targets targets = Targets::kNodes)
      : search_(search),
        targets_(targets),
        states_(search.budget()),
        edge_ends_(search.budget()),
        edges_(search.budget()) {}

  absl::Status Build(std::span<const StateId> states,
                     const std::string& counted_property = "");

  StateId StateOf(uint32_t node) const { return states_[node]; }
  const Step& StepOf(uint32_t label) const { return steps_[label]; }

  std::span<const Edge> Edges(uint32_t node) const {
    const size_t first = node == 0 ? 0 : edge_ends_[node - 1];
    return edges_.span().subspan(first, edge_ends_[node] - first);
  }

  // Leaves out, for ComponentFinder, the nodes in which `duty` is not pending.
  void KeepOnly(int duty) { duty_ = duty; }

  uint32_t size() const { return states_.size(); }
  bool Has(uint32_t node) const {
    return (search_.graph().duties[states_[node]] >> duty_ & 1) != 0;
  }
  uint32_t Degree(uint32_t node) const { return Edges(node).size(); }
  uint32_t Successor(uint32_t node, uint32_t index) const {
    const uint32_t target = Edges(node)[index].target;
    return target == kOutside ? node : target;
  }

 private:
  // Some nodes' edges, with the labels of the worker that found them.
  struct EdgeBatch {
    int thread = 0;
    absl::Status status;
    std::vector<Edge> edges;
    std::vector<size_t> ends;
    uint32_t label_count = 0;
  };

  EdgeBatch Inspect(int thread, std::span<const StateId> states,
                    const std::string& counted_property) const;
  absl::Status Append(std::span<const EdgeBatch> batches);
  void AddLabels(int thread, uint32_t count);
  uint32_t NodeOf(const Inspection::Transition& transition) const;

  Search& search_;
  const Targets targets_;
  BudgetedVector<StateId> states_;
  BudgetedVector<size_t> edge_ends_;
  BudgetedVector<Edge> edges_;
  int duty_ = 0;
  std::vector<Step> steps_;
  std::map<std::string, uint32_t> labels_;            // By a step's text.
  std::vector<std::vector<uint32_t>> common_labels_;  // For each worker.
};

// ProgressTracker::Check() for the work that follows the search.
absl::Status CheckLivenessLimits(Search& search);

}  // namespace cq

#endif  // CQCHECK_CHECKER_LIVENESS_SUBGRAPH_H_
