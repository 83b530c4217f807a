#include "core/runtime/batch_host.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "core/key_words.h"
#include "core/runtime/fair_moves.h"
#include "core/runtime/guard.h"
#include "core/runtime/scalar_key_builder.h"

namespace cq {
namespace {

// Compiled for each kind of CPU, so that a step costs the model just one call.
template <typename Cpu>
class CpuHost final : public abi::Host, public BatchHost {
 public:
  CpuHost(PackedInstance& model, const ExpanderOptions& options)
      : model_(model),
        context_(model.context),
        description_(model.instance->description()),
        max_key_words_(options.max_batch_bytes / sizeof(uint64_t)),
        key_builder_(model.packer),
        slot_steps_(key_builder_.slots()),
        enabled_(description_.actions.size()),
        spare_key_(model.words + 1) {
    for (const ActionInfo& action : description_.actions) {
      actions_.push_back(
          {.fair = action.fair, .has_budget = action.has_budget});
    }
    for (size_t duty = 0; duty < description_.duties.size(); ++duty) {
      if (PropertyOf(duty).kind == PropertyKind::kLiveness) {
        liveness_ |= DutySet{1} << duty;
      }
    }
    never_stuck_ = never_stuck_on_budget_ = liveness_;
    choices_.resize(actions_.size());
  }

  absl::Status Expand(std::span<const uint64_t> parents,
                      Expansion& out) override {
    context_.host = this;
    out_ = &out;
    const size_t count = parents.size() / model_.words;
    out.ends.assign(count, 0);
    out.duties.assign(count, 0);
    out.detections.clear();
    out.transitions = 0;
    fair_moves_.Start(count);
    parents_ = parents.data();
    parent_ = 0;
    successors_ = 0;
    slot_ = 0;
    const absl::Status status = model_.instance->Call([&] {
      MakeRoom();
      Cpu::Run([&] {
        for (; parent_ < count; ++parent_) {
          ExpandParent();
        }
      });
      FlushSlots();
    });
    out.ends.resize(parent_);
    out.duties.resize(parent_);
    // FlushSlots() has not seen the parents that took no step.
    uint32_t end = 0;
    for (uint32_t& own_end : out.ends) {
      own_end = end = std::max(end, own_end);
    }
    if (status.ok() && liveness_ != 0) {
      DetectStuckStates();
    }
    return std::exchange(overflowed_, false)
               ? absl::ResourceExhaustedError("the memory limit was reached")
               : status;
  }

  std::vector<uint8_t> action_ran() const override {
    std::vector<uint8_t> ran(actions_.size());
    std::ranges::transform(actions_, ran.begin(), &Action::ran);
    return ran;
  }

  std::map<std::string, bool> sampled() const override {
    std::map<std::string, bool> sampled;
    for (size_t action = 0; action < choices_.size(); ++action) {
      for (const SeenChoice& choice : choices_[action]) {
        sampled[absl::StrCat(description_.actions[action].name, " ",
                             choice.name)] |= choice.sampled;
      }
    }
    return sampled;
  }

  int64_t Choose(const abi::Choice& choice) override {
    const bool is_new = model_.choices.at_new_choice();
    const int64_t value = model_.Draw(choice);
    if (is_new) {
      RecordChoice(choice);
    }
    return value;
  }

  void Violate(const abi::Violation& violation) override {
    fatal_ |= model_.instance->IsFatal(violation);
    // The site includes the action, which stands in for a lambda's name.
    const int action = context_.action;
    if (reported_
            .insert({violation.property, action, violation.clause,
                     violation.tag, violation.where.function})
            .second) {
      out_->detections.push_back(
          {parent_, action < 0 ? Symptom::kInState : Symptom::kOnStep,
           model_.instance->CauseOf(violation)});
    }
  }

  void Note(std::string_view /*text*/) override {}

  bool FinishStep() override {
    return Cpu::Run([this] { return TakeStep(); });
  }

 private:
  using Site = std::tuple<int, int, const void*, const void*, const void*>;

  struct Action {
    bool fair = false;
    bool has_budget = false;
    bool ran = false;
  };

  struct SeenChoice {
    const char* name = nullptr;
    bool sampled = false;
  };

  // The step whose result is in one of the key builder's slots.
  struct SlotStep {
    uint32_t parent = 0;
    int action = 0;
    int budget = 0;
  };

  void RecordChoice(const abi::Choice& choice) {
    std::vector<SeenChoice>& seen = choices_[model_.instance->running_action()];
    const auto known = std::ranges::find(seen, choice.name, &SeenChoice::name);
    (known != seen.end() ? *known : seen.emplace_back(SeenChoice{choice.name}))
        .sampled |= SampleCount(choice) < LegalCount(choice);
  }

  const PropertyInfo& PropertyOf(size_t duty) const {
    return description_.properties[description_.duties[duty].property];
  }

  [[gnu::always_inline]] void ExpandParent() {
    key_builder_.Load(parents_ + size_t{parent_} * model_.words);
    fatal_ = false;
    if (model_.observes) {
      const DutySet duties = model_.instance->Observe();
      if (model_.packer.Touched<Cpu>()) [[unlikely]] {
        RequireUnchanged("Observe()");
      }
      if (fatal_) [[unlikely]] {
        return;
      }
      out_->duties[parent_] = duties;
    }
    // Checking that guards change nothing is slow, so do it once for each
    // batch.
    if (parent_ == 0) [[unlikely]] {
      RequirePureGuards();
    }
    model_.instance->OfferActions(abi::Mode::kAll);
    Heartbeat();
  }

  [[gnu::always_inline]] bool TakeStep() {
    const int action = model_.instance->running_action();
    if (fatal_) [[unlikely]] {
      DropStep(actions_[action]);
      return model_.choices.Advance();
    }
    model_.Reduce();
    const size_t slot = slot_++;
    slot_steps_[slot] = {parent_, action, model_.choices.budget()};
    key_builder_.Take(slot, next_key_);
    if (slot + 1 == key_builder_.slots()) [[unlikely]] {
      FlushSlots();
    }
    return model_.choices.Advance();
  }

  // After a fatal violation the state may be out of range, and is not wanted.
  [[gnu::noinline]] void DropStep(Action& action) {
    model_.packer.DropChanges();
    fatal_ = false;
    action.ran = true;
    fair_moves_.Add(parent_, action.fair);
    ++out_->transitions;
  }

  // Empties the key builder's slots into the expansion.
  [[gnu::noinline]] void FlushSlots() {
    const size_t count = std::exchange(slot_, 0);
    if (const size_t slot = key_builder_.Finish(count, next_key_);
        slot != count) {
      parent_ = slot_steps_[slot].parent;
      context_.action = slot_steps_[slot].action;
      key_builder_.ThrowIllegal(slot);
    }
    WithKeyWords(model_.words, [&](auto words) {
      if (liveness_ != 0) {
        KeepMoves</*kNoteFair=*/true>(count, words);
      } else {
        KeepMoves</*kNoteFair=*/false>(count, words);
      }
    });
    out_->transitions += count;
    MakeRoom();
  }

  // A self-loop is overwritten by the next key: a branch would mispredict.
  template <bool kNoteFair, typename Words>
  void KeepMoves(size_t count, Words words) {
    const uint64_t* const parents = parents_;
    uint64_t* const keys = out_->keys.data();
    uint32_t* const ends = out_->ends.data();
    Action* const actions = actions_.data();
    const uint64_t* key = next_key_;
    size_t successors = successors_;
    for (const auto [parent, action, budget] :
         std::span(slot_steps_).first(count)) {
      uint64_t changed = 0;
      for (size_t i = 0; i < words; ++i, ++key) {
        changed |= *key ^ parents[parent * size_t{words} + i];
        keys[successors * words + i] = *key;
      }
      if constexpr (kNoteFair) {
        const bool polls = actions[action].has_budget;
        const bool fair = polls ? budget > 0 : actions[action].fair;
        out_->fair[successors] = fair;
        if (polls && fair) {
          fair_moves_.AddPoll(parent, action, budget, changed != 0);
        } else {
          fair_moves_.Add(parent, fair && changed != 0);
        }
      }
      successors += size_t{changed != 0};
      ends[parent] = successors;
      actions[action].ran = true;
    }
    successors_ = successors;
  }

  [[gnu::noinline]] void RequirePureGuards() {
    context_.enabled = enabled_;
    context_.enabled_count = 0;
    model_.instance->OfferActions(abi::Mode::kList);
    RequireUnchanged("a guard");
  }

  [[gnu::noinline]] void RequireUnchanged(const char* what) {
    if (model_.packer.TakeKey(spare_key_.data())) {
      throw std::logic_error(absl::StrCat(what, " changes the state"));
    }
  }

  void DetectStuckStates() {
    std::vector<Expansion::Detection>& detections = out_->detections;
    fair_moves_.Finish();
    for (uint32_t parent = 0; parent < out_->duties.size(); ++parent) {
      const bool on_budget = fair_moves_.CanMove(parent);
      DutySet& unseen = on_budget ? never_stuck_on_budget_ : never_stuck_;
      DutySet stuck =
          fair_moves_.MustMove(parent) ? 0 : out_->duties[parent] & unseen;
      unseen &= ~stuck;
      for (; stuck != 0; stuck &= stuck - 1) {
        const int duty = std::countr_zero(stuck);
        detections.insert(
            std::ranges::upper_bound(detections, parent, {},
                                     &Expansion::Detection::parent),
            {parent,
             on_budget ? Symptom::kStuckOnBudget : Symptom::kStuck,
             {PropertyOf(duty).name, description_.duties[duty].clause}});
      }
    }
  }

  // Grows the expansion to take one more key from every slot.
  void MakeRoom() {
    const size_t words = model_.words;
    const size_t needed = (successors_ + key_builder_.slots()) * words + 1;
    if (out_->keys.size() < needed) {
      if (needed > max_key_words_) {
        overflowed_ = true;
        throw std::length_error("a batch has too many successors");
      }
      out_->keys.resize(std::min(2 * needed, max_key_words_));
    }
    if (liveness_ != 0 && out_->fair.size() * words < needed) {
      out_->fair.resize(out_->keys.size() / words + 1);
    }
    next_key_ = &out_->keys[successors_ * words];
  }

  PackedInstance& model_;
  abi::Context& context_;
  const Description& description_;
  const size_t max_key_words_;
  KeyBuilder<Cpu> key_builder_;
  std::vector<SlotStep> slot_steps_;
  std::vector<Action> actions_;
  std::vector<int> enabled_;
  Key spare_key_;
  absl::flat_hash_set<Site> reported_;
  std::vector<std::vector<SeenChoice>> choices_;  // For each action.
  DutySet liveness_ = 0;
  DutySet never_stuck_ = 0;
  DutySet never_stuck_on_budget_ = 0;

  Expansion* out_ = nullptr;
  const uint64_t* parents_ = nullptr;
  FairMoves fair_moves_;
  uint64_t* next_key_ = nullptr;
  size_t successors_ = 0;
  size_t slot_ = 0;
  uint32_t parent_ = 0;
  bool fatal_ = false;
  bool overflowed_ = false;
};

}  // namespace

std::unique_ptr<BatchHost> BatchHost::For(PackedInstance& model,
                                          const ExpanderOptions& options) {
  return WithCpu(model.packer.cpu(),
                 [&]<typename Cpu>(Cpu) -> std::unique_ptr<BatchHost> {
                   return std::make_unique<CpuHost<Cpu>>(model, options);
                 });
}

}  // namespace cq
