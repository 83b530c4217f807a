// Tells hangs of one duty apart by the step that makes them certain: before it
// some fair run fulfils the duty, and after it none does. The nearest hang
// would otherwise hide every other.
//
// Each action that makes a hang certain is a cause, so one bug may give
// several. They are not merged, because two bugs can end in the same stuck
// state, and a known one would then hide the other.

#ifndef CQCHECK_CHECKER_LIVENESS_HANG_ENTRIES_H_
#define CQCHECK_CHECKER_LIVENESS_HANG_ENTRIES_H_

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/status/statusor.h"
#include "checker/search/search.h"
#include "core/system.h"

namespace cq {

struct HangPath {
  int duty = 0;
  // The steps follow this state. Those from `loop_start` on repeat for ever;
  // without it, the last state is stuck.
  Key start;
  std::vector<Step> steps;
  std::optional<size_t> loop_start;
};

enum class HangsBy : uint8_t {
  kAction,  // A shortest hang for each action that can make it certain.
  kTag,     // A loop for each Expander::HangTag().
};

// Hangs of each of `duties`. The search must have finished, with the
// edges of those duties.
absl::StatusOr<std::vector<HangPath>> FindHangEntries(Search& search,
                                                      DutySet duties,
                                                      HangsBy by);

}  // namespace cq

#endif  // CQCHECK_CHECKER_LIVENESS_HANG_ENTRIES_H_
