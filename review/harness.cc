#include "review/harness.h"

#include <algorithm>
#include <utility>

#include "review/other_parameters.h"
#include "support/status_macros.h"

namespace cq {

absl::StatusOr<FindingJudge> Harness::JudgeOf(SeriesSide side,
                                              const Settings& under) const {
  return side == SeriesSide::kPatched
             ? FindingJudge::Create(*patched, *base, under, names)
             : FindingJudge::Create(*base, *patched, under, names.Swapped());
}

absl::StatusOr<std::vector<Harness>> LoadHarnesses(
    kernel::Change& change, std::vector<std::string> names) {
  if (names.empty()) {
    CQ_ASSIGN_OR_RETURN(names, change.ChooseHarnesses());
  }
  std::vector<Harness> harnesses;
  for (const std::string& name : names) {
    if (IndexOf(harnesses, name) >= 0) {
      continue;
    }
    Harness harness{.name = name,
                    .names = {change.added_names(), change.removed_names()}};
    CQ_ASSIGN_OR_RETURN(harness.base, change.Load(name, 0));
    CQ_ASSIGN_OR_RETURN(
        harness.patched,
        change.Load(name, static_cast<int>(change.patches().size())));
    CQ_ASSIGN_OR_RETURN(
        harness.base,
        IgnoringParametersOf(*harness.patched, std::move(harness.base)));
    harness.files = change.CompiledFiles(name);
    harnesses.push_back(std::move(harness));
  }
  return harnesses;
}

}  // namespace cq
