// Decides which findings of one revision, `here`, also occur on another,
// `there`. Comparing the names of causes is not enough: an old bug would hide a
// new one of the same name, and a renamed function would look like a new bug.
// So each trace is tried on the other revision.

#ifndef CQCHECK_REVIEW_JUDGE_H_
#define CQCHECK_REVIEW_JUDGE_H_

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "core/result.h"
#include "core/system.h"
#include "review/cause_match.h"
#include "review/run_player.h"
#include "review/scenario.h"

namespace cq {

// What became of a finding's trace on the other revision.
enum class OnOtherSide : uint8_t {
  kPresent,
  kAbsent,
  kCrashesFirst,  // The run crashes before it could show the cause.
};

struct JudgedFinding {
  Finding finding;
  OnOtherSide on_other_side = OnOtherSide::kAbsent;
};

std::string Encode(const std::vector<JudgedFinding>& judged);
std::vector<JudgedFinding> DecodeJudged(std::string_view bytes);

// Whether `result` has the same cause by the same steps, in which case there is
// no need to try the trace.
bool HasSameTrace(const Result& result, const Finding& finding);

class FindingJudge {
 public:
  static absl::StatusOr<FindingJudge> Create(const Model& here,
                                             const Model& there,
                                             const Settings& settings,
                                             UniqueNames names);

  // The same revisions under other settings.
  absl::StatusOr<FindingJudge> Under(const Settings& settings) const;

  absl::StatusOr<OnOtherSide> TryOnOtherSide(const Finding& finding);

  // Judges each finding of a search of `here`. `other` is the same search of
  // `there`, if that was made.
  absl::StatusOr<std::vector<JudgedFinding>> JudgeSearch(const Result& result,
                                                         const Result* other);

  // A search keeps only the shortest trace of a cause, so an old bug can hide a
  // longer new one of the same name. This looks for such a bug in a random run
  // of `here`, and adds it to `judged`. It examines at most `most` runs for
  // each cause.
  absl::Status LookForHiddenBugs(const PlayedRun& run, int most,
                                 std::vector<JudgedFinding>& judged);

  RunPlayer& here() { return *here_; }

 private:
  FindingJudge() = default;

  absl::StatusOr<bool> IsNewBug(const PlayedRun& run,
                                const PlayedRun::Shown& shown);

  // Whether a run of `there` shows the cause, perhaps under another name.
  absl::StatusOr<bool> Shows(const PlayedRun& run, const Cause& cause,
                             bool names_hangs);
  absl::StatusOr<bool> IsGoneHere(const PlayedRun& run,
                                  const PlayedRun::Shown& old,
                                  const Cause& cause, bool names_hangs);

  std::unique_ptr<RunPlayer> here_;
  std::unique_ptr<RunPlayer> there_;
  UniqueNames names_;
  // For each cause, the runs that have been looked at.
  std::map<Cause, std::set<std::string>> samples_;
  std::set<Cause> own_causes_;
};

}  // namespace cq

#endif  // CQCHECK_REVIEW_JUDGE_H_
