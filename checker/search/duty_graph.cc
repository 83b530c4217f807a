#include "checker/search/duty_graph.h"

#include <algorithm>
#include <utility>

namespace cq {

bool DutyGraph::Reserve(std::span<const Batch> batches) {
  size_t parents = 0;
  size_t successors = 0;
  for (const Batch& batch : batches) {
    parents += batch.end - batch.first;
    successors += batch.hashes.size();
  }
  return (recorded_duties_ == 0 || duties.ReserveMore(parents)) &&
         (!has_edges() ||
          (edges_.size() + successors <= UINT32_MAX &&
           edges_.ReserveMore(successors) && fair_counts.ReserveMore(parents) &&
           edge_ends_.ReserveMore(parents) &&
           (!has_ranks_ || owners_.ReserveMore(successors))));
}

// Leaves just the edges that are kept, and notes how many of them are fair.
void DutyGraph::Compact(Batch& batch) {
  Expansion& expansion = batch.expansion;
  StateId* const ids = batch.ids.data();
  Rank* const owners = batch.owners.data();
  uint32_t kept = 0;
  uint32_t first = 0;
  for (size_t parent = 0; parent < expansion.ends.size(); ++parent) {
    const uint32_t end = expansion.ends[parent];
    const uint32_t start = kept;
    uint32_t fair_count = 0;
    if (!has_ranks_) {
      uint32_t fair_end = first;
      for (uint32_t i = first; i < end; ++i) {
        std::swap(ids[i], ids[fair_end]);
        fair_end += expansion.fair.empty() || expansion.fair[i] != 0;
      }
      // Many choices of one action often lead to the same state.
      for (uint32_t i = first; i < end; ++i) {
        ids[kept] = ids[i];
        kept += kept == start || ids[kept] != ids[kept - 1] ? 1 : 0;
        fair_count = i < fair_end ? kept - start : fair_count;
      }
    } else if ((expansion.duties[parent] & cycle_duties_) != 0) {
      for (uint32_t i = first; i < end; ++i, ++kept) {
        ids[kept] = ids[i];
        owners[kept] = owners[i];
      }
    }
    fair_counts[batch.first + parent] = fair_count;
    expansion.ends[parent] = kept;
    first = end;
  }
  batch.ids.resize(kept);
}

void DutyGraph::Record(std::span<Batch> batches, ThreadPool& pool) {
  if (recorded_duties_ == 0 || batches.empty()) {
    return;
  }
  const size_t parents = batches.back().end - batches.front().first;
  duties.ExtendReserved(parents);
  fair_counts.ExtendReserved(has_edges() ? parents : 0);
  pool.ForEach(batches.size(), [&](int /*thread*/, size_t i) {
    std::ranges::transform(
        batches[i].expansion.duties, &duties[batches[i].first],
        [&](DutySet pending) { return pending & recorded_duties_; });
    if (has_edges()) {
      Compact(batches[i]);
    }
  });
  if (!has_edges()) {
    return;
  }
  edge_ends_.ExtendReserved(parents);
  std::vector<uint32_t> starts;
  for (const Batch& batch : batches) {
    starts.push_back(edges_.size());
    edges_.ExtendReserved(batch.ids.size());
    owners_.ExtendReserved(has_ranks_ ? batch.ids.size() : 0);
  }
  pool.ForEach(batches.size(), [&](int /*thread*/, size_t i) {
    const Batch& batch = batches[i];
    std::ranges::transform(batch.expansion.ends, &edge_ends_[batch.first],
                           [&](uint32_t end) { return starts[i] + end; });
    std::ranges::copy(batch.ids, edges_.data() + starts[i]);
    if (has_ranks_) {
      std::copy_n(batch.owners.begin(), batch.ids.size(),
                  owners_.data() + starts[i]);
    }
  });
}

bool DutyGraph::Pad(size_t states) {
  while (duties.size() < states) {
    if (!duties.Push(0) || !fair_counts.Push(0) ||
        !edge_ends_.Push(edges_.size())) {
      return false;
    }
  }
  return true;
}

std::vector<JournalColumn> DutyGraph::Columns() {
  return {ColumnOf(duties, duties.size()),
          ColumnOf(fair_counts, fair_counts.size()),
          ColumnOf(edge_ends_, edge_ends_.size()),
          ColumnOf(edges_, edges_.size()), ColumnOf(owners_, owners_.size())};
}

}  // namespace cq
