#include "checker/visit.h"

#include <algorithm>
#include <functional>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/time/clock.h"
#include "checker/search/progress_tracker.h"
#include "support/status_macros.h"

namespace cq {
namespace {

absl::Status Judge(std::span<const SearchDetection> detections,
                   Verdicts& verdicts, StepFinder steps_of) {
  for (const SearchDetection& detection : detections) {
    const bool on_step = detection.symptom == Symptom::kOnStep;
    const bool stuck = detection.symptom == Symptom::kStuck ||
                       detection.symptom == Symptom::kStuckOnBudget;
    if (stuck ? verdicts.DetectedStuck(detection.cause, detection.symptom)
              : verdicts.Detected(detection.cause,
                                  detection.depth + (on_step ? 1 : 0))) {
      CQ_ASSIGN_OR_RETURN(const std::vector<Step> steps, steps_of(detection));
      CQ_RETURN_IF_ERROR(verdicts.Add(detection.cause, steps));
    }
  }
  return absl::OkStatus();
}

absl::Status ResumeFrom(const Checkpoint& checkpoint, Traversal& traversal) {
  absl::Status status =
      traversal.Resume(checkpoint.folder(), checkpoint.manifest().marks);
  // Part of a checkpoint is no basis for a result, or for another save.
  return IsLimit(status)
             ? absl::FailedPreconditionError(absl::StrCat(
                   status.message(), " before the checkpoint had been read"))
             : status;
}

}  // namespace

absl::Status VisitEveryState(Traversal& traversal, Verdicts& verdicts,
                             StepFinder steps_of, Checkpoint* checkpoint) {
  uint64_t restart_at = UINT64_MAX;
  if (checkpoint != nullptr) {
    CQ_RETURN_IF_ERROR(ResumeFrom(*checkpoint, traversal));
    CQ_RETURN_IF_ERROR(
        Judge(checkpoint->manifest().detections, verdicts, steps_of));
    restart_at = checkpoint->manifest().restart_at;
  }
  const auto save = [&] {
    return checkpoint->Save([&] { return traversal.Save(); }, restart_at);
  };
  const SearchPosition& position = traversal.search().position();
  const Learner* const learner = traversal.search().inspector().learner();
  absl::Status limit;
  bool unsaved = false;
  while (limit.ok()) {
    // Slices depend on the number of workers, so all is decided between levels.
    if (position.is_between_levels() && learner != nullptr &&
        learner->is_outdated()) {
      // Searching on for a while learns more, and so saves later restarts.
      restart_at = std::min(restart_at, 2 * position.states);
      if (position.is_finished() || position.states > restart_at) {
        return Outdated();
      }
    }
    if (position.is_finished()) {
      break;
    }
    if (const std::string reason =
            position.is_between_levels()
                ? verdicts.ReasonToStop(position.levels, position.states)
                : "";
        !reason.empty()) {
      limit = absl::ResourceExhaustedError(reason);
      break;
    }
    std::vector<SearchDetection> detections;
    limit = traversal.Advance(detections);
    if (!limit.ok() && !IsLimit(limit)) {
      return limit;
    }
    // Only the next search can tell whether these are real.
    if (std::erase_if(detections, std::mem_fn(&SearchDetection::is_doubtful)) >
        0) {
      restart_at = 0;
    }
    CQ_RETURN_IF_ERROR(Judge(detections, verdicts, steps_of));
    if (checkpoint != nullptr) {
      for (const SearchDetection& detection : detections) {
        // A slice that has failed is not saved, and is expanded again.
        if (detection.state < position.expanded) {
          checkpoint->Remember(detection);
        }
      }
      unsaved = !checkpoint->due();
      if (!unsaved) {
        CQ_RETURN_IF_ERROR(save());
      }
    }
  }
  if (unsaved) {
    CQ_RETURN_IF_ERROR(save());
  }
  return limit;
}

Stats StatsOf(const Traversal& traversal, absl::Time start) {
  Stats stats = traversal.stats();
  stats.seconds = absl::ToDoubleSeconds(absl::Now() - start);
  return stats;
}

}  // namespace cq
