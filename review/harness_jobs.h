// The work of one harness in a review, as jobs for the workers: each default
// search before and after the series, the judging of each such pair, and
// further attempts on changed lines that did not run.

#ifndef CQCHECK_REVIEW_HARNESS_JOBS_H_
#define CQCHECK_REVIEW_HARNESS_JOBS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/check.h"
#include "checker/searches/plan.h"
#include "checker/searches/worker_pool.h"
#include "core/review.h"
#include "review/attempts.h"
#include "review/cause_lists.h"
#include "review/harness.h"
#include "review/search_cache.h"

namespace cq {

// What the harnesses of one review share.
struct ReviewContext {
  const CheckOptions& options;
  const SearchCache& cache;
  WorkerPool& pool;
  CauseLists& causes;
  std::map<SourceLocation, LineCoverage>& lines;
  std::function<void(const absl::Status&)> on_error;
};

class HarnessJobs {
 public:
  // Both arguments must outlive the result, which must outlive its jobs.
  static absl::StatusOr<std::unique_ptr<HarnessJobs>> Plan(
      const Harness& harness, ReviewContext& context);

  void AddSearches();
  // These two add nothing if all the harness's changed lines have run, or if
  // the user has asked for a single search.
  void AddOtherSettings();
  void AddFuzzing(uint64_t seed);

  // These count the default searches of both sides.
  int searches_done() const;
  int searches() const { return 2 * static_cast<int>(pairs_.size()); }

  // `reason` explains any searches that have not ended.
  HarnessReview Summary(const std::string& reason) const;

 private:
  struct SearchPair {
    std::optional<Result> base;
    std::optional<Result> patched;

    std::optional<Result>& of(SeriesSide side) {
      return side == SeriesSide::kBase ? base : patched;
    }
  };

  HarnessJobs(const Harness& harness, ReviewContext& context)
      : harness_(harness), context_(context) {}

  absl::Status NoteLostSearches();
  std::string KeyOf(size_t index, SeriesSide side) const;
  void AddOneSearch(size_t index, SeriesSide side, bool urgent);
  void AddJudging(size_t index, SeriesSide side);
  void AddAttempt(std::function<absl::StatusOr<AttemptResult>()> attempt);
  void Keep(size_t index, SeriesSide side, Result result);
  void NoteLines(const std::vector<SourceLocation>& lines,
                 LineCoverage coverage);
  void NoteFindings(SeriesSide side, std::vector<JudgedFinding> judged);
  // Returns whether the reason is new.
  bool NoteIncomplete(const std::string& reason);
  void Fail(const absl::Status& status, SeriesSide side);
  bool WantsMoreLines() const;
  Result Merged(SeriesSide side, const std::string& reason) const;

  const Harness& harness_;
  ReviewContext& context_;
  SearchPlan plan_;
  std::vector<std::string> base_options_;  // As Description::load_options.
  std::vector<SearchPair> pairs_;
  std::vector<SourceLocation> changed_lines_;
  int unfinished_jobs_ = 0;  // Searches are not counted.
  HarnessReview summary_;    // The counts and errors so far.
};

}  // namespace cq

#endif  // CQCHECK_REVIEW_HARNESS_JOBS_H_
