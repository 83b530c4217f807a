// Runs a trace one named step at a time. This shares no code with the search:
// it packs nothing, reduces nothing and uses the wide profile, so it serves as
// the independent check on every trace that an engine reports.

#ifndef CQCHECK_CHECKER_REPLAY_REPLAY_H_
#define CQCHECK_CHECKER_REPLAY_REPLAY_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/result.h"
#include "core/system.h"
#include "core/trace.h"

namespace cq {

struct Replayed {
  // Each property is violated, not-found or not-checked. A finding holds the
  // steps up to its cause's first occurrence. `incomplete` is set if a step was
  // not enabled, or if the loop is not a fair cycle.
  Result result;
  // All the steps that ran.
  NarratedTrace narrated;
  // The index of a step that was not enabled, and the steps that were.
  std::optional<int> blocked_at;
  std::vector<Step> enabled;
};

// Snapshots take memory in proportion to steps times ring entries, so only a
// trace of up to 200 steps gets them. Without them, fields' ranges are checked
// in the last state only. A hang's cause names its action only in such a short
// trace, and not with kNone.
enum class Snapshots : uint8_t { kIfShort, kForHangsOnly, kNone };

// Uses the trace's settings, and ignores what it expects. A hang is found if
// the run ends in a stuck state, or if its loop is a fair cycle with a duty
// pending throughout. A step that the model does not have is InvalidArgument,
// and its message begins "line N: " if the step has a line.
absl::StatusOr<Replayed> Replay(const Model& model, const Trace& trace,
                                Snapshots snapshots = Snapshots::kIfShort);

// Replays under other settings than the trace's own. A body may draw other
// choices there, so a step that is sound under its own is at worst not enabled.
absl::StatusOr<Replayed> ReplayUnder(const Model& model, const Trace& trace,
                                     const Settings& settings);

// The finding that `trace` expects, by property and cause; or null. A hang may
// come after another action than it did.
const Finding* ExpectedFinding(const Result& result, const Trace& trace);

}  // namespace cq

#endif  // CQCHECK_CHECKER_REPLAY_REPLAY_H_
