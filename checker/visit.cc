#include "checker/visit.h"

#include <sys/resource.h>

#include <string>

#include "absl/time/clock.h"
#include "core/status_macros.h"

namespace cq {

absl::Status VisitEveryState(Search& search, Verdicts& verdicts,
                             StepFinder steps_of) {
  std::vector<Search::Sighting> sightings;
  for (int depth = 0; !search.finished(); ++depth) {
    if (const std::string reason = verdicts.ReasonToStop(depth);
        !reason.empty()) {
      return absl::ResourceExhaustedError(reason);
    }
    sightings.clear();
    absl::Status status = search.ExpandLevel(sightings);
    if (!status.ok() && !IsLimit(status)) {
      return status;
    }
    for (const Search::Sighting& sighting : sightings) {
      const bool on_step = sighting.symptom == Symptom::kOnStep;
      if (verdicts.Sighted(sighting.cause, on_step ? depth + 1 : depth)) {
        CQ_ASSIGN_OR_RETURN(const std::vector<Step> steps, steps_of(sighting));
        CQ_RETURN_IF_ERROR(verdicts.Add(sighting.cause, steps));
      }
    }
    CQ_RETURN_IF_ERROR(status);
  }
  return absl::OkStatus();
}

Stats StatsOf(const Search& search, absl::Time start) {
  rusage usage = {};
  getrusage(RUSAGE_SELF, &usage);
  const Progress progress = search.progress();
  return {.states = progress.states,
          .transitions = progress.transitions,
          .depth = progress.depth,
          .seconds = absl::ToDoubleSeconds(absl::Now() - start),
          .peak_rss_bytes = static_cast<uint64_t>(usage.ru_maxrss) * 1024};
}

}  // namespace cq
