// Collects an exhaustive search's findings into a Result.
//
// Every trace goes through Replay() before it is reported, so a faulty engine
// or a model that is not deterministic gives an error, not a wrong trace.

#ifndef CQCHECK_CHECKER_VERDICTS_H_
#define CQCHECK_CHECKER_VERDICTS_H_

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/check.h"
#include "core/result.h"
#include "core/system.h"

namespace cq {

class Verdicts {
 public:
  // Fails if `options` names a property that the model does not have. The
  // arguments must outlive the result.
  static absl::StatusOr<Verdicts> For(const Model& model, const System& system,
                                      const CheckOptions& options);

  // The duties of the selected properties of this kind.
  DutySet DutiesOf(PropertyKind kind) const;

  // The options for a search whose paths go to Add(), which gives their steps
  // the real numbers again. Symmetry is off if a duty is selected, because
  // fairness belongs to single items, and sorting mixes those up.
  ExpanderOptions AllowSymmetry();

  // Replays `options.from`, and keeps what it breaks by itself.
  absl::Status AddPrefix();

  // Records that `cause` occurs, and says whether a trace of that many steps
  // after the prefix is wanted.
  bool Detected(const Cause& cause, size_t steps, bool reorders = false);

  // The same for a stuck state. Its cause is not known in full until it has
  // been replayed, so the first of each kind is wanted.
  bool DetectedStuck(const Cause& cause, Symptom symptom);

  // Replays `steps`, which follow the prefix, and keeps them for `cause` unless
  // it has a trace that is no longer.
  absl::Status Add(const Cause& cause, const std::vector<Step>& steps,
                   std::optional<size_t> loop_start = std::nullopt);

  // Call Restart() when a search starts again. It returns the findings so far,
  // and keeps them. Restore() adds findings that a checkpoint has saved.
  std::vector<Finding> Restart();
  absl::Status Restore(std::vector<Finding> findings);

  bool saw_fatal() const { return !fatal_causes_.empty(); }
  std::string FatalReason() const;

  // The duties that have been found to hang.
  DutySet HangingDuties() const;

  // Why the options end the search before level `depth`, or an empty string.
  std::string ReasonToStop(int depth, uint64_t states) const;
  std::string ReasonToStopAtFindings() const;

  PropertyResult& property(int index) { return result_.properties[index]; }

  // `incomplete` says why the exploration was cut short, if it was. The safety
  // properties are decided even so if `every_state_seen`.
  Result Finish(const Coverage& coverage, const std::string& incomplete,
                bool every_state_seen);

 private:
  Verdicts(const Model& model, const System& system,
           const CheckOptions& options)
      : model_(&model), system_(&system), options_(&options) {}

  // Builds the trace to replay: adds the prefix, undoes symmetry and merging.
  absl::StatusOr<Trace> RealRun(const Cause& cause, std::vector<Step> steps,
                                std::optional<size_t> loop_start) const;
  PropertyResult& PropertyOf(const Cause& cause);
  absl::Status Keep(Finding finding);
  bool IsKnown(const Cause& cause);
  void NameReductions();

  const Model* model_;
  const System* system_;
  const CheckOptions* options_;
  // Until Finish(), a selected property with no finding is inconclusive.
  Result result_;
  std::set<Cause> fatal_causes_;
  std::set<std::pair<Cause, Symptom>> stuck_;
  bool is_symmetric_ = false;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_VERDICTS_H_
