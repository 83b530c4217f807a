// Rank 0's side of a search that is spread over ranks. At its request, all
// ranks run Search::ExpandSlice() together. Levels never mix, so traces are
// shortest, no protocol has to detect the end, and every slice is a consistent
// place to save.
//
// For liveness, rank 0 gathers the states that CycleFilter leaves into a search
// of its own, so that the same code judges fairness as in one process.

#ifndef CQCHECK_CHECKER_RANKS_RANKED_TRAVERSAL_H_
#define CQCHECK_CHECKER_RANKS_RANKED_TRAVERSAL_H_

#include <memory>
#include <vector>

#include "checker/ranks/rank_worker.h"
#include "checker/traversal.h"

namespace cq {

class RankedTraversal final : public Traversal {
 public:
  // The arguments are those of the search, and must outlive this.
  RankedTraversal(Search& search, const System& system,
                  const SearchOptions& options);

  absl::Status Advance(std::vector<SearchDetection>& detections) override;

  absl::StatusOr<std::vector<Step>> PathTo(const Key& state) override;
  absl::StatusOr<Key> KeyOf(StateNumber state) override;

  absl::Status FindCycles(DutySet duties,
                          std::map<int, Cycle>& cycles) override;
  absl::StatusOr<std::vector<HangPath>> FindHangs(DutySet duties,
                                                  HangsBy by) override;
  absl::StatusOr<std::optional<int64_t>> CountWorst(
      int duty, const std::string& property) override;

  absl::Status Resume(const std::filesystem::path& folder,
                      std::span<const JournalMark> marks) override;
  absl::StatusOr<std::vector<JournalMark>> Save() override;

  void End(bool restarts, bool has_loop) override {
    cluster_.SendToOthers(
        EncodeRequest({RankOperation::kEnd, {restarts, has_loop}}));
  }

  Coverage coverage() const override;
  Stats stats() const override;

 private:
  // Both replace `replies_`. Only Ask() fails if a rank's reply is an error.
  absl::Status Collect(const RankRequest& request);
  absl::Status Ask(const RankRequest& request);
  // Returns the numbers of the first rank that has any.
  absl::StatusOr<std::vector<uint64_t>> AskForNumbers(
      const RankRequest& request);
  // Returns the keys of all ranks, in order.
  absl::StatusOr<NumberedKeys> AskForKeys(const RankRequest& request);
  bool AnyBusy() const;

  Progress progress(const char* phase) const;
  absl::Status CheckLimits(const char* phase);

  absl::Status RunCycleFilter(DutySet duties);
  // The states that `operation` selects, nearest first, not yet expanded.
  absl::StatusOr<std::unique_ptr<Search>> Gather(RankOperation operation,
                                                 int duty,
                                                 const SearchOptions& options);

  Cluster& cluster_;
  const System& system_;
  SearchOptions options_;  // For the states that it gathers.
  RankWorker worker_;
  Limits gathered_limits_;
  std::vector<RankReply> replies_;  // The latest of each rank.
  uint64_t resumed_states_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_RANKS_RANKED_TRAVERSAL_H_
