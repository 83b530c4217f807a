// Presents Successors to the search engine, and turns its chains back into the
// named steps of a trace.

#include <algorithm>
#include <deque>
#include <iterator>
#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "core/runtime/choice_enumerator.h"
#include "core/value_text.h"
#include "kernel/engines.h"
#include "kernel/search/successors.h"
#include "support/status_macros.h"

namespace cq::kernel {
namespace {

NamedValue ReorderingAt(int offer) {
  return {"reorders at", absl::StrCat(offer)};
}

// A chain of transactions goes by the name of its first step, the only one with
// choices. For each reordering that it takes, the name also has how many it had
// passed over by then.
class KernelExpander final : public Expander, private StepHandler {
 public:
  KernelExpander(std::shared_ptr<const KernelProgram> program,
                 std::shared_ptr<Successors> successors)
      : program_(std::move(program)),
        successors_(std::move(successors)),
        codec_(successors_->codec()) {}

  int key_bits() const override { return successors_->key_bits(); }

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
    const int threads = program_->threads_in_use;
    Key key;
    CQ_RETURN_IF_ERROR(successors_->Use(/*learns=*/true, [&] {
      successors_->races().NoteThreads(threads);
      key = successors_->KeyOf(state);
    }));
    return key;
  }

  absl::Status Expand(std::span<const uint64_t> parents,
                      Expansion& out) override {
    return ExpandAll(/*learns=*/true, parents, out);
  }

  absl::Status TryExpand(std::span<const uint64_t> parents,
                         Expansion& out) override {
    return ExpandAll(/*learns=*/false, parents, out);
  }

  absl::StatusOr<Inspection> Inspect(const Key& state) override {
    std::vector<Inspection> out;
    CQ_RETURN_IF_ERROR(InspectAll(state, out));
    return std::move(out[0]);
  }

  absl::Status InspectAll(std::span<const uint64_t> states,
                          std::vector<Inspection>& out) override {
    out.clear();
    return successors_->Use(/*learns=*/false, [&] {
      for (; !states.empty(); states = states.subspan(key_words())) {
        InspectState(states.data(), out.emplace_back());
      }
    });
  }

  const Step& StepOf(uint32_t label) const override { return steps_[label]; }

  absl::StatusOr<std::vector<Step>> RealSteps(
      std::span<const Step> from, std::vector<Step> steps) override {
    CQ_ASSIGN_OR_RETURN(Key state, StateAfter(from));
    std::vector<Step> real;
    CQ_RETURN_IF_ERROR(successors_->Use(/*learns=*/false, [&] {
      for (const Step& step : steps) {
        const int thread = IndexOf(program_->description.actions, step.action);
        codec_.Unpack(state.data());
        const TransactionChain& chain = successors_->Chains()[thread];
        codec_.Load();
        wanted_ = &step;
        Run(thread, chain, SIZE_MAX);
        real.insert(real.end(), named_.begin(), named_.end());
        state = TakeState();
      }
    }));
    return real;
  }

  std::vector<Step> Folded(std::vector<Step> steps) const override {
    return program_->folds_steps()
               ? Refolded(program_, {.steps = std::move(steps)}, /*folds=*/true)
                     .steps
               : steps;
  }

  absl::StatusOr<std::string> HangTag(const Key& state) override {
    std::string tag;
    CQ_RETURN_IF_ERROR(successors_->Use(/*learns=*/false, [&] {
      codec_.Unpack(state.data());
      codec_.Load();
      tag = successors_->machine().HangTag();
    }));
    return tag;
  }

  Coverage coverage() const override { return successors_->coverage(); }
  KeyTranslator* translator() override { return &successors_->translator(); }
  Learner* learner() override { return successors_.get(); }

 private:
  absl::Status ExpandAll(bool learns, std::span<const uint64_t> parents,
                         Expansion& out) {
    out.keys.clear();
    out.ends.clear();
    out.duties.clear();
    out.detections.clear();
    out.deferred.clear();
    out.transitions = 0;
    return successors_->Use(learns, [&] {
      for (; !parents.empty(); parents = parents.subspan(key_words())) {
        successors_->Expand(parents.data(), out);
      }
      successors_->ReportBytes(out);
    });
  }

  void InspectState(const uint64_t* state, Inspection& out) {
    codec_.Unpack(state);
    const std::span<const TransactionChain> chains = successors_->Chains();
    reordered_.clear();
    for (int thread = 0; thread < codec_.threads(); ++thread) {
      const TransactionChain& chain = chains[thread];
      if (chain.length == 0 || chain.is_put_off || chain.first.is_blocked) {
        continue;
      }
      if (chain.first.is_plain) {
        out.transitions.push_back(PlainTransition(thread, chain));
      } else {
        InspectThread(thread, chain, out);
      }
    }
    // A path takes the first step that will do.
    std::ranges::move(reordered_, std::back_inserter(out.transitions));
  }

  Key TakeState() {
    codec_.TakeChanges(changes_);
    Key state(key_words());
    codec_.Pack(changes_, state.data());
    return state;
  }

  // Names the step in the state in memory, without its choices.
  Step NextStepOf(int thread) const {
    return {program_->description.actions[thread].name,
            {{kFunctionChoice,
              successors_->machine().CallersOf(thread, 1)[0]->function}}};
  }

  uint32_t LabelOf(const Step& step) {
    const auto [label, added] =
        labels_.try_emplace(StepText(step), steps_.size());
    if (added) {
      steps_.push_back(step);
    }
    return label->second;
  }

  // A plain step's name depends only on the thread's stack, so it need not be
  // run.
  Inspection::Transition PlainTransition(int thread,
                                         const TransactionChain& chain) {
    const auto [label, added] =
        plain_labels_.try_emplace({thread, codec_.values()[thread]});
    if (added) {
      codec_.Load();
      label->second = LabelOf(NextStepOf(thread));
    }
    Key target(key_words());
    codec_.Pack(chain.changes, target.data());
    return {.label = label->second, .fair = true, .target = std::move(target)};
  }

  // Runs a chain of transactions, and names at most so many of their steps.
  Transaction::End Run(int thread, const TransactionChain& chain, size_t most) {
    named_.clear();
    causes_.clear();
    taken_.clear();
    offers_ = 0;
    // In a longer chain, no reordering makes a difference.
    may_reorder_ = chain.length == 1;
    return successors_->Run(thread, chain, *this, [&] {
      if (named_.size() < most) {
        named_.push_back(NextStepOf(thread));
      }
    });
  }

  void InspectThread(int thread, const TransactionChain& chain,
                     Inspection& out) {
    using End = Transaction::End;
    codec_.Load();
    wanted_ = nullptr;
    enumerator_ = {};
    do {
      const End end = Run(thread, chain, 1);
      Key target = TakeState();
      if (end == End::kBlocked || end == End::kVoid || end == End::kRedundant) {
        continue;
      }
      std::ranges::copy(taken_, std::back_inserter(named_[0].choices));
      (taken_.empty() ? out.transitions : reordered_)
          .push_back({.label = LabelOf(named_[0]),
                      .fair = taken_.empty(),
                      .target = end == End::kDone
                                    ? std::optional(std::move(target))
                                    : std::nullopt,
                      .violations = causes_});
    } while (enumerator_.Advance());
  }

  int64_t Choose(const abi::Choice& choice) override {
    std::vector<NamedValue>& choices = named_[0].choices;
    const size_t place =
        choices.size() - std::ranges::count_if(choices, IsReorderingChoice);
    const int64_t value = wanted_ == nullptr
                              ? enumerator_.Draw(choice)
                              : ParseValue(choice.type, choice.names,
                                           wanted_->choices.at(place).value)
                                    .value_or(choice.low);
    choices.push_back(
        {choice.name, ValueText(choice.type, choice.names, value)});
    return value;
  }

  bool Reorders(Reordering reordering) override {
    const NamedValue offer = ReorderingAt(offers_++);
    if (!may_reorder_ ||
        (wanted_ == nullptr
             ? enumerator_.Draw(YesOrNo(reordering))
             : std::ranges::count(wanted_->choices, offer)) == 0) {
      return false;
    }
    taken_.push_back(offer);
    if (wanted_ != nullptr) {
      named_.back().choices.push_back({ChoiceOf(reordering), "true"});
    }
    return true;
  }

  void Violated(const LocatedCause& violation, bool /*fatal*/) override {
    causes_.push_back(violation.cause);
  }

  const std::shared_ptr<const KernelProgram> program_;
  const std::shared_ptr<Successors> successors_;
  KeyCodec& codec_;
  ChoiceEnumerator enumerator_;
  // If set, this gives the choices in place of the enumerator.
  const Step* wanted_ = nullptr;
  std::vector<Step> named_;
  bool may_reorder_ = false;
  int offers_ = 0;
  std::vector<NamedValue> taken_;
  std::vector<Inspection::Transition> reordered_;
  std::vector<Cause> causes_;
  std::vector<PartChange> changes_;
  std::map<std::string, uint32_t> labels_;
  // By a thread and the number of its stack.
  absl::flat_hash_map<std::pair<int, uint32_t>, uint32_t> plain_labels_;
  std::deque<Step> steps_;
};

}  // namespace

std::unique_ptr<Expander> NewKernelExpander(
    std::shared_ptr<const KernelProgram> program,
    std::shared_ptr<Successors> successors) {
  return std::make_unique<KernelExpander>(std::move(program),
                                          std::move(successors));
}

}  // namespace cq::kernel
