#include "core/runtime/kit_expander.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <deque>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/runtime/field_list.h"
#include "core/runtime/guard.h"
#include "core/runtime/odometer.h"
#include "core/runtime/packer.h"
#include "core/status_macros.h"
#include "core/value_text.h"

namespace cq {
namespace {

// What expanding and inspecting have in common.
struct Machine {
  Machine(std::unique_ptr<Instance> model, std::vector<FlatField> layout,
          const ExpanderOptions& options)
      : instance(std::move(model)),
        context(instance->context()),
        packer(instance->program().Object(), context.state, std::move(layout),
               options.portable),
        words((packer.key_bits() + 63) / 64),
        reduces(options.reduce && instance->program().CanReduce()),
        observes(instance->program().CanObserve()) {}

  int64_t Draw(const abi::Choice& choice) {
    if (context.action < 0 || context.peeking) [[unlikely]] {
      ThrowBadChoice(choice, "is drawn outside an action's body");
    }
    return odometer.Draw(choice);
  }

  // Writes the current state's key, and a spare word, to `key`, and goes back
  // to `parent`. Returns false if the two are the same.
  bool TakeSuccessor(const uint64_t* parent, uint64_t* key) {
    if (reduces) {
      instance->program().Reduce();
    }
    key[0] = parent[0];
    for (int i = 1; i < words; ++i) {
      key[i] = parent[i];
      asm("");  // Keys are too short for a vector loop or a call to pay.
    }
    return packer.TakeChanges(key);
  }

  std::unique_ptr<Instance> instance;
  abi::Context& context;
  Packer packer;
  const int words;
  const bool reduces;
  const bool observes;
  Odometer odometer;
};

// The fast path: keys only, and each cause just once.
class BatchHost final : public abi::Host {
 public:
  explicit BatchHost(Machine& machine)
      : machine_(machine),
        description_(machine.instance->description()),
        action_ran_(description_.actions.size()),
        spare_key_(machine.words + 1) {
    for (const ActionInfo& action : description_.actions) {
      fair_.push_back(action.fair ? 1 : 0);
    }
    for (size_t duty = 0; duty < description_.duties.size(); ++duty) {
      if (PropertyOf(duty).kind == PropertyKind::kLiveness) {
        never_stuck_ |= DutySet{1} << duty;
      }
    }
  }

  const std::vector<uint8_t>& action_ran() const { return action_ran_; }

  void Expand(std::span<const uint64_t> parents, Expansion& out) {
    machine_.context.host = this;
    out_ = &out;
    out.ends.clear();
    out.duties.clear();
    out.sightings.clear();
    transitions_ = 0;
    successors_ = 0;
    MakeRoom();
    for (size_t at = 0; at < parents.size(); at += machine_.words) {
      parent_ = &parents[at];
      out.duties.push_back(ExpandParent());
      out.ends.push_back(successors_);
    }
    out.transitions = transitions_;
  }

  int64_t Choose(const abi::Choice& choice) override {
    return machine_.Draw(choice);
  }

  void Violate(const abi::Violation& violation) override {
    fatal_ |= machine_.instance->IsFatal(violation);
    // The action is part of it because it stands in for a lambda's name.
    const int action = machine_.context.action;
    if (reported_
            .insert({violation.property, action, violation.clause,
                     violation.tag, violation.where.function})
            .second) {
      Sight(action < 0 ? Symptom::kInState : Symptom::kOnStep,
            machine_.instance->CauseOf(violation));
    }
  }

  void Note(std::string_view /*text*/) override {}

  bool FinishStep() override {
    const int action = machine_.context.action;
    action_ran_[action] = 1;
    ++transitions_;
    if (fatal_) [[unlikely]] {
      // The state may be out of range by now, and is not wanted.
      machine_.packer.DropChanges();
      fatal_ = false;
      fair_moves_ |= fair_[action];
      return machine_.odometer.Advance();
    }
    const bool moved = machine_.TakeSuccessor(parent_, next_key_);
    fair_moves_ |= fair_[action] & static_cast<uint8_t>(moved);
    successors_ += static_cast<uint32_t>(moved);
    next_key_ += moved ? machine_.words : 0;
    if (successors_ == room_) [[unlikely]] {
      MakeRoom();
    }
    return machine_.odometer.Advance();
  }

 private:
  using Report = std::tuple<int, int, const void*, const void*, const void*>;

  const PropertyInfo& PropertyOf(size_t duty) const {
    return description_.properties[description_.duties[duty].property];
  }

  DutySet ExpandParent() {
    machine_.packer.Load(parent_);
    fatal_ = false;
    const DutySet duties = machine_.observes ? machine_.instance->Observe() : 0;
    if (fatal_) [[unlikely]] {
      return 0;
    }
    // Once a batch is enough to catch an Observe() that writes, at no cost.
    if (out_->ends.empty()) [[unlikely]] {
      RequireUnchanged("Observe()");
    }
    fair_moves_ = 0;
    machine_.instance->OfferActions(abi::Mode::kAll);
    if (fair_moves_ == 0 && (duties & never_stuck_) != 0) [[unlikely]] {
      SightStuck(duties & never_stuck_);
    }
    if (out_->ends.empty()) [[unlikely]] {
      RequireUnchanged("a guard");
    }
    Heartbeat();
    return duties;
  }

  void RequireUnchanged(const char* what) {
    if (machine_.packer.TakeChanges(spare_key_.data())) {
      throw std::logic_error(absl::StrCat(what, " changes the state"));
    }
  }

  void SightStuck(DutySet duties) {
    never_stuck_ &= ~duties;
    for (; duties != 0; duties &= duties - 1) {
      const int duty = std::countr_zero(duties);
      Sight(Symptom::kStuck,
            {PropertyOf(duty).name, description_.duties[duty].clause});
    }
  }

  void Sight(Symptom symptom, Cause cause) {
    out_->sightings.push_back(
        {static_cast<uint32_t>(out_->ends.size()), symptom, std::move(cause)});
  }

  void MakeRoom() {
    const size_t words = machine_.words;
    const size_t needed = (successors_ + size_t{64}) * words + 1;
    if (out_->keys.size() < needed) {
      out_->keys.resize(2 * needed);
    }
    room_ = static_cast<uint32_t>((out_->keys.size() - 1) / words);
    next_key_ = &out_->keys[successors_ * words];
  }

  Machine& machine_;
  const Description& description_;
  std::vector<uint8_t> fair_;
  std::vector<uint8_t> action_ran_;
  Key spare_key_;
  absl::flat_hash_set<Report> reported_;
  DutySet never_stuck_ = 0;

  Expansion* out_ = nullptr;
  const uint64_t* parent_ = nullptr;
  uint64_t* next_key_ = nullptr;
  uint64_t transitions_ = 0;
  uint32_t successors_ = 0;
  uint32_t room_ = 0;
  uint8_t fair_moves_ = 0;
  bool fatal_ = false;
};

// The slow path: every transition with its step and its violations.
class InspectionHost final : public abi::Host {
 public:
  explicit InspectionHost(Machine& machine) : machine_(machine) {}

  const Step& StepOf(uint32_t label) const { return steps_[label]; }

  void Inspect(const Key& state, Inspection& out) {
    machine_.context.host = this;
    out_ = &out;
    parent_ = state.data();
    machine_.packer.Load(parent_);
    machine_.instance->OfferActions(abi::Mode::kAll);
  }

  int64_t Choose(const abi::Choice& choice) override {
    const int64_t value = machine_.Draw(choice);
    drawn_.emplace_back(choice, value);
    return value;
  }

  void Violate(const abi::Violation& violation) override {
    violations_.push_back(machine_.instance->CauseOf(violation));
    fatal_ |= machine_.instance->IsFatal(violation);
  }

  void Note(std::string_view /*text*/) override {}

  bool FinishStep() override {
    const int action = machine_.context.action;
    Inspection::Transition& transition = out_->transitions.emplace_back();
    transition.label = Label(action);
    transition.fair = machine_.instance->description().actions[action].fair;
    transition.violations = std::exchange(violations_, {});
    if (std::exchange(fatal_, false)) {
      machine_.packer.DropChanges();
    } else {
      Key& target = transition.target.emplace(machine_.words + 1);
      machine_.TakeSuccessor(parent_, target.data());
      target.pop_back();
    }
    drawn_.clear();
    return machine_.odometer.Advance();
  }

 private:
  uint32_t Label(int action) {
    identity_ = absl::StrCat(action);
    for (const auto& [choice, value] : drawn_) {
      absl::StrAppend(&identity_, " ", choice.name, "=", value);
    }
    const auto [entry, added] = labels_.try_emplace(identity_, steps_.size());
    if (added) {
      Step& step = steps_.emplace_back(machine_.instance->StepOf(action));
      for (const auto& [choice, value] : drawn_) {
        step.choices.push_back(
            {choice.name, ValueText(choice.type, choice.names, value)});
      }
    }
    return entry->second;
  }

  Machine& machine_;
  absl::flat_hash_map<std::string, uint32_t> labels_;
  std::deque<Step> steps_;
  std::string identity_;

  Inspection* out_ = nullptr;
  const uint64_t* parent_ = nullptr;
  std::vector<std::pair<abi::Choice, int64_t>> drawn_;
  std::vector<Cause> violations_;
  bool fatal_ = false;
};

class KitExpander final : public Expander {
 public:
  KitExpander(std::unique_ptr<Instance> instance, std::vector<FlatField> layout,
              std::unique_ptr<Runner> runner, const ExpanderOptions& options)
      : machine_(std::move(instance), std::move(layout), options),
        batch_(machine_),
        inspection_(machine_),
        runner_(std::move(runner)),
        initial_state_(runner_->Save()) {}

  int key_bits() const override { return machine_.packer.key_bits(); }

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
    const Key zero(machine_.words);
    Key key(machine_.words + 1);
    CQ_RETURN_IF_ERROR(machine_.instance->Call([&] {
      machine_.packer.Load(zero.data());
      std::memcpy(machine_.context.state.data(), state.data(), state.size());
      machine_.TakeSuccessor(zero.data(), key.data());
    }));
    key.pop_back();
    return key;
  }

  absl::Status Expand(std::span<const uint64_t> parents,
                      Expansion& out) override {
    return machine_.instance->Call([&] { batch_.Expand(parents, out); });
  }

  absl::StatusOr<Inspection> Inspect(const Key& state) override {
    Inspection out;
    CQ_RETURN_IF_ERROR(
        machine_.instance->Call([&] { inspection_.Inspect(state, out); }));
    return out;
  }

  const Step& StepOf(uint32_t label) const override {
    return inspection_.StepOf(label);
  }

  Coverage coverage() const override {
    return {machine_.context.exercised, batch_.action_ran()};
  }

 private:
  Machine machine_;
  BatchHost batch_;
  InspectionHost inspection_;
  std::unique_ptr<Runner> runner_;
  const std::string initial_state_;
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
