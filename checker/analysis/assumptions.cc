// Showing that a property holds takes a whole search, so one for each property
// and each drop would take hours. Counterexamples are cheap instead. Replaying
// one with assumptions granted again leaves a *conflict*: the few drops that it
// needs. Dropping only adds behaviour, so any set that contains a conflict
// breaks the property too, and needs no search.
//
// Each property therefore guesses the most that it can drop, given the
// conflicts so far. A search either confirms the guess, which is then the
// answer, or adds a conflict. Guesses only go down in lexicographic order, so
// taking the highest first searches each set at most once, for all the
// properties that guess it.

#include "checker/analysis/assumptions.h"

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "checker/analysis/labelled_check.h"
#include "checker/replay/replay.h"
#include "checker/search/progress_tracker.h"
#include "checker/searches/plan.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// For each assumption, in the order of dropping, whether it is dropped.
using Drops = std::vector<bool>;

bool Includes(const Drops& drops, const Drops& conflict) {
  return std::ranges::equal(drops, conflict, std::greater_equal<bool>());
}

// A property whose answer is not known yet.
struct OpenProperty {
  std::vector<Drops> conflicts;
  // Whether one of the conflicts only stands for a search that hit a limit.
  bool guessed = false;

  Drops Guess(size_t count) const {
    Drops drops(count);
    for (size_t i = 0; i < count; ++i) {
      drops[i] = true;
      drops[i] = std::ranges::none_of(conflicts, [&](const Drops& conflict) {
        return Includes(drops, conflict);
      });
    }
    return drops;
  }
};

class NeedsFinder {
 public:
  NeedsFinder(const Model& model, Settings given, CheckOptions options,
              Result granted)
      : model_(model),
        given_(std::move(given)),
        options_(std::move(options)),
        needs_{.result = std::move(granted), .searches = 1},
        result_(needs_.result) {
    result_.stats.seconds = TotalStats(result_).seconds;
    options_.on_finding = nullptr;
    options_.allow_unexercised = true;
    const std::vector<std::string>& without =
        result_.configuration.settings.without;
    for (const Evidence evidence :
         {Evidence::kUnknown, Evidence::kInferred, Evidence::kStated}) {
      for (const AssumptionInfo& assumption : result_.description.assumptions) {
        if (assumption.evidence == evidence &&
            std::ranges::count(without, assumption.name) == 0) {
          order_.push_back(assumption.name);
        }
      }
    }
    for (int i = 0; i < std::ssize(result_.properties); ++i) {
      if (result_.properties[i].verdict == Verdict::kHolds) {
        open_[i] = {};
      }
    }
  }

  absl::StatusOr<AssumptionNeeds> Run() {
    while (!open_.empty()) {
      std::map<Drops, std::vector<int>> guesses;
      for (const auto& [index, open] : open_) {
        guesses[open.Guess(order_.size())].push_back(index);
      }
      const auto& [drops, indices] = *guesses.rbegin();
      CQ_RETURN_IF_ERROR(Try(drops, indices));
    }
    if (!needs_.unsettled.empty() && result_.incomplete.empty()) {
      result_.incomplete = limit_;
    }
    result_.command = "assumptions";
    return std::move(needs_);
  }

 private:
  absl::Status Try(const Drops& drops, const std::vector<int>& indices) {
    const Drops none(order_.size());
    if (drops == none) {
      for (const int index : indices) {
        Answer(index, none);
      }
      return absl::OkStatus();
    }
    CQ_ASSIGN_OR_RETURN(const bool unchecked, LearnUnchecked(drops, indices));
    if (unchecked) {
      return absl::OkStatus();
    }
    CQ_ASSIGN_OR_RETURN(const Result result,
                        Search(drops, indices, StopAt::kAllViolated));
    std::vector<int> undecided;
    for (const int index : indices) {
      const PropertyResult* const property =
          FindProperty(result, NameOf(index));
      const Verdict verdict =
          property != nullptr ? property->verdict : Verdict::kInconclusive;
      if (verdict == Verdict::kHolds) {
        Answer(index, drops);
      } else if (verdict != Verdict::kViolated) {
        undecided.push_back(index);
      }
    }
    CQ_ASSIGN_OR_RETURN(bool fatal, Learn(result, drops));
    if (undecided.empty() || fatal) {
      return absl::OkStatus();
    }
    if (!OutOfTime()) {
      CQ_ASSIGN_OR_RETURN(fatal, LookForFatalFault(drops));
    }
    if (!fatal) {
      Retreat(drops, undecided, result.incomplete);
    }
    return absl::OkStatus();
  }

  // A model may stop checking a property once an assumption is dropped. The
  // property then needs it. Says whether that is so for any of `indices`.
  absl::StatusOr<bool> LearnUnchecked(const Drops& drops,
                                      const std::vector<int>& indices) {
    bool any = false;
    for (const int index : indices) {
      CQ_ASSIGN_OR_RETURN(const bool checked, IsChecked(index, drops));
      if (checked) {
        continue;
      }
      Drops conflict = drops;
      for (size_t i = 0; i < conflict.size(); ++i) {
        conflict[i] = false;
        CQ_ASSIGN_OR_RETURN(const bool restored, IsChecked(index, conflict));
        conflict[i] = restored;
      }
      open_[index].conflicts.push_back(conflict);
      any = true;
    }
    return any;
  }

  absl::StatusOr<bool> IsChecked(int index, const Drops& drops) const {
    CQ_ASSIGN_OR_RETURN(
        const SearchPlan plan,
        PlanSearches(model_, SettingsFor(drops), Purpose::kCheck));
    return std::ranges::any_of(plan.searches, [&](const auto& search) {
      const std::vector<PropertyInfo>& properties =
          search.description.properties;
      const int own = IndexOf(properties, NameOf(index));
      return own >= 0 && properties[own].checked;
    });
  }

  // A fatal fault cuts short even a search that does not report it.
  absl::StatusOr<bool> LookForFatalFault(const Drops& drops) {
    std::vector<int> fatal;
    for (int i = 0; i < std::ssize(result_.properties); ++i) {
      if (result_.properties[i].info.kind == PropertyKind::kFatal) {
        fatal.push_back(i);
      }
    }
    if (fatal.empty()) {
      return false;
    }
    CQ_ASSIGN_OR_RETURN(const Result result,
                        Search(drops, fatal, StopAt::kFirstViolation));
    return Learn(result, drops);
  }

  // After a limit, goes on with one more assumption granted; or with all of
  // them, if no further search can run.
  void Retreat(const Drops& drops, const std::vector<int>& indices,
               const std::string& limit) {
    limit_ = limit;
    if (OutOfTime()) {
      while (!open_.empty()) {
        open_.begin()->second.guessed = true;
        Answer(open_.begin()->first, Drops(order_.size()));
      }
      return;
    }
    Drops last(drops.size());
    last[drops.rend() - std::find(drops.rbegin(), drops.rend(), true) - 1] =
        true;
    for (const int index : indices) {
      open_[index].conflicts.push_back(last);
      open_[index].guessed = true;
    }
  }

  // Adds a conflict for each finding, and says whether one was fatal. Nothing
  // holds past a fatal fault, so its conflict is every property's.
  absl::StatusOr<bool> Learn(const Result& result, const Drops& drops) {
    bool saw_fatal = false;
    for (const PropertyResult& property : result.properties) {
      const bool fatal = property.info.kind == PropertyKind::kFatal;
      for (const Finding& finding : property.findings) {
        CQ_ASSIGN_OR_RETURN(const Drops conflict, Shrink(finding.trace, drops));
        saw_fatal |= fatal;
        for (auto& [index, open] : open_) {
          if (fatal || NameOf(index) == property.info.name) {
            open.conflicts.push_back(conflict);
          }
        }
      }
    }
    return saw_fatal;
  }

  // Grants each assumption again if `trace` still breaks its property.
  absl::StatusOr<Drops> Shrink(Trace trace, Drops drops) const {
    trace.cause.clear();
    for (size_t i = 0; i < drops.size(); ++i) {
      if (!drops[i]) {
        continue;
      }
      drops[i] = false;
      trace.settings.without = SettingsFor(drops).without;
      const absl::StatusOr<Replayed> replayed =
          Replay(model_, trace, Snapshots::kNone);
      // InvalidArgument only means that a step went with the assumption.
      if (absl::IsInternal(replayed.status())) {
        return replayed.status();
      }
      drops[i] =
          !replayed.ok() || ExpectedFinding(replayed->result, trace) == nullptr;
    }
    if (drops == Drops(drops.size())) {
      return absl::InternalError(absl::StrCat(
          "the model is broken: with its assumptions granted, a search finds "
          "that ",
          trace.expect, " holds, but these steps break it:\n  ",
          absl::StrJoin(trace.steps, "\n  ",
                        [](std::string* text, const Step& step) {
                          *text += StepText(step);
                        })));
    }
    return drops;
  }

  void Answer(int index, const Drops& drops) {
    PropertyResult& property = result_.properties[index];
    const std::vector<std::string> without = SettingsFor(drops).without;
    property.needs = NamesOf(result_.description.assumptions);
    std::erase_if(*property.needs, [&](const std::string& name) {
      return std::ranges::count(without, name) > 0;
    });
    if (open_[index].guessed) {
      needs_.unsettled.push_back(property.info.name);
    }
    open_.erase(index);
  }

  absl::StatusOr<Result> Search(const Drops& drops,
                                const std::vector<int>& indices,
                                StopAt stop_at) {
    CheckOptions options = options_;
    options.stop_at = stop_at;
    options.properties.clear();
    for (const int index : indices) {
      options.properties.push_back(NameOf(index));
    }
    const Settings settings = SettingsFor(drops);
    const std::string label = absl::StrCat("search ", ++needs_.searches, ", ",
                                           open_.size(), " to go");
    absl::StatusOr<Result> result =
        LabelledCheck(label, model_, settings, options);
    if (!result.ok()) {
      return absl::Status(
          result.status().code(),
          absl::StrCat("without ", absl::StrJoin(settings.without, ", "), ": ",
                       result.status().message()));
    }
    result_.stats.seconds += TotalStats(*result).seconds;
    result_.stats.peak_rss_bytes = result->stats.peak_rss_bytes;
    return result;
  }

  // A drop may add properties or take them away, so indices differ by search.
  const std::string& NameOf(int index) const {
    return result_.properties[index].info.name;
  }

  Settings SettingsFor(const Drops& drops) const {
    Settings settings = given_;
    for (size_t i = 0; i < drops.size(); ++i) {
      if (drops[i]) {
        settings.without.push_back(order_[i]);
      }
    }
    return settings;
  }

  bool OutOfTime() const { return !LimitReached(options_.limits).ok(); }

  const Model& model_;
  const Settings given_;
  CheckOptions options_;
  AssumptionNeeds needs_;
  Result& result_;
  std::vector<std::string> order_;
  std::map<int, OpenProperty> open_;  // By index into result_.properties.
  std::string limit_;                 // The last that a search ran into.
};

}  // namespace

absl::StatusOr<AssumptionNeeds> FindAssumptionNeeds(
    const Model& model, const Settings& settings, const CheckOptions& options) {
  CQ_ASSIGN_OR_RETURN(Result granted, CheckAll(model, settings, options));
  return NeedsFinder(model, settings, options, std::move(granted)).Run();
}

}  // namespace cq
