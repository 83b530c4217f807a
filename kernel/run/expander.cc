#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "core/runtime/odometer.h"
#include "core/status_macros.h"
#include "core/value_text.h"
#include "kernel/run/engines.h"
#include "kernel/run/machine.h"

namespace cq::kernel {
namespace {

class KernelExpander final : public Expander, private Witness {
 public:
  KernelExpander(std::shared_ptr<const Program> program,
                 std::shared_ptr<KeyCodec> codec)
      : program_(std::move(program)),
        codec_(std::move(codec)),
        machine_(*program_),
        words_((codec_->key_bits() + 63) / 64),
        ran_(program_->threads()) {}

  int key_bits() const override { return codec_->key_bits(); }

  absl::StatusOr<Key> StateAfter(std::span<const Step> steps) override {
    const std::unique_ptr<Runner> runner = NewKernelRunner(program_);
    for (const Step& step : steps) {
      CQ_ASSIGN_OR_RETURN(const std::optional<StepOutcome> outcome,
                          runner->Run(step));
      if (!outcome) {
        return absl::FailedPreconditionError(
            absl::StrCat("the step '", StepText(step), "' is not enabled"));
      }
    }
    CQ_ASSIGN_OR_RETURN(const std::string state, runner->Identity());
    Key key(words_);
    CQ_RETURN_IF_ERROR(Use([&] {
      Machine::memory().Load(state);
      codec_->TakeKey(key.data());
    }));
    return key;
  }

  absl::Status Expand(std::span<const uint64_t> parents,
                      Expansion& out) override {
    out.keys.clear();
    out.ends.clear();
    out.duties.clear();
    out.sightings.clear();
    out.transitions = 0;
    return Use([&] {
      for (; !parents.empty(); parents = parents.subspan(words_)) {
        ExpandOne(parents.first(words_), out);
      }
      out.table_bytes = codec_->bytes();
    });
  }

  absl::StatusOr<Inspection> Inspect(const Key& state) override {
    Inspection out;
    CQ_RETURN_IF_ERROR(Use([&] {
      codec_->Load(state.data());
      for (int thread = 0; thread < program_->threads(); ++thread) {
        if (machine_.IsEnabled(thread)) {
          InspectThread(thread, out);
        }
      }
    }));
    return out;
  }

  const Step& StepOf(uint32_t label) const override { return steps_[label]; }

  Coverage coverage() const override { return {machine_.exercised, ran_}; }

 private:
  absl::Status Use(absl::FunctionRef<void()> call) {
    return machine_.Use([&] {
      if (codec_->last_use + 1 != Machine::uses()) {
        codec_->Reset();
      }
      odometer_ = {};
      named_ = nullptr;
      causes_.clear();
      call();
      codec_->last_use = Machine::uses();
    });
  }

  void ExpandOne(std::span<const uint64_t> parent, Expansion& out) {
    codec_->Load(parent.data());
    const Machine::Survey survey = machine_.Observe(*this);
    Sight(Symptom::kInState, out);
    bool stuck = true;
    for (uint32_t set = survey.enabled; set != 0; set &= set - 1) {
      const int thread = std::countr_zero(set);
      ran_[thread] = 1;
      do {
        const bool goes_on = machine_.Step(thread, *this);
        ++out.transitions;
        Sight(Symptom::kOnStep, out);
        const size_t start = out.keys.size();
        out.keys.resize(start + words_);
        codec_->TakeKey(&out.keys[start]);
        const bool loops = goes_on && std::equal(parent.begin(), parent.end(),
                                                 &out.keys[start]);
        stuck &= loops;
        if (loops || !goes_on) {
          out.keys.resize(start);
        }
      } while (odometer_.Advance());
    }
    const Description& description = program_->description;
    for (DutySet set = stuck ? survey.pending : 0; set != 0; set &= set - 1) {
      const DutyInfo& duty = description.duties[std::countr_zero(set)];
      causes_.push_back(
          {description.properties[duty.property].name, duty.clause});
    }
    Sight(Symptom::kStuck, out);
    out.ends.push_back(out.keys.size() / words_);
    out.duties.push_back(survey.pending);
  }

  void Sight(Symptom symptom, Expansion& out) {
    for (const Cause& cause : causes_) {
      if (sighted_.emplace(cause, symptom).second) {
        out.sightings.push_back(
            {static_cast<uint32_t>(out.ends.size()), symptom, cause});
      }
    }
    causes_.clear();
  }

  void InspectThread(int thread, Inspection& out) {
    do {
      Step step{
          program_->description.actions[thread].name,
          {{kFunctionChoice, machine_.CallersOf(thread, 1)[0]->function}}};
      named_ = &step;
      const bool goes_on = machine_.Step(thread, *this);
      named_ = nullptr;
      Key target(words_);
      codec_->TakeKey(target.data());
      const auto [label, added] =
          labels_.try_emplace(StepText(step), steps_.size());
      if (added) {
        steps_.push_back(std::move(step));
      }
      out.transitions.push_back(
          {.label = label->second,
           .fair = true,
           .target = goes_on ? std::optional(std::move(target)) : std::nullopt,
           .violations = std::exchange(causes_, {})});
    } while (odometer_.Advance());
  }

  int64_t Choose(const abi::Choice& choice) override {
    const int64_t value = odometer_.Draw(choice);
    if (named_ != nullptr) {
      named_->choices.push_back(
          {choice.name, ValueText(choice.type, choice.names, value)});
    }
    return value;
  }

  void Violated(const Violation& violation, bool /*fatal*/) override {
    causes_.push_back(violation.cause);
  }

  const std::shared_ptr<const Program> program_;
  const std::shared_ptr<KeyCodec> codec_;
  Machine machine_;
  const size_t words_;
  std::vector<uint8_t> ran_;
  Odometer odometer_;
  std::vector<Cause> causes_;  // Of the latest step or state.
  std::set<std::pair<Cause, Symptom>> sighted_;
  Step* named_ = nullptr;
  std::map<std::string, uint32_t> labels_;
  std::deque<Step> steps_;
};

}  // namespace

std::unique_ptr<Expander> NewKernelExpander(
    std::shared_ptr<const Program> program, std::shared_ptr<KeyCodec> codec) {
  return std::make_unique<KernelExpander>(std::move(program), std::move(codec));
}

}  // namespace cq::kernel
