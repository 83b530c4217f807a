#include "review/deleted_branches.h"

#include <algorithm>
#include <utility>

#include "core/result_wire.h"
#include "review/one_search.h"
#include "review/other_parameters.h"
#include "support/status_macros.h"

namespace cq {

absl::Status DeletedBranches::AddJobs(
    kernel::Change& change, const Harness& harness,
    const std::vector<SearchSummary>& searches, ReviewContext& context) {
  CQ_ASSIGN_OR_RETURN(std::unique_ptr<Model> loaded,
                      change.LoadDeletedBranches(harness.name));
  if (loaded == nullptr) {
    return absl::OkStatus();
  }
  CQ_ASSIGN_OR_RETURN(
      loaded, IgnoringParametersOf(*harness.patched, std::move(loaded)));
  const Model* const model = models_.emplace_back(std::move(loaded)).get();
  CQ_ASSIGN_OR_RETURN(const std::vector<SourceLocation> lines,
                      ChangedLines(*model, harness));
  for (const SourceLocation& line : lines) {
    taken_.try_emplace(line, false);
  }
  const CheckOptions& options = context.options;
  for (const SearchSummary& search : searches) {
    const Settings& settings = search.configuration.settings;
    const std::string key = context.cache.KeyOf(*model, settings, options);
    if (const std::optional<Result> result = context.cache.Find(key)) {
      NoteTaken(*result);
    } else if (search.complete && !lines.empty()) {
      const auto work = [=]() -> absl::StatusOr<std::string> {
        CQ_ASSIGN_OR_RETURN(const Result result,
                            SearchForReview(*model, settings, options));
        return Encode(result);
      };
      // If the search fails, its branches stay untaken, so the review cannot
      // pass.
      const auto on_done =
          [=, this, &context](const absl::StatusOr<std::string>& bytes) {
            if (bytes.ok()) {
              const Result result = DecodeResult(*bytes);
              NoteTaken(result);
              if (result.incomplete.empty()) {
                context.cache.Add(key, result);
              }
            }
          };
      context.pool.Add({.work = work,
                        .on_done = on_done,
                        .expected_seconds = ExpectedSeconds(search.stats)});
    }
  }
  return absl::OkStatus();
}

void DeletedBranches::NoteTaken(const Result& result) {
  for (const SourceLocation& line : ReachedLines(result)) {
    taken_[line] = true;
  }
}

bool DeletedBranches::all_taken() const {
  return std::ranges::all_of(taken_,
                             [](const auto& branch) { return branch.second; });
}

void DeletedBranches::CopyTo(
    std::map<SourceLocation, LineCoverage>& lines) const {
  for (const auto& [line, is_taken] : taken_) {
    if (!is_taken) {
      lines[line] = LineCoverage::kUnreached;
    }
  }
}

}  // namespace cq
