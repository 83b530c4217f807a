#include "core/runtime/batch_host.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/runtime/guard.h"

namespace cq {
namespace {

// Compiled for each kind of CPU, so that a step costs the model just one call.
template <typename Cpu>
class CpuHost final : public abi::Host, public BatchHost {
 public:
  CpuHost(Machine& machine, const ExpanderOptions& options)
      : machine_(machine),
        context_(machine.context),
        description_(machine.instance->description()),
        max_key_words_(options.max_batch_bytes / sizeof(uint64_t)),
        enabled_(description_.actions.size()),
        spare_key_(machine.words + 1) {
    for (const ActionInfo& action : description_.actions) {
      actions_.push_back({.fair = action.fair});
    }
    for (size_t duty = 0; duty < description_.duties.size(); ++duty) {
      if (PropertyOf(duty).kind == PropertyKind::kLiveness) {
        never_stuck_ |= DutySet{1} << duty;
      }
    }
  }

  absl::Status Expand(std::span<const uint64_t> parents,
                      Expansion& out) override {
    context_.host = this;
    out_ = &out;
    out.ends.clear();
    out.duties.clear();
    out.sightings.clear();
    transitions_ = 0;
    successors_ = 0;
    const absl::Status status = machine_.instance->Call([&] {
      MakeRoom();
      Cpu::Run([&] { ExpandAll(parents); });
    });
    out.transitions = transitions_;
    return std::exchange(overflowed_, false)
               ? absl::ResourceExhaustedError("the memory limit was reached")
               : status;
  }

  std::vector<uint8_t> action_ran() const override {
    std::vector<uint8_t> ran(actions_.size());
    std::ranges::transform(actions_, ran.begin(), &Action::ran);
    return ran;
  }

  int64_t Choose(const abi::Choice& choice) override {
    return machine_.Draw(choice);
  }

  void Violate(const abi::Violation& violation) override {
    fatal_ |= machine_.instance->IsFatal(violation);
    // The action is part of it because it stands in for a lambda's name.
    const int action = context_.action;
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
    return Cpu::Run([this] { return TakeStep(); });
  }

 private:
  using Report = std::tuple<int, int, const void*, const void*, const void*>;

  struct Action {
    bool fair = false;
    bool ran = false;
  };

  const PropertyInfo& PropertyOf(size_t duty) const {
    return description_.properties[description_.duties[duty].property];
  }

  [[gnu::always_inline]] void ExpandAll(std::span<const uint64_t> parents) {
    for (size_t at = 0; at < parents.size(); at += machine_.words) {
      machine_.packer.Load<Cpu>(&parents[at]);
      out_->duties.push_back(ExpandParent());
      out_->ends.push_back(successors_);
    }
  }

  [[gnu::always_inline]] DutySet ExpandParent() {
    fatal_ = false;
    DutySet duties = 0;
    if (machine_.observes) {
      duties = machine_.instance->Observe();
      if (machine_.packer.Touched<Cpu>()) [[unlikely]] {
        RequireUnchanged("Observe()");
      }
      if (fatal_) [[unlikely]] {
        return 0;
      }
    }
    // Guards are too many to watch always, but once a batch costs nothing.
    if (out_->ends.empty()) [[unlikely]] {
      RequirePureGuards();
    }
    fair_moves_ = false;
    machine_.instance->OfferActions(abi::Mode::kAll);
    if (!fair_moves_ && (duties & never_stuck_) != 0) [[unlikely]] {
      SightStuck(duties & never_stuck_);
    }
    Heartbeat();
    return duties;
  }

  [[gnu::always_inline]] bool TakeStep() {
    Action& action = actions_[machine_.instance->running_action()];
    action.ran = true;
    ++transitions_;
    if (fatal_) [[unlikely]] {
      // The state may be out of range by now, and is not wanted.
      machine_.packer.DropChanges();
      fatal_ = false;
      fair_moves_ |= action.fair;
      return machine_.odometer.Advance();
    }
    machine_.Reduce();
    // A self-loop is overwritten by the next key: a branch would mispredict.
    const bool moved = machine_.packer.TakeKey<Cpu>(
        keys_ + size_t{successors_} * machine_.words);
    fair_moves_ |= action.fair & moved;
    successors_ += static_cast<uint32_t>(moved);
    if (successors_ == room_) [[unlikely]] {
      MakeRoom();
    }
    return machine_.odometer.Advance();
  }

  [[gnu::noinline]] void RequirePureGuards() {
    context_.enabled = enabled_;
    context_.enabled_count = 0;
    machine_.instance->OfferActions(abi::Mode::kList);
    RequireUnchanged("a guard");
  }

  [[gnu::noinline]] void RequireUnchanged(const char* what) {
    if (machine_.packer.TakeKey(spare_key_.data())) {
      throw std::logic_error(absl::StrCat(what, " changes the state"));
    }
  }

  [[gnu::noinline]] void SightStuck(DutySet duties) {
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

  [[gnu::noinline]] void MakeRoom() {
    const size_t words = machine_.words;
    const size_t needed = (successors_ + size_t{64}) * words + 1;
    if (out_->keys.size() < needed) {
      if (needed > max_key_words_) {
        overflowed_ = true;
        throw std::length_error("a batch has too many successors");
      }
      out_->keys.resize(std::min(2 * needed, max_key_words_));
    }
    room_ = static_cast<uint32_t>((out_->keys.size() - 1) / words);
    keys_ = out_->keys.data();
  }

  Machine& machine_;
  abi::Context& context_;
  const Description& description_;
  const size_t max_key_words_;
  std::vector<Action> actions_;
  std::vector<int> enabled_;
  Key spare_key_;
  absl::flat_hash_set<Report> reported_;
  DutySet never_stuck_ = 0;

  Expansion* out_ = nullptr;
  uint64_t* keys_ = nullptr;
  uint64_t transitions_ = 0;
  uint32_t successors_ = 0;
  uint32_t room_ = 0;
  bool fair_moves_ = false;
  bool fatal_ = false;
  bool overflowed_ = false;
};

}  // namespace

std::unique_ptr<BatchHost> BatchHost::For(Machine& machine,
                                          const ExpanderOptions& options) {
  return WithCpu(machine.packer.cpu(),
                 [&]<typename Cpu>(Cpu) -> std::unique_ptr<BatchHost> {
                   return std::make_unique<CpuHost<Cpu>>(machine, options);
                 });
}

}  // namespace cq
