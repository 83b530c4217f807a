#include "core/runtime/kit_runner.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "core/runtime/choice_enumerator.h"
#include "core/runtime/declaration_collector.h"
#include "core/runtime/field_list.h"
#include "core/value_text.h"
#include "support/status_macros.h"

namespace cq {
namespace {

std::vector<std::string> Distinct(std::vector<std::string> names) {
  std::set<std::string> seen;
  std::erase_if(names, [&](const std::string& name) {
    return !seen.insert(name).second;
  });
  return names;
}

absl::Status BadValue(const NamedValue& given, ValueType type, Names names) {
  std::string valid = type == ValueType::kBool ? "true, false" : "a number";
  if (type == ValueType::kEnum) {
    valid = absl::StrJoin(names, ", ");
  }
  return absl::InvalidArgumentError(absl::StrCat("the choice '", given.name,
                                                 "' cannot be '", given.value,
                                                 "'; valid: ", valid));
}

// Whether the indices in `step`, which are 0 if left out, are those of
// `action`.
absl::StatusOr<bool> SameIndices(const ActionInfo& action, const Step& step) {
  for (const ActionInfo::Index& index : action.indices) {
    const int given = IndexOf(step.choices, index.name);
    const std::optional<int64_t> value =
        given < 0 ? 0
                  : ParseValue(ValueType::kInteger, Names(),
                               step.choices[given].value);
    if (!value) {
      return BadValue(step.choices[given], ValueType::kInteger, {});
    }
    if (*value != index.value) {
      return false;
    }
  }
  return true;
}

// Returns -1 if the model has the action, but not in this configuration.
absl::StatusOr<int> FindAction(const Description& description,
                               const Step& step) {
  for (int i = 0; i < std::ssize(description.actions); ++i) {
    if (description.actions[i].name == step.action) {
      CQ_ASSIGN_OR_RETURN(const bool same,
                          SameIndices(description.actions[i], step));
      if (same) {
        return i;
      }
    }
  }
  if (IndexOf(description.actions, step.action) >= 0 ||
      IndexOf(description.actions_off, step.action) >= 0) {
    return -1;
  }
  return UnknownName("action", step.action,
                     Distinct(NamesOf(description.actions)));
}

class KitRunner final : public Runner, private abi::Host {
 public:
  explicit KitRunner(std::unique_ptr<Instance> instance)
      : instance_(std::move(instance)),
        context_(instance_->context()),
        enabled_(instance_->description().actions.size()) {
    context_.host = this;
    context_.enabled = enabled_;
  }

  absl::StatusOr<std::optional<StepOutcome>> Run(const Step& step) override {
    if (Distinct(NamesOf(step.choices)).size() != step.choices.size()) {
      return absl::InvalidArgumentError("the step gives a choice twice");
    }
    CQ_ASSIGN_OR_RETURN(const int action,
                        FindAction(instance_->description(), step));
    CQ_ASSIGN_OR_RETURN(const std::vector<int> enabled, EnabledActions());
    if (std::ranges::count(enabled, action) == 0) {
      return std::nullopt;
    }

    const std::string before = Save();
    const uint64_t exercised_before = context_.exercised;
    wanted_ = &step;
    refusal_ = absl::OkStatus();
    possible_ = true;
    context_.narrating = true;
    CQ_RETURN_IF_ERROR(RunBody(action));
    const absl::Status refusal = refusal_;
    const NamedValue* unused = UnusedChoice(step, action);
    if (refusal.ok() && possible_ && unused == nullptr) {
      return std::move(outcome_);
    }
    Restore(before);
    context_.exercised = exercised_before;
    CQ_RETURN_IF_ERROR(refusal);
    if (unused != nullptr) {
      CQ_RETURN_IF_ERROR(RequireChoice(action, unused->name));
    }
    return std::nullopt;
  }

  absl::StatusOr<Observation> Observe() override {
    outcome_ = {};
    DutySet pending = 0;
    observing_ = true;
    const absl::Status status =
        instance_->Call([&] { pending = instance_->Observe(); });
    observing_ = false;
    CQ_RETURN_IF_ERROR(status);
    return Observation{std::move(outcome_.violations), pending, outcome_.fatal};
  }

  absl::StatusOr<std::vector<Step>> SomeEnabledSteps(bool fair_only,
                                                     size_t most) override {
    std::vector<Step> steps;
    CQ_ASSIGN_OR_RETURN(const std::vector<int> enabled, EnabledActions());
    for (const int action : enabled) {
      if (!fair_only || instance_->description().actions[action].fair) {
        CQ_RETURN_IF_ERROR(AppendStepsOf(action, steps, fair_only, most));
      }
    }
    return steps;
  }

  absl::StatusOr<Snapshot> TakeSnapshot() override {
    CQ_ASSIGN_OR_RETURN(std::vector<FlatField> fields,
                        ListContents(*instance_));
    Snapshot snapshot;
    snapshot.reserve(fields.size());
    for (FlatField& field : fields) {
      snapshot.push_back({std::move(field.path),
                          ValueText(field.declared.type, field.declared.names,
                                    static_cast<int64_t>(field.value))});
    }
    return snapshot;
  }

  absl::StatusOr<std::string> Identity() override {
    const std::string before = Save();
    CQ_RETURN_IF_ERROR(
        instance_->Call([&] { instance_->program().Reduce(/*own=*/true); }));
    absl::StatusOr<std::string> identity = ContentBytes(*instance_);
    Restore(before);
    return identity;
  }

  std::string Save() override {
    std::string saved;
    instance_->Save(saved);
    return saved;
  }

  void Restore(const std::string& saved) override { instance_->Restore(saved); }

  uint64_t exercised() const override { return context_.exercised; }

 private:
  absl::StatusOr<std::vector<int>> EnabledActions() {
    context_.enabled_count = 0;
    CQ_RETURN_IF_ERROR(
        instance_->Call([&] { instance_->OfferActions(abi::Mode::kList); }));
    return std::vector<int>(enabled_.begin(),
                            enabled_.begin() + context_.enabled_count);
  }

  // The body's choices come from `wanted_` if set, or else from `choices_`.
  absl::Status RunBody(int action) {
    outcome_ = {.step = instance_->StepOf(action), .action = action};
    context_.action = action;
    absl::Status status =
        instance_->Call([&] { instance_->OfferActions(abi::Mode::kOne); });
    context_.narrating = false;
    wanted_ = nullptr;
    return status;
  }

  absl::Status AppendStepsOf(int action, std::vector<Step>& steps,
                             bool fair_only = false, size_t most = SIZE_MAX) {
    const std::string before = Save();
    const uint64_t exercised_before = context_.exercised;
    choices_ = {};
    do {
      CQ_RETURN_IF_ERROR(RunBody(action));
      if (!fair_only || !instance_->description().actions[action].has_budget ||
          choices_.budget() > 0) {
        steps.push_back(std::move(outcome_.step));
      }
      Restore(before);
    } while (steps.size() <= most && choices_.Advance());
    context_.exercised = exercised_before;
    return absl::OkStatus();
  }

  const NamedValue* UnusedChoice(const Step& step, int action) const {
    const ActionInfo& info = instance_->description().actions[action];
    for (const NamedValue& given : step.choices) {
      if (IndexOf(outcome_.step.choices, given.name) < 0 &&
          IndexOf(info.indices, given.name) < 0) {
        return &given;
      }
    }
    return nullptr;
  }

  // Tells a misspelt choice from one that only other values lead to.
  absl::Status RequireChoice(int action, const std::string& name) {
    std::vector<Step> steps;
    CQ_RETURN_IF_ERROR(AppendStepsOf(action, steps));
    std::vector<std::string> names;
    for (const Step& step : steps) {
      std::ranges::copy(NamesOf(step.choices), std::back_inserter(names));
    }
    if (std::ranges::count(names, name) > 0) {
      return absl::OkStatus();
    }
    return UnknownName("choice", name, Distinct(std::move(names)));
  }

  // A value that cannot be used is remembered, and the body carries on with the
  // first one, since it cannot be stopped halfway.
  int64_t WantedValue(const abi::Choice& choice) {
    const int index = IndexOf(wanted_->choices, choice.name);
    if (index >= 0) {
      const NamedValue& given = wanted_->choices[index];
      const std::optional<int64_t> value =
          ParseValue(choice.type, choice.names, given.value);
      if (value && IsLegal(choice, *value)) {
        return *value;
      }
      if (!value) {
        refusal_.Update(BadValue(given, choice.type, choice.names));
      }
      possible_ = false;
    }
    return SampleValue(choice, 0);
  }

  int64_t Choose(const abi::Choice& choice) override {
    if (observing_) {
      ThrowBadChoice(choice, "is drawn in Observe()");
    }
    if (IndexOf(outcome_.step.choices, choice.name) >= 0) {
      ThrowBadChoice(choice, "is drawn twice in one step");
    }
    const int64_t value =
        wanted_ != nullptr ? WantedValue(choice) : choices_.Draw(choice);
    const std::string text = ValueText(choice.type, choice.names, value);
    RequireWord("choice", choice.name);
    RequireWord("value", text);
    outcome_.step.choices.push_back({choice.name, text});
    return value;
  }

  void Violate(const abi::Violation& violation) override {
    outcome_.violations.push_back(
        {instance_->CauseOf(violation),
         {violation.where.file, violation.where.line}});
    outcome_.fatal |= instance_->IsFatal(violation);
  }

  void Note(std::string_view text) override {
    outcome_.notes.emplace_back(text);
  }

  bool FinishStep() override { return false; }

  std::unique_ptr<Instance> instance_;
  abi::Context& context_;
  std::vector<int> enabled_;
  ChoiceEnumerator choices_;
  StepOutcome outcome_;
  const Step* wanted_ = nullptr;
  absl::Status refusal_;
  bool possible_ = true;
  bool observing_ = false;
};

}  // namespace

std::unique_ptr<Runner> NewKitRunner(std::unique_ptr<Instance> instance) {
  return std::make_unique<KitRunner>(std::move(instance));
}

}  // namespace cq
