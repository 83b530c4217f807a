// A harness before and after a series.

#ifndef CQCHECK_REVIEW_HARNESS_H_
#define CQCHECK_REVIEW_HARNESS_H_

#include <cstdint>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "core/system.h"
#include "kernel/change.h"
#include "review/cause_match.h"
#include "review/judge.h"

namespace cq {

enum class SeriesSide : uint8_t { kBase, kPatched };

struct Harness {
  std::string name;
  std::unique_ptr<Model> base;
  std::unique_ptr<Model> patched;
  std::set<std::string> files;  // The changed ones that it compiles.
  Settings settings;            // As the user gave them.
  UniqueNames names;            // `here` is the patched code.

  const Model& model(SeriesSide side) const {
    return side == SeriesSide::kBase ? *base : *patched;
  }

  // Judges the findings of one side against the other.
  absl::StatusOr<FindingJudge> JudgeOf(SeriesSide side,
                                       const Settings& under) const;
};

// Loads each harness on both sides. If `names` is empty, it picks the built-in
// ones that compile a changed file.
absl::StatusOr<std::vector<Harness>> LoadHarnesses(
    kernel::Change& change, std::vector<std::string> names);

}  // namespace cq

#endif  // CQCHECK_REVIEW_HARNESS_H_
