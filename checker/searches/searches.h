// A whole check: the searches that plan.h chooses, and one verdict over them.
// `check`, `prove`, `compare`, `assumptions` and the ranks all go through here.
//
// A property that no search exercises makes the check inconclusive, unless it
// starts from a trace. This is judged on the merged result, since one search
// may exercise what another cannot.
//
//   CQ_ASSIGN_OR_RETURN(Result result, CheckAll(model, {.variant = "v2"}, {}));

#ifndef CQCHECK_CHECKER_SEARCHES_SEARCHES_H_
#define CQCHECK_CHECKER_SEARCHES_SEARCHES_H_

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "checker/check.h"
#include "checker/searches/plan.h"
#include "core/configuration.h"
#include "core/result.h"
#include "core/system.h"

namespace cq {

// The searches that RunSearches() makes, and the options of each.
absl::StatusOr<SearchPlan> PlanFor(const Model& model, const Settings& settings,
                                   const CheckOptions& options,
                                   Purpose purpose);
CheckOptions OptionsOfSearch(const SearchPlan& plan, size_t index,
                             CheckOptions options);

// Merges the result of search `index` into that of the searches before it.
void AddSearch(const SearchPlan& plan, size_t index, Result result,
               Result& total);

// The result for a search that was not made. `properties` are as in
// CheckOptions.
Result Unsearched(const Model& model, const SearchPlan::Search& search,
                  const std::string& reason,
                  const std::vector<std::string>& properties);

// Makes one search, as Check() does.
using SearchEngine = absl::FunctionRef<absl::StatusOr<Result>(
    const Settings&, const CheckOptions&)>;

// The limits are for all the searches together. Each has a checkpoint of its
// own, the later ones in folders within the first's.
absl::StatusOr<Result> RunSearches(const Model& model, const Settings& settings,
                                   const CheckOptions& options, Purpose purpose,
                                   SearchEngine engine);

absl::StatusOr<Result> CheckAll(const Model& model, const Settings& settings,
                                const CheckOptions& options);

// For the other ranks. Returns once a rank has left, with its reason.
absl::Status AssistCheckAll(const Model& model, const Settings& settings,
                            const CheckOptions& options);

// Returns `options`, with `label` put before each progress report.
CheckOptions Labelled(const std::string& label, CheckOptions options);

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCHES_SEARCHES_H_
