#include "core/runtime/kit_expander.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/runtime/batch_host.h"
#include "core/runtime/field_list.h"
#include "core/runtime/original_numbers.h"
#include "core/runtime/packed_instance.h"
#include "core/value_text.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// The slow path: every transition with its step and its violations.
class InspectionHost final : public abi::Host {
 public:
  explicit InspectionHost(PackedInstance& model) : model_(model) {}

  const Step& StepOf(uint32_t label) const { return steps_[label]; }

  void Inspect(const Key& state, Inspection& out) {
    model_.context.host = this;
    out_ = &out;
    model_.packer.Load(state.data());
    model_.instance->OfferActions(abi::Mode::kAll);
  }

  // Until the next call, `listener` is told how the target of `step` is
  // renumbered.
  void Watch(const Step* step, abi::Renamings* listener) {
    watched_ = step;
    listener_ = listener;
  }

  int64_t Choose(const abi::Choice& choice) override {
    const int64_t value = model_.Draw(choice);
    drawn_.emplace_back(choice, value);
    return value;
  }

  void Violate(const abi::Violation& violation) override {
    violations_.push_back(model_.instance->CauseOf(violation));
    fatal_ |= model_.instance->IsFatal(violation);
  }

  void Note(std::string_view /*text*/) override {}

  bool FinishStep() override {
    const int action = model_.instance->running_action();
    Inspection::Transition& transition = out_->transitions.emplace_back();
    transition.label = Label(action);
    const ActionInfo& info = model_.instance->description().actions[action];
    transition.fair = info.fair;
    if (info.has_budget) {
      transition.budget = model_.choices.budget();
      transition.fair = transition.budget > 0;
      transition.poll = transition.fair ? action : -1;
    }
    transition.violations = std::exchange(violations_, {});
    if (std::exchange(fatal_, false)) {
      model_.packer.DropChanges();
    } else {
      const bool watched =
          watched_ != nullptr && *watched_ == StepOf(transition.label);
      model_.context.renamings = watched ? listener_ : nullptr;
      transition.target = model_.TakeKey();
      model_.context.renamings = nullptr;
    }
    drawn_.clear();
    return model_.choices.Advance();
  }

 private:
  uint32_t Label(int action) {
    identity_ = absl::StrCat(action);
    for (const auto& [choice, value] : drawn_) {
      absl::StrAppend(&identity_, " ", choice.name, "=", value);
    }
    const auto [entry, added] = labels_.try_emplace(identity_, steps_.size());
    if (added) {
      Step& step = steps_.emplace_back(model_.instance->StepOf(action));
      for (const auto& [choice, value] : drawn_) {
        step.choices.push_back(
            {choice.name, ValueText(choice.type, choice.names, value)});
      }
    }
    return entry->second;
  }

  PackedInstance& model_;
  absl::flat_hash_map<std::string, uint32_t> labels_;
  std::deque<Step> steps_;
  std::string identity_;

  Inspection* out_ = nullptr;
  std::vector<std::pair<abi::Choice, int64_t>> drawn_;
  std::vector<Cause> violations_;
  bool fatal_ = false;
  const Step* watched_ = nullptr;
  abi::Renamings* listener_ = nullptr;
};

absl::Status NotDeterministic(const std::string& culprit) {
  return BrokenModel(absl::StrCat(
      "it is not deterministic, since ", culprit,
      " gave two results in one state; all that changes belongs in State"));
}

class KitExpander final : public Expander {
 public:
  KitExpander(std::unique_ptr<Instance> instance, std::vector<FlatField> layout,
              std::unique_ptr<Runner> runner, const ExpanderOptions& options)
      : model_(std::move(instance), std::move(layout), options),
        batch_(BatchHost::For(model_, options)),
        inspection_(model_),
        runner_(std::move(runner)),
        initial_state_(runner_->Save()) {}

  int key_bits() const override { return model_.packer.key_bits(); }

  absl::StatusOr<Key> StateAfter(std::span<const Step> steps) override {
    runner_->Restore(initial_state_);
    for (const Step& step : steps) {
      CQ_ASSIGN_OR_RETURN(const std::optional<StepOutcome> outcome,
                          runner_->Run(step));
      if (!outcome) {
        return absl::FailedPreconditionError(
            absl::StrCat("the step '", StepText(step), "' is not enabled"));
      }
    }
    const std::string state = runner_->Save();
    const Key zero(model_.words);
    Key key;
    CQ_RETURN_IF_ERROR(model_.instance->Call([&] {
      model_.packer.Load(zero.data());
      std::memcpy(model_.context.state.data(), state.data(), state.size());
      key = model_.TakeKey();
    }));
    return key;
  }

  absl::Status Expand(std::span<const uint64_t> parents,
                      Expansion& out) override {
    CQ_RETURN_IF_ERROR(batch_->Expand(parents, out));
    const uint64_t first = expanded_;
    expanded_ += out.ends.size();
    for (; next_sample_ < expanded_;
         next_sample_ += next_sample_ < kAllSampled ? 1 : kSampleStride) {
      const size_t parent = next_sample_ - first;
      if (absl::Status status = ExpandAgain(parents, parent, out);
          !status.ok()) {
        out.ends.resize(parent);
        return status;
      }
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Inspection> Inspect(const Key& state) override {
    Inspection out;
    CQ_RETURN_IF_ERROR(
        model_.instance->Call([&] { inspection_.Inspect(state, out); }));
    return out;
  }

  const Step& StepOf(uint32_t label) const override {
    return inspection_.StepOf(label);
  }

  absl::StatusOr<std::vector<Step>> RealSteps(
      std::span<const Step> from, std::vector<Step> steps) override {
    if (!model_.context.symmetric) {
      return steps;
    }
    OriginalNumbers numbers;
    model_.context.renamings = &numbers;
    absl::StatusOr<Key> state = StateAfter(from);
    model_.context.renamings = nullptr;
    for (Step& step : steps) {
      CQ_RETURN_IF_ERROR(state.status());
      const Step sorted = std::exchange(step, numbers.RealStep(step));
      state = Follow(*state, sorted, numbers);
    }
    return steps;
  }

  Coverage coverage() const override {
    return {model_.context.exercised, batch_->action_ran(), batch_->sampled()};
  }

 private:
  // The kit watches a model's variables, but not all that it can read, such as
  // a file. So the first states are expanded twice, and then a sample.
  static constexpr uint64_t kAllSampled = 1024;
  static constexpr uint64_t kSampleStride = 4096;

  // An error if the step is not there, or ends the path.
  absl::StatusOr<Key> Follow(const Key& state, const Step& step,
                             OriginalNumbers& numbers) {
    inspection_.Watch(&step, &numbers);
    const absl::StatusOr<Inspection> inspection = Inspect(state);
    inspection_.Watch(nullptr, nullptr);
    CQ_RETURN_IF_ERROR(inspection.status());
    for (const auto& transition : inspection->transitions) {
      if (transition.target && StepOf(transition.label) == step) {
        return *transition.target;
      }
    }
    return NotDeterministic("the action " + StepText(step));
  }

  absl::Status ExpandAgain(std::span<const uint64_t> parents, size_t parent,
                           const Expansion& first) {
    const auto key_at = [&](const uint64_t* keys, size_t index) {
      return Key(keys + index * model_.words,
                 keys + (index + 1) * model_.words);
    };
    std::vector<Key> before;
    for (size_t i = parent == 0 ? 0 : first.ends[parent - 1];
         i < first.ends[parent]; ++i) {
      before.push_back(key_at(first.keys.data(), i));
    }
    // Perhaps a fatal fault ends the run here, and no step may be tried.
    if (before.empty()) {
      return absl::OkStatus();
    }
    const Key state = key_at(parents.data(), parent);
    CQ_ASSIGN_OR_RETURN(const Inspection again, Inspect(state));
    size_t moves = 0;
    for (const auto& transition : again.transitions) {
      if (!transition.target || transition.target == state) {
        continue;
      }
      if (std::ranges::find(before, transition.target) == before.end()) {
        return NotDeterministic("the action " +
                                StepText(StepOf(transition.label)));
      }
      ++moves;
    }
    return moves == before.size() ? absl::OkStatus()
                                  : NotDeterministic("a guard or an action");
  }

  PackedInstance model_;
  std::unique_ptr<BatchHost> batch_;
  InspectionHost inspection_;
  std::unique_ptr<Runner> runner_;
  const std::string initial_state_;
  uint64_t expanded_ = 0;
  uint64_t next_sample_ = 0;
};

}  // namespace

absl::StatusOr<std::unique_ptr<Expander>> NewKitExpander(
    std::unique_ptr<Instance> instance, std::unique_ptr<Runner> runner,
    const ExpanderOptions& options) {
  CQ_ASSIGN_OR_RETURN(std::vector<FlatField> layout, ListLayout(*instance));
  return std::make_unique<KitExpander>(std::move(instance), std::move(layout),
                                       std::move(runner), options);
}

}  // namespace cq
