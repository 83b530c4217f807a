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
  // Both must outlive it, and it must outlive its jobs.
  static absl::StatusOr<std::unique_ptr<HarnessJobs>> Plan(
      const Harness& harness, ReviewContext& context);

  void AddSearches();
  // These add nothing if all its changed lines have run, or if the user has
  // asked for one search.
  void AddOtherSettings();
  void AddFuzzing(uint64_t seed);

  // Of its default searches on both sides: how many have ended, and of how
  // many.
  int searches_done() const;
  int searches() const { return 2 * static_cast<int>(pairs_.size()); }

  // `reason` is why any that have not ended never will.
  HarnessReview Summary(const std::string& reason) const;

 private:
  struct Pair {
    std::optional<Result> base;
    std::optional<Result> patched;

    std::optional<Result>& of(Version version) {
      return version == Version::kBase ? base : patched;
    }
  };

  HarnessJobs(const Harness& harness, ReviewContext& context)
      : harness_(harness), context_(context) {}

  absl::Status NoteLostSearches();
  std::string KeyOf(size_t index, Version version) const;
  void AddOneSearch(size_t index, Version version, bool urgent);
  void AddJudging(size_t index, Version version);
  void AddAttempt(std::function<absl::StatusOr<Attempt>()> attempt);
  void Keep(size_t index, Version version, Result result);
  void NoteLines(const std::vector<SourceLocation>& lines,
                 LineCoverage coverage);
  void NoteFindings(Version version, std::vector<JudgedFinding> judged);
  // Returns whether the reason is new.
  bool NoteIncomplete(const std::string& reason);
  void Fail(const absl::Status& status, Version version);
  bool WantsMoreLines() const;
  Result Merged(Version version, const std::string& reason) const;

  const Harness& harness_;
  ReviewContext& context_;
  SearchPlan plan_;
  std::vector<std::string> base_options_;  // As Description::load_options.
  std::vector<Pair> pairs_;
  std::vector<SourceLocation> changed_lines_;
  int unfinished_jobs_ = 0;  // Searches aside.
  HarnessReview tally_;      // Its counts, and its errors as `incomplete`.
};

}  // namespace cq

#endif  // CQCHECK_REVIEW_HARNESS_JOBS_H_
