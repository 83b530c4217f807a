// A traversal whose states are spread over the ranks of a job, as rank 0 drives
// it. For liveness, it gathers the states that the sieve leaves into a search
// of its own, and judges them as one process would.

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
    cluster_.SendToOthers(EncodeOrder({Task::kEnd, {restarts, has_loop}}));
  }

  Coverage coverage() const override;
  Stats stats() const override;

 private:
  // Replaces `answers_`. Only Ask() fails if a rank's answer is an error.
  absl::Status Collect(const RankRequest& order);
  absl::Status Ask(const RankRequest& order);
  // The numbers of the first rank that has any.
  absl::StatusOr<std::vector<uint64_t>> AskForNumbers(const RankRequest& order);
  // Those of all ranks, in order.
  absl::StatusOr<NumberedKeys> AskForKeys(const RankRequest& order);
  bool AnyBusy() const;

  Progress progress(const char* phase) const;
  absl::Status CheckPace(const char* phase);

  absl::Status Sift(DutySet duties);
  // The states that `task` selects, nearest first, not yet expanded.
  absl::StatusOr<std::unique_ptr<Search>> Gather(Task task, int duty,
                                                 const SearchOptions& options);

  Cluster& cluster_;
  const System& system_;
  SearchOptions options_;  // For the states that it gathers.
  RankWorker member_;
  Limits gathered_limits_;
  std::vector<RankReply> answers_;  // The latest of each rank.
  uint64_t resumed_states_ = 0;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_RANKS_RANKED_TRAVERSAL_H_
