// Passes on a cause's finding only if it is simpler than any that another of
// the default searches has. Of two that are alike, the earlier search's counts.

#ifndef CQCHECK_CHECKER_SEARCHES_FINDING_FILTER_H_
#define CQCHECK_CHECKER_SEARCHES_FINDING_FILTER_H_

#include <cstddef>
#include <map>
#include <tuple>

#include "absl/status/status.h"
#include "checker/check.h"
#include "checker/searches/plan.h"
#include "core/result.h"
#include "support/status_macros.h"

namespace cq {

class FindingFilter {
 public:
  // The arguments must outlive it.
  FindingFilter(const SearchPlan& plan, const CheckOptions& options)
      : plan_(plan), options_(options) {}

  absl::Status Report(size_t search, Finding& finding) {
    if (plan_.searches.size() > 1) {
      finding.first_search = plan_.searches[0].settings;
    }
    const Order order(Complexity(finding.trace), search);
    const auto old = reported_.find(finding.cause);
    if (old != reported_.end() && old->second.order < order) {
      finding.known = old->second.known;
      return absl::OkStatus();
    }
    if (options_.on_finding) {
      CQ_RETURN_IF_ERROR(options_.on_finding(finding));
    }
    reported_[finding.cause] = {order, finding.known};
    return absl::OkStatus();
  }

 private:
  using Order = std::tuple<std::pair<bool, size_t>, size_t>;

  struct Reported {
    Order order;
    bool known;
  };

  const SearchPlan& plan_;
  const CheckOptions& options_;
  std::map<Cause, Reported> reported_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SEARCHES_FINDING_FILTER_H_
