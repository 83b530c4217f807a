#include "checker/local_traversal.h"

#include <utility>

#include "checker/liveness/fair_cycles.h"
#include "checker/liveness/worst_count.h"
#include "support/status_macros.h"

namespace cq {

absl::Status LocalTraversal::Advance(std::vector<SearchDetection>& detections) {
  const absl::Status status = search().ExpandSlice(detections);
  if (const std::optional<StateNumber> faulty_state = search().faulty_state()) {
    return FaultAfter(status, search().inspector(), search().from(),
                      search().PathTo(*faulty_state));
  }
  return !status.ok() || search().position().is_finished()
             ? status
             : search().tracker().Check(search().progress());
}

absl::StatusOr<std::vector<Step>> LocalTraversal::PathTo(const Key& state) {
  const std::optional<StateId> id = search().store().Find(state);
  if (!id) {
    return SuccessorsChanged();
  }
  return search().PathTo(*id);
}

absl::Status LocalTraversal::FindCycles(DutySet duties,
                                        std::map<int, Cycle>& cycles) {
  std::map<int, Lasso> lassos;
  absl::Status status = FindFairCycles(search(), duties, lassos);
  for (auto& [duty, lasso] : lassos) {
    cycles[duty] = {search().store().KeyOf(lasso.entry), std::move(lasso.loop)};
  }
  return status;
}

absl::StatusOr<std::optional<int64_t>> LocalTraversal::CountWorst(
    int duty, const std::string& property) {
  CQ_ASSIGN_OR_RETURN(const int64_t count,
                      WorstCount(search(), duty, property));
  return count;
}

absl::Status LocalTraversal::Resume(const std::filesystem::path& folder,
                                    std::span<const JournalMark> marks) {
  CQ_ASSIGN_OR_RETURN(journal_, Journal::Open(JournalPath(folder, /*rank=*/0)));
  CQ_RETURN_IF_ERROR(journal_->Load(marks[0], search()));
  resumed_states_ = search().position().states;
  return absl::OkStatus();
}

absl::StatusOr<std::vector<JournalMark>> LocalTraversal::Save() {
  CQ_ASSIGN_OR_RETURN(const JournalMark mark, journal_->Save(search()));
  return std::vector{mark};
}

Stats LocalTraversal::stats() const {
  const Progress progress = search().progress();
  return {.states = progress.states,
          .transitions = progress.transitions,
          .depth = progress.depth,
          .parallel_seconds =
              absl::ToDoubleSeconds(search().workers().pool().parallel_time()),
          .peak_rss_bytes = PeakRssBytes(),
          .resumed_states = resumed_states_};
}

}  // namespace cq
