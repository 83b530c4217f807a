// Decides which searches a check makes. Given no bound and no feature, it makes
// the model's default searches, which turn every feature on somewhere.

#ifndef CQCHECK_CHECKER_SEARCHES_PLAN_H_
#define CQCHECK_CHECKER_SEARCHES_PLAN_H_

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/configuration.h"
#include "core/system.h"

namespace cq {

struct SearchPlan {
  struct Search {
    Settings settings;
    Description description;
    // The search combines features that have each had a search of their own. It
    // may be too large to finish, and no verdict depends on its finishing.
    bool optional = false;
  };

  std::vector<Search> searches;  // The first has the settings as given.
  // As in Result.
  std::vector<std::string> refused;
};

// Settings that were stored in a trace always mean one search.
absl::StatusOr<SearchPlan> PlanSearches(const Model& model,
                                        const Settings& settings,
                                        Purpose purpose);

// The further settings of a campaign, on the same terms as default searches.
absl::StatusOr<std::vector<Settings>> PlanFurtherFuzzing(
    const Model& model, const Settings& settings);

// The settings of `check`'s default searches, for a campaign on the same terms.
absl::StatusOr<std::vector<Settings>> PlanFuzzingAsChecked(
    const Model& model, const Settings& settings);

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCHES_PLAN_H_
