// Sorts judged findings into the causes that a series introduces, fixes and
// leaves. Each list keeps the simplest trace of a cause, in whatever order the
// searches end.

#ifndef CQCHECK_REVIEW_CAUSE_LISTS_H_
#define CQCHECK_REVIEW_CAUSE_LISTS_H_

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "core/review.h"
#include "review/harness.h"
#include "review/judge.h"

namespace cq {

// What a series does to a cause.
enum class Effect : uint8_t { kIntroduced, kFixed, kUnchanged };

// "introduced", "fixed" or "unchanged".
const char* EffectName(Effect effect);

// Called for each new cause, and again if it gets a simpler trace. It may set
// the finding's `path` and `known`.
using CauseListener = std::function<absl::Status(Effect, Finding&)>;

class CauseLists {
 public:
  explicit CauseLists(CauseListener listener)
      : listener_(std::move(listener)) {}

  // `harness` must outlive this object. Add a finding of the base only if the
  // same search of the patched code is complete.
  absl::Status Add(const Harness& harness, SeriesSide side,
                   const JudgedFinding& judged);

  // Whether a cause is introduced that fails the review.
  bool fails() const;

  // Sets the review's three lists.
  void CopyTo(Review& review) const;

 private:
  using Key = std::tuple<Effect, std::string, Cause>;

  struct Entry {
    ReviewedCause cause;
    bool hidden = false;
    bool is_of_base = false;
  };

  absl::Status Keep(const Harness& harness, SeriesSide side,
                    const JudgedFinding& judged);
  std::vector<std::string> NotesOn(const Key& key, const Entry& entry) const;
  bool IntroducesCrash(const std::string& harness) const;

  CauseListener listener_;
  std::map<Key, Entry> entries_;
  std::multimap<Key, JudgedFinding> left_in_base_;
};

}  // namespace cq

#endif  // CQCHECK_REVIEW_CAUSE_LISTS_H_
