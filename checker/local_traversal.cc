#include "checker/local_traversal.h"

#include <utility>

#include "checker/liveness/fair_cycles.h"
#include "checker/liveness/worst_count.h"
#include "core/status_macros.h"

namespace cq {

std::optional<int> LocalTraversal::level_ahead() const {
  const Position position = search_.position();
  return position.expanded == position.level_end
             ? std::optional(position.levels)
             : std::nullopt;
}

absl::StatusOr<std::vector<Step>> LocalTraversal::PathTo(const Key& state) {
  const std::optional<StateId> id = search_.store().Find(state);
  if (!id) {
    return SuccessorsChanged();
  }
  return search_.PathTo(*id);
}

absl::Status LocalTraversal::FindCycles(DutySet duties,
                                        std::map<int, Cycle>& cycles) {
  std::map<int, Lasso> lassos;
  absl::Status status = FindFairCycles(search_, duties, lassos);
  for (auto& [duty, lasso] : lassos) {
    cycles[duty] = {search_.store().KeyOf(lasso.entry), std::move(lasso.loop)};
  }
  return status;
}

absl::StatusOr<std::optional<int64_t>> LocalTraversal::CountWorst(
    int duty, const std::string& property) {
  CQ_ASSIGN_OR_RETURN(const int64_t count, WorstCount(search_, duty, property));
  return count;
}

absl::Status LocalTraversal::Resume(const std::filesystem::path& folder,
                                    std::span<const JournalMark> marks) {
  CQ_ASSIGN_OR_RETURN(journal_, Journal::Open(folder, /*rank=*/0));
  CQ_ASSIGN_OR_RETURN(
      const Position position,
      journal_->Load(marks[0], search_.Columns(), search_.pace().limits()));
  resumed_states_ = search_.store().size();
  return search_.Resume(position);
}

absl::StatusOr<std::vector<JournalMark>> LocalTraversal::Save() {
  CQ_ASSIGN_OR_RETURN(const JournalMark mark,
                      journal_->Save(search_.Columns(), search_.position()));
  return std::vector{mark};
}

Stats LocalTraversal::stats() const {
  const Progress progress = search_.progress();
  return {.states = progress.states,
          .transitions = progress.transitions,
          .depth = progress.depth,
          .peak_rss_bytes = PeakRssBytes(),
          .resumed_states = resumed_states_};
}

}  // namespace cq
