#include "review/cause_lists.h"

#include <algorithm>

#include "checker/replay/replay.h"
#include "core/trace_file.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// The text breaks ties, so that the choice does not depend on timing.
auto RankOf(const Trace& trace, const auto& entry) {
  return std::tuple(entry.is_of_base, entry.hidden, Complexity(trace),
                    FormatTrace(trace));
}

absl::StatusOr<Result> ReplayOf(const Model& model, const Finding& finding) {
  CQ_ASSIGN_OR_RETURN(Replayed replayed, Replay(model, finding.trace));
  const Finding* const expected =
      ExpectedFinding(replayed.result, finding.trace);
  if (expected == nullptr) {
    return absl::InternalError("the harness " + model.name() +
                               " is broken: a trace of " +
                               finding.cause.property + " does not replay");
  }
  Finding with_steps = finding;
  with_steps.narrated = expected->narrated;
  with_steps.known = false;
  for (PropertyResult& property : replayed.result.properties) {
    property.findings.clear();
    if (property.info.name == finding.cause.property) {
      property.findings.push_back(with_steps);
    } else if (property.verdict == Verdict::kViolated) {
      property.verdict = Verdict::kNotChecked;
    }
  }
  return std::move(replayed.result);
}

}  // namespace

const char* EffectName(Effect effect) {
  return effect == Effect::kIntroduced ? "introduced"
         : effect == Effect::kFixed    ? "fixed"
                                       : "unchanged";
}

// An unchanged cause is normally shown by the patched code's trace, perhaps
// under another name. The base's trace is held back, and is listed only if the
// patched code's trace of that name turns out to be a new bug.
absl::Status CauseLists::Add(const Harness& harness, SeriesSide side,
                             const JudgedFinding& judged) {
  const Key introduced(Effect::kIntroduced, harness.name, judged.finding.cause);
  if (side == SeriesSide::kBase &&
      judged.on_other_side == OnOtherSide::kPresent) {
    left_in_base_.emplace(introduced, judged);
  } else {
    CQ_RETURN_IF_ERROR(Keep(harness, side, judged));
  }
  while (entries_.contains(introduced) && left_in_base_.contains(introduced)) {
    CQ_RETURN_IF_ERROR(Keep(harness, SeriesSide::kBase,
                            left_in_base_.extract(introduced).mapped()));
  }
  return absl::OkStatus();
}

absl::Status CauseLists::Keep(const Harness& harness, SeriesSide side,
                              const JudgedFinding& judged) {
  const bool is_shared = judged.on_other_side == OnOtherSide::kPresent;
  const bool is_old = side == SeriesSide::kBase;
  const Finding& finding = judged.finding;
  const Effect effect = is_shared ? Effect::kUnchanged
                        : is_old  ? Effect::kFixed
                                  : Effect::kIntroduced;
  const Key key(effect, harness.name, finding.cause);
  Entry entry{.cause = {.harness = harness.name},
              .hidden = judged.on_other_side == OnOtherSide::kCrashesFirst,
              .is_of_base = is_old};
  if (const auto old = entries_.find(key);
      old != entries_.end() &&
      RankOf(old->second.cause.finding().trace, old->second) <=
          RankOf(finding.trace, entry)) {
    return absl::OkStatus();
  }
  CQ_ASSIGN_OR_RETURN(entry.cause.replay,
                      ReplayOf(harness.model(side), finding));
  CQ_RETURN_IF_ERROR(listener_(effect, entry.cause.finding()));
  entries_.insert_or_assign(key, std::move(entry));
  return absl::OkStatus();
}

bool CauseLists::fails() const {
  return std::ranges::any_of(entries_, [](const auto& entry) {
    return std::get<Effect>(entry.first) == Effect::kIntroduced &&
           OverallVerdict(entry.second.cause.replay) == Verdict::kViolated;
  });
}

bool CauseLists::IntroducesCrash(const std::string& harness) const {
  return std::ranges::any_of(entries_, [&](const auto& entry) {
    const auto& [effect, name, cause] = entry.first;
    return effect == Effect::kIntroduced && name == harness &&
           FindProperty(entry.second.cause.replay, cause.property)->info.kind ==
               PropertyKind::kFatal;
  });
}

std::vector<std::string> CauseLists::NotesOn(const Key& key,
                                             const Entry& entry) const {
  const auto& [effect, harness, cause] = key;
  const auto is_also = [&](Effect other) {
    return entries_.contains({other, harness, cause});
  };
  std::vector<std::string> notes;
  if (effect == Effect::kIntroduced && entry.hidden) {
    notes.emplace_back(
        "Before the series these steps end in an earlier crash, so this may be "
        "an old bug that the crash hid.");
  }
  if (effect == Effect::kIntroduced &&
      (is_also(Effect::kUnchanged) || is_also(Effect::kFixed))) {
    notes.emplace_back(
        "The base has a cause of this name too, but these steps do not show it "
        "there.");
  }
  if (effect == Effect::kFixed &&
      (is_also(Effect::kUnchanged) || is_also(Effect::kIntroduced))) {
    notes.emplace_back("Other steps still show a cause of this name.");
  }
  if (effect == Effect::kUnchanged && entry.is_of_base) {
    notes.emplace_back("Its trace is of the base.");
  }
  return notes;
}

void CauseLists::CopyTo(Review& review) const {
  review.introduced = review.fixed = review.unchanged = {};
  for (const auto& [key, entry] : entries_) {
    const Effect effect = std::get<Effect>(key);
    // A bug is not fixed if a new crash merely comes before it.
    if (effect == Effect::kFixed && entry.hidden &&
        IntroducesCrash(entry.cause.harness)) {
      continue;
    }
    std::vector<ReviewedCause>& list =
        effect == Effect::kIntroduced ? review.introduced
        : effect == Effect::kFixed    ? review.fixed
                                      : review.unchanged;
    list.push_back(entry.cause);
    list.back().notes = NotesOn(key, entry);
  }
  std::ranges::sort(review.introduced, {}, [](const ReviewedCause& cause) {
    return Complexity(cause.finding().trace);
  });
}

}  // namespace cq
