#include <algorithm>
#include <bit>
#include <deque>
#include <map>
#include <set>
#include <stdexcept>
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
                 std::shared_ptr<SearchTables> tables, bool remembers)
      : program_(std::move(program)),
        tables_(std::move(tables)),
        codec_(tables_->codec),
        memo_(tables_->memo),
        machine_(*program_),
        words_((codec_.key_bits() + 63) / 64),
        remembers_(remembers),
        threads_(program_->threads()) {}

  int key_bits() const override { return codec_.key_bits(); }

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
      // A key is taken of a state that has at least the loaded one's heap.
      codec_.Reset();
      Machine::memory().Load(state);
      codec_.TakeKey(key.data());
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
      slots_.clear();
      for (size_t start = 0; start < parents.size(); start += words_) {
        for (int thread = 0; thread < threads_; ++thread) {
          slots_.push_back(memo_.Locate(&parents[start], thread));
        }
      }
      for (; !parents.empty(); parents = parents.subspan(words_)) {
        ExpandOne(parents.data(), out);
      }
      out.table_bytes = codec_.bytes() + memo_.bytes();
    });
  }

  absl::StatusOr<Inspection> Inspect(const Key& state) override {
    Inspection out;
    CQ_RETURN_IF_ERROR(Use([&] {
      codec_.Load(state.data());
      for (int thread = 0; thread < program_->threads(); ++thread) {
        if (machine_.IsEnabled(thread)) {
          InspectThread(thread, out);
        }
      }
    }));
    return out;
  }

  const Step& StepOf(uint32_t label) const override { return steps_[label]; }

  Coverage coverage() const override { return tables_->coverage; }

 private:
  absl::Status Use(absl::FunctionRef<void()> call) {
    return machine_.Use([&] {
      if (codec_.last_use + 1 != Machine::uses()) {
        codec_.Reset();
      }
      odometer_ = {};
      named_ = nullptr;
      causes_.clear();
      call();
      tables_->coverage.exercised |= machine_.exercised;
      codec_.last_use = Machine::uses();
    });
  }

  // Appends the successors that one thread gives. Returns whether it gets
  // anywhere, be it only to a fatal violation.
  bool ExpandThread(const uint64_t* parent, int thread, uint16_t& holders,
                    Expansion& out) {
    const size_t first = out.keys.size();
    const StepMemo::Slot& slot = slots_[out.ends.size() * threads_ + thread];
    if (remembers_ && memo_.Knows(slot, parent)) {
      holders = slot.holders();
      if (slot.is_enabled()) {
        ++out.transitions;
        memo_.AppendTarget(slot, parent, out.keys);
      }
      return slot.is_enabled();
    }
    codec_.Load(parent);
    if (!machine_.IsEnabled(thread)) {
      holders = machine_.HoldersOf(thread);
      RequireUnchanged(parent);
      memo_.KeepBlocked(slot, parent, holders);
      return false;
    }
    tables_->coverage.action_ran[thread] = 1;
    bool moves = false;
    int plain_steps = 0;
    int steps = 0;
    do {
      const bool goes_on = machine_.Step(thread, *this);
      const size_t start = out.keys.size();
      out.keys.resize(start + words_);
      codec_.TakeKey(&out.keys[start]);
      const bool loops =
          goes_on && std::equal(parent, parent + words_, &out.keys[start]);
      moves |= !loops;
      if (loops || !goes_on) {
        out.keys.resize(start);
      } else if (causes_.empty()) {
        ++plain_steps;
      }
      ++steps;
      Sight(Symptom::kOnStep, out);
    } while (odometer_.Advance());
    out.transitions += steps;
    if (remembers_ && steps == 1 && plain_steps == 1) {
      memo_.KeepStep(slot, parent, &out.keys[first]);
    }
    return moves;
  }

  void RequireUnchanged(const uint64_t* parent) {
    std::ranges::fill(scratch_key_, 0);
    codec_.TakeKey(scratch_key_.data());
    if (!std::equal(parent, parent + words_, scratch_key_.begin())) {
      throw std::logic_error("the condition of a cq_await() changes something");
    }
  }

  DutySet MemoryDuties(const uint64_t* parent) {
    const uint32_t list = KeyCodec::ListOf(parent);
    tables_->duties.resize(std::max<size_t>(tables_->duties.size(), list + 1));
    if (!tables_->duties[list]) {
      codec_.Load(parent);
      tables_->duties[list] = machine_.MemoryDuties();
    }
    return *tables_->duties[list];
  }

  void ExpandOne(const uint64_t* parent, Expansion& out) {
    Machine::Holders holders = {};
    uint32_t alive = 0;
    bool stuck = true;
    for (int thread = 0; thread < threads_; ++thread) {
      if (KeyCodec::StackOf(parent, thread) != 0) {
        alive |= 1 << thread;
        stuck &= !ExpandThread(parent, thread, holders[thread], out);
      }
    }
    if (machine_.Deadlocked(holders) >= 0) {
      codec_.Load(parent);
      machine_.Observe(*this);
      Sight(Symptom::kInState, out);
    }
    const DutySet pending = MemoryDuties(parent) | machine_.ThreadDuties(alive);
    const Description& description = program_->description;
    for (DutySet set = stuck ? pending : 0; set != 0; set &= set - 1) {
      const DutyInfo& duty = description.duties[std::countr_zero(set)];
      causes_.push_back(
          {description.properties[duty.property].name, duty.clause});
    }
    Sight(Symptom::kStuck, out);
    out.ends.push_back(out.keys.size() / words_);
    out.duties.push_back(pending);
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
      codec_.TakeKey(target.data());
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
  const std::shared_ptr<SearchTables> tables_;
  KeyCodec& codec_;
  StepMemo& memo_;
  Machine machine_;
  const size_t words_;
  const bool remembers_;
  const int threads_;
  std::vector<StepMemo::Slot> slots_;  // For each parent and thread.
  Key scratch_key_ = Key(words_);
  Odometer odometer_;
  std::vector<Cause> causes_;  // Of the latest step or state.
  std::set<std::pair<Cause, Symptom>> sighted_;
  Step* named_ = nullptr;
  std::map<std::string, uint32_t> labels_;
  std::deque<Step> steps_;
};

}  // namespace

std::unique_ptr<Expander> NewKernelExpander(
    std::shared_ptr<const Program> program,
    std::shared_ptr<SearchTables> tables, bool remembers) {
  return std::make_unique<KernelExpander>(std::move(program), std::move(tables),
                                          remembers);
}

}  // namespace cq::kernel
