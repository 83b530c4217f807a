#include "review/harness_jobs.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "checker/searches/searches.h"
#include "checker/vacuity.h"
#include "core/result_wire.h"
#include "review/one_search.h"
#include "review/other_settings.h"
#include "review/side_search.h"
#include "support/status_macros.h"

namespace cq {
namespace {

SeriesSide OtherThan(SeriesSide side) {
  return side == SeriesSide::kBase ? SeriesSide::kPatched : SeriesSide::kBase;
}

constexpr int kFuzzJobs = 2;  // For each of a campaign's settings.

}  // namespace

absl::StatusOr<std::unique_ptr<HarnessJobs>> HarnessJobs::Plan(
    const Harness& harness, ReviewContext& context) {
  std::unique_ptr<HarnessJobs> jobs(new HarnessJobs(harness, context));
  CQ_ASSIGN_OR_RETURN(jobs->plan_, PlanFor(*harness.patched, harness.settings,
                                           context.options, Purpose::kCheck));
  const Description& description = jobs->plan_.searches[0].description;
  for (const std::string& name : context.options.properties) {
    if (IndexOf(description.properties, name) < 0) {
      return UnknownName("property", name, NamesOf(description.properties));
    }
  }
  jobs->pairs_.resize(jobs->plan_.searches.size());
  jobs->summary_.name = harness.name;
  CQ_RETURN_IF_ERROR(jobs->NoteLostSearches());

  CQ_ASSIGN_OR_RETURN(const std::unique_ptr<System> base,
                      harness.base->Instantiate(
                          Profile::kWide, harness.settings, Purpose::kCheck));
  jobs->base_options_ = base->description().load_options;
  CQ_ASSIGN_OR_RETURN(jobs->changed_lines_,
                      ChangedLines(*harness.patched, harness));
  jobs->NoteLines(jobs->changed_lines_, LineCoverage::kUnreached);
  return jobs;
}

// If a series makes the driver refuse a feature, the rules about that feature
// hold vacuously. So a lost search makes the review inconclusive.
absl::Status HarnessJobs::NoteLostSearches() {
  CQ_ASSIGN_OR_RETURN(const SearchPlan before,
                      PlanFor(*harness_.base, harness_.settings,
                              context_.options, Purpose::kCheck));
  for (const SearchPlan::Search& old : before.searches) {
    const std::vector<std::string> changes =
        ChangedSettings(before.searches[0].settings, old.settings);
    if (std::ranges::none_of(plan_.searches, [&](const auto& search) {
          return ChangedSettings(plan_.searches[0].settings, search.settings) ==
                 changes;
        })) {
      summary_.incomplete.push_back(
          absl::StrCat("the search with ", absl::StrJoin(changes, " "),
                       " can be made before the series, but not after it"));
    }
  }
  return absl::OkStatus();
}

std::string HarnessJobs::KeyOf(size_t index, SeriesSide side) const {
  return context_.cache.KeyOf(harness_.model(side),
                              plan_.searches[index].settings,
                              OptionsOfSearch(plan_, index, context_.options));
}

void HarnessJobs::AddSearches() {
  size_t longest = pairs_.size();
  uint64_t most_states = 0;
  for (size_t index = 0; index < pairs_.size(); ++index) {
    for (const SeriesSide side : {SeriesSide::kBase, SeriesSide::kPatched}) {
      if (std::optional<Result> result =
              context_.cache.Find(KeyOf(index, side))) {
        if (result->stats.states > most_states) {
          most_states = result->stats.states;
          longest = index;
        }
        ++summary_.cached_searches;
        Keep(index, side, *std::move(result));
      }
    }
  }
  // Start the longest search first, or the other cores would idle at the end.
  const Limits& limits = context_.options.limits;
  const bool may_lead = limits.threads > 1 &&
                        limits.deadline == absl::InfiniteFuture() &&
                        context_.options.stop_at == StopAt::kEnd;
  for (size_t index = 0; index < pairs_.size(); ++index) {
    for (const SeriesSide side : {SeriesSide::kPatched, SeriesSide::kBase}) {
      if (!pairs_[index].of(side)) {
        AddOneSearch(index, side, may_lead && index == longest);
      }
    }
  }
}

void HarnessJobs::AddOneSearch(size_t index, SeriesSide side, bool urgent) {
  const std::optional<Result>& twin = pairs_[index].of(OtherThan(side));
  const auto on_done = [=, this](const absl::StatusOr<std::string>& bytes) {
    if (!bytes.ok()) {
      Fail(bytes.status(), side);
      return;
    }
    Result result = DecodeResult(*bytes);
    if (!WasCutShort(result, OptionsOfSearch(plan_, index, context_.options))) {
      context_.cache.Add(KeyOf(index, side), result);
    }
    Keep(index, side, std::move(result));
  };
  context_.pool.Add(
      {.work = [=, this]() -> absl::StatusOr<std::string> {
         CQ_ASSIGN_OR_RETURN(
             const Result result,
             SearchOneSide(harness_, side, plan_.searches[index].settings,
                           OptionsOfSearch(plan_, index, context_.options),
                           pairs_[index].of(OtherThan(side))));
         return Encode(result);
       },
       .on_done = on_done,
       .on_news =
           [=, this](std::string_view bytes) {
             NoteFindings(side, DecodeJudged(bytes));
           },
       .expected_seconds = twin ? ExpectedSeconds(twin->stats) : 0,
       .urgent = urgent});
}

void HarnessJobs::Keep(size_t index, SeriesSide side, Result result) {
  // The same code may have been cached from another tree or other patches.
  result.description.load_options =
      side == SeriesSide::kBase ? base_options_
                                : plan_.searches[0].description.load_options;
  if (side == SeriesSide::kPatched) {
    NoteLines(ReachedLines(result), result.incomplete.empty()
                                        ? LineCoverage::kSearched
                                        : LineCoverage::kSampled);
  } else if (result.code) {
    // A base may have the marks of a patch that is not under review.
    result.code->changed_lines.reset();
    result.code->unreached_lines.clear();
  }
  SearchPair& pair = pairs_[index];
  pair.of(side) = std::move(result);
  if (side == SeriesSide::kPatched) {
    AddJudging(index, SeriesSide::kPatched);
  }
  // Only a search that has seen every run can show that a cause is gone.
  if (pair.base && pair.patched && pair.patched->incomplete.empty()) {
    AddJudging(index, SeriesSide::kBase);
  }
}

void HarnessJobs::AddJudging(size_t index, SeriesSide side) {
  const auto work = [=, this]() -> absl::StatusOr<std::string> {
    const std::optional<Result>& other = pairs_[index].of(OtherThan(side));
    CQ_ASSIGN_OR_RETURN(FindingJudge judge,
                        harness_.JudgeOf(side, plan_.searches[index].settings));
    CQ_ASSIGN_OR_RETURN(
        const std::vector<JudgedFinding> judged,
        judge.JudgeSearch(*pairs_[index].of(side), other ? &*other : nullptr));
    return Encode(judged);
  };
  const auto on_done = [=, this](const absl::StatusOr<std::string>& bytes) {
    --unfinished_jobs_;
    Fail(bytes.status(), side);
    NoteFindings(side, DecodeJudged(bytes.value_or("")));
  };
  ++unfinished_jobs_;
  context_.pool.Add({.work = work, .on_done = on_done, .urgent = true});
}

bool HarnessJobs::WantsMoreLines() const {
  return pairs_.size() > 1 && summary_.incomplete.empty() &&
         std::ranges::any_of(changed_lines_, [&](const SourceLocation& line) {
           return context_.lines.at(line) == LineCoverage::kUnreached;
         });
}

void HarnessJobs::AddAttempt(
    std::function<absl::StatusOr<AttemptResult>()> attempt) {
  const auto work = [attempt =
                         std::move(attempt)]() -> absl::StatusOr<std::string> {
    CQ_ASSIGN_OR_RETURN(const AttemptResult outcome, attempt());
    return Encode(outcome);
  };
  const auto on_done = [this](const absl::StatusOr<std::string>& bytes) {
    --unfinished_jobs_;
    if (!bytes.ok()) {
      Fail(bytes.status(), SeriesSide::kPatched);
      return;
    }
    AttemptResult outcome = DecodeAttempt(*bytes);
    summary_.fuzzed_steps += outcome.fuzzed_steps;
    summary_.other_searches += outcome.is_search ? 1 : 0;
    NoteLines(outcome.reached, outcome.coverage);
    NoteFindings(SeriesSide::kPatched, std::move(outcome.judged));
    if (!outcome.cut_short.empty()) {
      NoteIncomplete(outcome.cut_short);
    }
  };
  ++unfinished_jobs_;
  context_.pool.Add({.work = work, .on_done = on_done});
}

void HarnessJobs::AddOtherSettings() {
  if (!WantsMoreLines()) {
    return;
  }
  const Result merged = Merged(SeriesSide::kPatched, "");
  for (const Settings& settings :
       OtherSettings(merged.description, merged.searches)) {
    AddAttempt([=, this] {
      return TrySettings(harness_, settings, context_.options);
    });
  }
}

void HarnessJobs::AddFuzzing(uint64_t seed) {
  if (!WantsMoreLines()) {
    return;
  }
  std::vector<Settings> all =
      PlanFurtherFuzzing(*harness_.patched, harness_.settings)
          .value_or(std::vector<Settings>());
  if (const auto system = harness_.patched->Instantiate(
          Profile::kWide, harness_.settings, Purpose::kFuzz);
      system.ok()) {
    all.push_back((*system)->configuration().settings);
  }
  for (size_t job = 0; job < kFuzzJobs * all.size(); ++job) {
    AddAttempt([=, this, settings = all[job % all.size()]] {
      return TryFuzzing(harness_, settings, seed + job,
                        context_.options.limits);
    });
  }
}

void HarnessJobs::NoteLines(const std::vector<SourceLocation>& lines,
                            LineCoverage coverage) {
  for (const SourceLocation& line : lines) {
    LineCoverage& best = context_.lines[line];
    best = std::max(best, coverage);
  }
}

void HarnessJobs::NoteFindings(SeriesSide side,
                               std::vector<JudgedFinding> judged) {
  const std::vector<std::string>& wanted = context_.options.properties;
  for (JudgedFinding& one : judged) {
    if (wanted.empty() ||
        std::ranges::count(wanted, one.finding.cause.property) > 0) {
      one.finding.first_search = plan_.searches[0].settings;
      Fail(context_.causes.Add(harness_, side, one), side);
    }
  }
}

bool HarnessJobs::NoteIncomplete(const std::string& reason) {
  const bool is_new = std::ranges::count(summary_.incomplete, reason) == 0;
  if (is_new) {
    summary_.incomplete.push_back(reason);
  }
  return is_new;
}

// Only the first error is reported, since the other searches mostly repeat it.
void HarnessJobs::Fail(const absl::Status& status, SeriesSide side) {
  if (absl::IsDeadlineExceeded(status)) {
    NoteIncomplete(std::string(status.message()));
  } else if (!status.ok() && NoteIncomplete("a search ended with an error")) {
    context_.on_error(
        {status.code(),
         absl::StrCat(status.message(), "\nin ", harness_.name,
                      side == SeriesSide::kBase ? ", before" : ", after",
                      " the series")});
  }
}

int HarnessJobs::searches_done() const {
  int done = 0;
  for (const SearchPair& pair : pairs_) {
    done += (pair.base ? 1 : 0) + (pair.patched ? 1 : 0);
  }
  return done;
}

Result HarnessJobs::Merged(SeriesSide side, const std::string& reason) const {
  Result total;
  for (size_t index = 0; index < pairs_.size(); ++index) {
    const std::optional<Result>& result =
        side == SeriesSide::kBase ? pairs_[index].base : pairs_[index].patched;
    AddSearch(plan_, index,
              result ? *result
                     : Unsearched(harness_.model(side), plan_.searches[index],
                                  reason, context_.options.properties),
              total);
  }
  return total;
}

HarnessReview HarnessJobs::Summary(const std::string& reason) const {
  HarnessReview summary = summary_;
  summary.base = Merged(SeriesSide::kBase, reason);
  summary.patched = Merged(SeriesSide::kPatched, reason);
  if (summary.incomplete.empty()) {
    const std::string& why = summary.patched.incomplete.empty()
                                 ? summary.base.incomplete
                                 : summary.patched.incomplete;
    if (!why.empty() || unfinished_jobs_ > 0) {
      summary.incomplete.push_back(why.empty() ? reason : why);
    }
  }
  // A property that the series keeps from being exercised holds only vacuously.
  for (const PropertyResult& property : summary.patched.properties) {
    const PropertyResult* const before =
        FindProperty(summary.base, property.info.name);
    if (summary.patched.incomplete.empty() &&
        property.verdict == Verdict::kHolds && !property.exercised &&
        !property.info.may_never_arise && before != nullptr &&
        before->exercised && before->verdict != Verdict::kViolated) {
      summary.incomplete.push_back(
          property.info.name +
          " is exercised before the series, but never after it");
    }
  }
  for (Result* result : {&summary.base, &summary.patched}) {
    RequireExercised(*result, context_.options.properties, /*all=*/true);
  }
  return summary;
}

}  // namespace cq
