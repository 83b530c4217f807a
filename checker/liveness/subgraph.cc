#include "checker/liveness/subgraph.h"

#include <algorithm>

#include "support/status_macros.h"

namespace cq {
namespace {

constexpr size_t kStatesInEdgeBatch = 64;
constexpr size_t kEdgeBatchesPerThread = 64;

}  // namespace

absl::Status Subgraph::Build(std::span<const StateId> states,
                             const std::string& counted_property) {
  states_.Truncate(0);
  edge_ends_.Truncate(0);
  edges_.Truncate(0);
  if (!states_.ReserveMore(states.size()) ||
      !edge_ends_.ReserveMore(states.size())) {
    return OutOfMemory();
  }
  for (const StateId state : states) {
    states_.PushReserved(state);
  }
  if (!std::ranges::is_sorted(states)) {
    std::ranges::sort(states_.span());
  }

  Workers& workers = search_.workers();
  for (std::span<const StateId> rest = states_.span(); !rest.empty();) {
    CQ_RETURN_IF_ERROR(CheckLivenessLimits(search_));
    workers.Recruit(rest.size());
    const size_t threads = workers.pool().threads();
    std::vector<EdgeBatch> batches(
        std::min((rest.size() + kStatesInEdgeBatch - 1) / kStatesInEdgeBatch,
                 threads == 1 ? 1 : kEdgeBatchesPerThread * threads));
    workers.pool().ForEach(batches.size(), [&](int thread, size_t i) {
      const std::span<const StateId> own = rest.subspan(i * kStatesInEdgeBatch);
      batches[i] =
          Inspect(thread, own.first(std::min(own.size(), kStatesInEdgeBatch)),
                  counted_property);
    });
    const size_t before = edge_ends_.size();
    CQ_RETURN_IF_ERROR(Append(batches));
    rest = rest.subspan(edge_ends_.size() - before);
  }
  return absl::OkStatus();
}

Subgraph::EdgeBatch Subgraph::Inspect(
    int thread, std::span<const StateId> states,
    const std::string& counted_property) const {
  std::vector<uint64_t> keys;
  Key key;
  for (const StateId state : states) {
    search_.store().ReadKeys(state, state + 1, key);
    keys.insert(keys.end(), key.begin(), key.end());
  }
  std::vector<Inspection> inspections;
  EdgeBatch batch{
      thread, search_.workers().expander(thread).InspectAll(keys, inspections)};
  for (const Inspection& inspection : inspections) {
    for (const Inspection::Transition& transition : inspection.transitions) {
      const auto violations = static_cast<uint16_t>(std::ranges::count(
          transition.violations, counted_property, &Cause::property));
      batch.edges.push_back({NodeOf(transition), transition.label, violations,
                             transition.fair, transition.poll,
                             transition.budget});
      batch.label_count = std::max(batch.label_count, transition.label + 1);
    }
    batch.ends.push_back(batch.edges.size());
  }
  return batch;
}

absl::Status Subgraph::Append(std::span<const EdgeBatch> batches) {
  std::vector<size_t> starts;
  for (const EdgeBatch& batch : batches) {
    CQ_RETURN_IF_ERROR(batch.status);
    if (!edges_.ReserveMore(batch.edges.size())) {
      return OutOfMemory();
    }
    starts.push_back(edges_.size());
    edges_.ExtendReserved(batch.edges.size());
    for (const size_t end : batch.ends) {
      edge_ends_.PushReserved(starts.back() + end);
    }
    AddLabels(batch.thread, batch.label_count);
  }
  search_.workers().pool().ForEach(
      batches.size(), [&](int /*thread*/, size_t i) {
        std::ranges::transform(
            batches[i].edges, edges_.data() + starts[i], [&](Edge edge) {
              edge.label = common_labels_[batches[i].thread][edge.label];
              return edge;
            });
      });
  return absl::OkStatus();
}

void Subgraph::AddLabels(int thread, uint32_t count) {
  common_labels_.resize(std::max<size_t>(common_labels_.size(), thread + 1));
  std::vector<uint32_t>& common = common_labels_[thread];
  while (common.size() < count) {
    const Step& step = search_.workers().expander(thread).StepOf(common.size());
    const auto [entry, added] =
        labels_.try_emplace(StepText(step), steps_.size());
    if (added) {
      steps_.push_back(step);
    }
    common.push_back(entry->second);
  }
}

uint32_t Subgraph::NodeOf(const Inspection::Transition& transition) const {
  const std::optional<StateId> state =
      transition.target ? search_.store().Find(*transition.target)
                        : std::nullopt;
  if (!state || targets_ == Targets::kStates) {
    return state.value_or(kOutside);
  }
  const std::span<const StateId> states = states_.span();
  const auto found = std::ranges::lower_bound(states, *state);
  return found != states.end() && *found == *state ? found - states.begin()
                                                   : kOutside;
}

absl::Status CheckLivenessLimits(Search& search) {
  Progress progress = search.progress();
  progress.phase = "liveness";
  return search.tracker().Check(progress);
}

}  // namespace cq
