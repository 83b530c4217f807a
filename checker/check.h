// One exhaustive search: a verdict for every property, and a shortest trace for
// every cause. searches/searches.h makes a model's default searches with it.
//
//   CQ_ASSIGN_OR_RETURN(Result result, Check(model, {.variant = "v2"}, {}));

#ifndef CQCHECK_CHECKER_CHECK_H_
#define CQCHECK_CHECKER_CHECK_H_

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "checker/checkpoint/checkpoint.h"
#include "checker/search/limits.h"
#include "cluster/cluster.h"
#include "core/configuration.h"
#include "core/result.h"
#include "core/system.h"
#include "core/trace.h"

namespace cq {

enum class StopAt : uint8_t {
  kEnd,
  // Properties that are not yet violated are then inconclusive.
  kFirstViolation,
  // Once each checked property is violated; later causes go unreported.
  kAllViolated,
};

struct CheckOptions {
  Limits limits;
  // The properties to check; the rest are `not-checked`. Empty for all. One
  // that is named here and never exercised is inconclusive.
  std::vector<std::string> properties;
  // Lets a named property hold though it was never exercised.
  bool allow_unexercised = false;
  // Explore only what can follow these steps. What they break themselves is
  // reported too. One that is not enabled is FailedPrecondition.
  std::vector<Step> from;
  StopAt stop_at = StopAt::kEnd;
  // Called once every run of fewer than `steps` steps has been checked.
  // Returning true ends the search there, as a limit does.
  std::function<bool(int steps)> deep_enough;
  // Ends the search, as a limit does, at the first level with more states.
  uint64_t max_states = UINT64_MAX;
  ExpanderOptions expander;
  // Uses a model's own reductions even if no test has checked them. They are
  // first tried on `audited_states` states. If they change what can happen, the
  // search does without them and passes the reason to `on_unsound_reduction`.
  bool trust_reductions = false;
  int audited_states = 2000;
  std::function<void(const std::string& reason)> on_unsound_reduction;
  Tuning tuning;
  CheckpointOptions checkpoint;
  // Spreads the states over the cluster's ranks, each with its own limits. Rank
  // 0 calls Check() and the others AssistCheck(). All must then call Leave().
  Cluster* cluster = nullptr;
  // Called with each finding as soon as it has been replayed, one at a time,
  // and again if a shorter trace of the cause turns up. It may set the
  // finding's `path` and `known`. Known findings do not count for `stop_at`.
  std::function<absl::Status(Finding&)> on_finding;
};

// Turns off a model's own reductions, unless tested, or trusted and audited.
CheckOptions WithSoundReductions(CheckOptions options, const System& system);

// InvalidArgument is bad input. Internal is a broken model, with the steps that
// show it. Reaching a limit is no error: the result is then inconclusive.
absl::StatusOr<Result> Check(const Model& model, const Settings& settings,
                             CheckOptions options);

// Returns when the search ends; or once another rank has left, with its reason.
absl::Status AssistCheck(const Model& model, const Settings& settings,
                         CheckOptions options);

}  // namespace cq

#endif  // CQCHECK_CHECKER_CHECK_H_
