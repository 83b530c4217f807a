// Checks that the searches exercise each branch that a series deletes. Only the
// base still has the branch, so the base is searched again until all of them
// have been taken.

#ifndef CQCHECK_REVIEW_DELETED_BRANCHES_H_
#define CQCHECK_REVIEW_DELETED_BRANCHES_H_

#include <map>
#include <memory>
#include <vector>

#include "absl/status/status.h"
#include "kernel/change.h"
#include "review/harness.h"
#include "review/harness_jobs.h"

namespace cq {

class DeletedBranches {
 public:
  // `searches` are the harness's default searches. All arguments must outlive
  // the jobs.
  absl::Status AddJobs(kernel::Change& change, const Harness& harness,
                       const std::vector<SearchSummary>& searches,
                       ReviewContext& context);

  bool all_taken() const;

  // Counts the line after each branch that was never taken as unreached.
  void CopyTo(std::map<SourceLocation, LineCoverage>& lines) const;

 private:
  void NoteTaken(const Result& result);

  std::vector<std::unique_ptr<Model>> models_;
  std::map<SourceLocation, bool> taken_;
};

}  // namespace cq

#endif  // CQCHECK_REVIEW_DELETED_BRANCHES_H_
