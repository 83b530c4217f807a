#include "checker/searches/plan.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "core/value_text.h"
#include "support/status_macros.h"

namespace cq {
namespace {

class Planner {
 public:
  Planner(const Model& model, const Settings& given, Purpose purpose,
          Profile profile)
      : model_(model), given_(given), purpose_(purpose), profile_(profile) {}

  absl::StatusOr<SearchPlan> Run() {
    CQ_ASSIGN_OR_RETURN(const Description description, AddFirst());
    if (AsksForOne()) {
      return std::move(plan_);
    }
    for (const std::string& text : description.default_searches) {
      CQ_ASSIGN_OR_RETURN(const std::vector<NamedValue> changes, Parse(text));
      CQ_RETURN_IF_ERROR(TryToAdd(changes).status());
    }
    std::vector<NamedValue> features;
    for (const ParameterInfo& parameter : parameters_) {
      if (parameter.kind == ParameterKind::kFeature &&
          !IsPlanned({parameter.name, "true"})) {
        features.push_back({parameter.name, "true"});
        CQ_RETURN_IF_ERROR(TryToAdd({features.back()}).status());
      }
    }
    CQ_RETURN_IF_ERROR(AddTogether(features));
    for (const auto& [setting, reason] : refusals_) {
      if (!IsPlanned(setting)) {
        plan_.refused.push_back(
            absl::StrCat(setting.name, "=", setting.value, " (", reason, ")"));
      }
    }
    return std::move(plan_);
  }

  absl::StatusOr<std::vector<Settings>> FurtherFuzzing() {
    CQ_ASSIGN_OR_RETURN(const Description description, AddFirst());
    std::vector<Settings> further;
    if (AsksForOne()) {
      return further;
    }
    for (const std::string& text : description.also_fuzzed) {
      CQ_ASSIGN_OR_RETURN(const std::vector<NamedValue> changes, Parse(text));
      const absl::StatusOr<bool> added = TryToAdd(changes);
      if (!added.ok()) {
        return absl::Status(added.status().code(),
                            absl::StrCat(added.status().message(),
                                         "\nin the further settings ", text));
      }
      if (*added) {
        further.push_back(plan_.searches.back().settings);
      }
    }
    return further;
  }

  absl::StatusOr<std::vector<Settings>> FuzzingAsChecked() {
    CQ_RETURN_IF_ERROR(AddFirst().status());
    std::vector<Settings> all;
    if (AsksForOne()) {
      return all;
    }
    CQ_ASSIGN_OR_RETURN(
        const SearchPlan checked,
        Planner(model_, given_, Purpose::kCheck, profile_).Run());
    for (const SearchPlan::Search& search : checked.searches) {
      if (search.settings != plan_.searches[0].settings) {
        all.push_back(search.settings);
      }
    }
    return all;
  }

 private:
  absl::StatusOr<Description> AddFirst() {
    CQ_ASSIGN_OR_RETURN(const std::unique_ptr<System> first, Instantiate({}));
    parameters_ = first->description().parameters;
    Add(*first);
    return first->description();
  }

  bool AsksForOne() const {
    return given_.stored ||
           !std::ranges::all_of(given_.set, [&](const auto& set) {
             const ParameterInfo& parameter = Parameter(set.name);
             return parameter.kind == ParameterKind::kSwitch ||
                    parameter.keeps_searches;
           });
  }

  const ParameterInfo& Parameter(const std::string& name) const {
    return parameters_[IndexOf(parameters_, name)];
  }

  absl::StatusOr<std::unique_ptr<System>> Instantiate(
      const std::vector<NamedValue>& changes) const {
    Settings settings = given_;
    settings.set.insert(settings.set.end(), changes.begin(), changes.end());
    return model_.Instantiate(profile_, settings, purpose_);
  }

  // Returns the settings that `text` changes, compared with the first search.
  // They never override what the user has set.
  absl::StatusOr<std::vector<NamedValue>> Parse(const std::string& text) const {
    std::vector<NamedValue> changes;
    for (const absl::string_view word :
         absl::StrSplit(text, ' ', absl::SkipEmpty())) {
      std::pair<std::string, std::string> parts =
          absl::StrSplit(word, absl::MaxSplits('=', 1));
      const bool at_most = parts.first.ends_with('<');
      parts.first.resize(parts.first.size() - (at_most ? 1 : 0));
      const int index = IndexOf(parameters_, parts.first);
      const std::optional<int64_t> value =
          index < 0 ? std::nullopt
                    : ParseValue(parameters_[index].type,
                                 parameters_[index].names, parts.second);
      if (!value || *value < parameters_[index].min ||
          *value > parameters_[index].max ||
          parameters_[index].kind == ParameterKind::kSwitch) {
        return absl::InternalError(absl::StrCat(
            "the model is broken: in the default search '", text, "', '", word,
            "' is no valid value of a bound or a feature"));
      }
      const int64_t first = values_.front()[index];
      if (IndexOf(given_.set, parts.first) < 0 &&
          (at_most ? *value < first : *value != first)) {
        changes.push_back(
            {parts.first, FormatValue(parameters_[index], *value)});
      }
    }
    return changes;
  }

  bool IsPlanned(const NamedValue& setting) const {
    return std::ranges::any_of(plan_.searches, [&](const auto& search) {
      return std::ranges::count(search.settings.set, setting) > 0;
    });
  }

  // Returns whether the search is new.
  bool Add(const System& system) {
    const Configuration& configuration = system.configuration();
    if (std::ranges::count(values_, configuration.values) > 0) {
      return false;
    }
    values_.push_back(configuration.values);
    plan_.searches.push_back({configuration.settings, system.description()});
    return true;
  }

  // Makes as many of the changes as the model accepts, and says whether that
  // gave a new search.
  absl::StatusOr<bool> TryToAdd(const std::vector<NamedValue>& changes) {
    absl::StatusOr<std::unique_ptr<System>> system = Instantiate(changes);
    if (absl::IsInvalidArgument(system.status())) {
      std::vector<NamedValue> accepted;
      for (const NamedValue& change : changes) {
        accepted.push_back(change);
        const absl::Status status = Instantiate(accepted).status();
        if (absl::IsInvalidArgument(status)) {
          accepted.pop_back();
          NoteRefusal(change, status);
        }
      }
      system = Instantiate(accepted);
    }
    CQ_RETURN_IF_ERROR(system.status());
    return Add(**system);
  }

  // This search is optional, unless some feature is accepted only there.
  absl::Status AddTogether(const std::vector<NamedValue>& features) {
    const auto planned = [&] {
      return std::ranges::count_if(
          features, [&](const NamedValue& one) { return IsPlanned(one); });
    };
    const auto before = planned();
    CQ_ASSIGN_OR_RETURN(const bool added, TryToAdd(features));
    if (added) {
      plan_.searches.back().optional = planned() == before;
    }
    return absl::OkStatus();
  }

  void NoteRefusal(const NamedValue& change, const absl::Status& status) {
    if (std::ranges::count(refusals_, change, &Refusal::first) == 0) {
      refusals_.emplace_back(change,
                             absl::StripPrefix(status.message(), kRefusal));
    }
  }

  using Refusal = std::pair<NamedValue, std::string>;

  const Model& model_;
  const Settings& given_;
  const Purpose purpose_;
  const Profile profile_;
  std::vector<ParameterInfo> parameters_;
  SearchPlan plan_;
  std::vector<std::vector<int64_t>> values_;  // Of each search.
  std::vector<Refusal> refusals_;
};

}  // namespace

absl::StatusOr<SearchPlan> PlanSearches(const Model& model,
                                        const Settings& settings,
                                        Purpose purpose) {
  return Planner(model, settings, purpose,
                 purpose == Purpose::kProve ? Profile::kSymbolic
                                            : Profile::kCompact)
      .Run();
}

absl::StatusOr<std::vector<Settings>> PlanFurtherFuzzing(
    const Model& model, const Settings& settings) {
  return Planner(model, settings, Purpose::kFuzz, Profile::kCompact)
      .FurtherFuzzing();
}

absl::StatusOr<std::vector<Settings>> PlanFuzzingAsChecked(
    const Model& model, const Settings& settings) {
  return Planner(model, settings, Purpose::kFuzz, Profile::kWide)
      .FuzzingAsChecked();
}

}  // namespace cq
