#include "checker/symbolic/executor.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <map>
#include <stdexcept>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "checker/symbolic/seq_terms.h"
#include "core/runtime/field_list.h"
#include "support/status_macros.h"

namespace cq {
namespace {

// In one run of a body. The other half is left for the model's own choices.
constexpr int kMaxForks = ChoiceEnumerator::kMaxChoices / 2;

bool SameEffect(const Branch& a, const Branch& b) {
  return a.action == b.action && a.field_terms == b.field_terms &&
         a.fatal == b.fatal && a.draws == b.draws && a.control == b.control &&
         a.causes == b.causes;
}

void Widen(Proof::Choice& choice, const Proof::Choice& by) {
  choice.varies |= by.varies || by.low != choice.low || by.high != choice.high;
  choice.low = std::min(choice.low, by.low);
  choice.high = std::max(choice.high, by.high);
}

}  // namespace

bool Executor::Forks::Take() {
  if (!repeating()) {
    taken_.push_back(false);
  }
  return taken_[next_++];
}

bool Executor::Forks::Advance() {
  next_ = 0;
  while (!taken_.empty() && taken_.back()) {
    taken_.pop_back();
  }
  if (!taken_.empty()) {
    taken_.back() = true;
  }
  return !taken_.empty();
}

absl::StatusOr<std::unique_ptr<Executor>> Executor::Create(
    std::unique_ptr<Instance> instance, const ExpanderOptions& options,
    ProofTables& tables) {
  CQ_ASSIGN_OR_RETURN(std::vector<FlatField> layout, ListLayout(*instance));
  std::vector<FlatField> control;
  std::vector<FlatField> seqs;
  for (FlatField& field : layout) {
    // The packer checks that unused Seq fields never change.
    const bool may_be_term =
        field.declared.type == ValueType::kSeq && field.declared.in_use;
    (may_be_term ? seqs : control).push_back(std::move(field));
  }
  std::unique_ptr<Executor> executor(new Executor(
      std::move(instance), std::move(control), seqs, options, tables));
  CQ_RETURN_IF_ERROR(executor->FindInitialKey());
  return executor;
}

Executor::Executor(std::unique_ptr<Instance> instance,
                   std::vector<FlatField> control,
                   const std::vector<FlatField>& seqs,
                   const ExpanderOptions& options, ProofTables& tables)
    : tables_(tables),
      arithmetic_(tables),
      machine_(std::move(instance), std::move(control), options),
      context_(machine_.context),
      action_ran_(machine_.instance->description().actions.size()),
      control_(machine_.words),
      handles_(seqs.size()) {
  context_.host = this;
  context_.seq_host = this;
  std::byte* const object = machine_.instance->program().Object().data();
  for (const FlatField& field : seqs) {
    seqs_.push_back(
        {reinterpret_cast<abi::SeqHandle*>(object + field.offset), field});
  }
}

absl::Status Executor::FindInitialKey() {
  const std::vector<std::byte> initial(context_.state.begin(),
                                       context_.state.end());
  const std::vector<abi::SeqHandle> zeroes(seqs_.size());
  parent_seqs_ = &zeroes;
  behaviour_.region.field_terms = tables_.regions.field_terms().Intern(zeroes);
  initial_key_.resize(key_words());
  return machine_.instance->Call([&] {
    machine_.packer.Load(control_.data());
    std::ranges::copy(initial, context_.state.begin());
    machine_.Reduce();
    TakeState(branch_);
    WriteKey(branch_, initial_key_.data());
  });
}

absl::Status Executor::Run(const uint64_t* key) {
  control_.assign(key, key + machine_.words);
  const Region region =
      tables_.regions[static_cast<RegionId>(key[machine_.words])];
  behaviour_.region = region;
  behaviour_.observed_cases.clear();
  behaviour_.branches.clear();
  parent_seqs_ = &tables_.regions.field_terms()[region.field_terms];

  absl::Status status = tables_.solver.Attempt([&] {
    return machine_.instance->Call([&] {
      // Call() forgets which action was running.
      const absl::Cleanup note = [&] { branch_.action = context_.action; };
      machine_.packer.Load(control_.data());
      RestoreSeqs();
      Observe();
      if (std::ranges::none_of(behaviour_.observed_cases,
                               &ObservedCase::fatal)) {
        Act(region.condition);
        return;
      }
      for (const ObservedCase& observed :
           std::vector(behaviour_.observed_cases)) {
        if (!observed.fatal) {
          Act(observed.condition);
        }
      }
    });
  });
  if (!status.ok()) {
    // The states that led here may be run again, to make a trace.
    machine_.packer.DropChanges();
    machine_.choices = {};
    outer_forks_ = {};
  }
  return status;
}

void Executor::WriteKey(const Branch& branch, uint64_t* key) {
  *std::ranges::copy(branch.control, key).out = static_cast<uint32_t>(
      tables_.regions.Canonical(branch.field_terms, branch.condition));
}

void Executor::Begin(PathCondition condition) {
  outer_condition_ = condition;
  branch_.action = -1;
  branch_.condition = condition;
  branch_.draws.clear();
  branch_.causes.clear();
  branch_.fatal = false;
  forks_ = 0;
  variables_ = behaviour_.region.variables;
}

void Executor::Observe() {
  if (!machine_.observes) {
    return;
  }
  do {
    Begin(behaviour_.region.condition);
    const DutySet pending = machine_.instance->Observe();
    behaviour_.observed_cases.push_back(
        {branch_.condition, pending, branch_.causes, branch_.fatal});
    TakeState(branch_);
    if (branch_.always_moves ||
        branch_.field_terms != behaviour_.region.field_terms) {
      throw std::logic_error("Observe() changes the state");
    }
  } while (outer_forks_.Advance());
}

void Executor::Act(PathCondition condition) {
  do {
    Begin(condition);
    machine_.instance->OfferActions(abi::Mode::kAll);
    // A guard after the last body reported these.
    if (!branch_.causes.empty()) {
      behaviour_.observed_cases.push_back(
          {branch_.condition, 0, branch_.causes});
    }
  } while (outer_forks_.Advance());
}

void Executor::RestoreSeqs() {
  for (size_t i = 0; i < seqs_.size(); ++i) {
    *seqs_[i].address = (*parent_seqs_)[i];
  }
}

// Moves the model's state into `branch`, and puts the parent back.
void Executor::TakeState(Branch& branch) {
  bool changed = false;
  for (size_t i = 0; i < seqs_.size(); ++i) {
    const abi::SeqHandle handle = handles_[i] = *seqs_[i].address;
    if (handle == (*parent_seqs_)[i]) {
      continue;
    }
    changed = true;
    const FlatField& field = seqs_[i].declared;
    const uint64_t max = std::min<uint64_t>(field.declared.max, UINT32_MAX);
    if (handle <= UINT32_MAX ? handle > max
                             : Decide(abi::SeqOperation::kLess, max, handle)) {
      throw std::logic_error(absl::StrCat("the field ", field.path,
                                          " leaves its range, 0 to ", max));
    }
  }
  branch.field_terms = changed ? tables_.regions.field_terms().Intern(handles_)
                               : behaviour_.region.field_terms;
  branch.control.resize(machine_.words + 1);
  branch.always_moves = machine_.packer.TakeKey(branch.control.data());
  branch.control.pop_back();
  RestoreSeqs();
}

bool Executor::FinishStep() {
  branch_.action = machine_.instance->running_action();
  action_ran_[branch_.action] = 1;
  // Before the guard that differs from last time, nothing is new.
  const bool repeated = outer_forks_.repeating();
  if (!repeated && !branch_.fatal) {
    machine_.Reduce();
    TakeState(branch_);
  } else {
    machine_.packer.DropChanges();
    RestoreSeqs();
    branch_.always_moves = true;
  }
  if (repeated) {
    machine_.choices = {};
  } else {
    Keep();
  }
  Begin(outer_condition_);
  const bool again = !repeated && machine_.choices.Advance();
  if (!again) {
    context_.action = -1;
  }
  return again;
}

void Executor::Keep() {
  std::vector<Branch>& branches = behaviour_.branches;
  branches.push_back(branch_);
  size_t joined = branches.size() - 1;
  for (size_t i = joined;
       branches[joined].condition != behaviour_.region.condition && i-- > 0;) {
    if (i == joined || !SameEffect(branches[i], branches[joined])) {
      continue;
    }
    if (const std::optional<PathCondition> either = tables_.conditions.Either(
            branches[i].condition, branches[joined].condition)) {
      branches[std::min(i, joined)].condition = *either;
      branches.erase(branches.begin() + std::max(i, joined));
      joined = std::min(i, joined);
      i = branches.size();
    }
  }
}

bool Executor::Decide(abi::SeqOperation operation, abi::SeqHandle a,
                      abi::SeqHandle b) {
  const Arithmetic::Outcomes outcomes =
      arithmetic_.Compare(branch_.condition, operation, a, b);
  if (!outcomes.if_false || !outcomes.if_true) {
    return outcomes.if_true.has_value();
  }
  if (++forks_ > kMaxForks) {
    tables_.solver.Abandon(absl::ResourceExhaustedError(absl::StrCat(
        "one step makes more than ", kMaxForks,
        " comparisons that can go either way, as a loop over a Seq does")));
  }
  const bool in_body = context_.action >= 0;
  const bool outcome =
      in_body ? machine_.choices.Draw(
                    {"a comparison", ValueType::kBool, 0, 1, {0, 2}}) != 0
              : outer_forks_.Take();
  branch_.condition = outcome ? *outcomes.if_true : *outcomes.if_false;
  if (!in_body) {
    outer_condition_ = branch_.condition;
  }
  return outcome;
}

abi::SeqHandle Executor::Apply(abi::SeqOperation operation, abi::SeqHandle a,
                               abi::SeqHandle b) {
  return IsComparison(operation) ? abi::SeqHandle{Decide(operation, a, b)}
                                 : arithmetic_.Combine(operation, a, b);
}

abi::SeqHandle Executor::ChooseSeq(const char* name, abi::SeqHandle low,
                                   abi::SeqHandle high) {
  if (context_.action < 0 || context_.peeking) {
    ThrowBadChoice({name}, "is drawn outside an action's body");
  }
  if (Decide(abi::SeqOperation::kLess, high, low)) {
    ThrowBadChoice({name}, "has no values");
  }
  const Arithmetic::Drawn& drawn =
      arithmetic_.Between(branch_.condition, low, high, variables_++);
  branch_.condition = drawn.condition;
  branch_.draws.push_back(
      {name, ValueType::kSeq, {}, static_cast<int64_t>(drawn.value)});
  const Proof::Choice choice = {.low = static_cast<int64_t>(drawn.range.low),
                                .high = static_cast<int64_t>(drawn.range.high),
                                .varies = (low | high) > UINT32_MAX};
  Widen(seq_choices_.try_emplace({context_.action, name}, choice).first->second,
        choice);
  return drawn.value;
}

int64_t Executor::Choose(const abi::Choice& choice) {
  const int64_t value = machine_.Draw(choice);
  branch_.draws.push_back({choice.name, choice.type, choice.names, value});
  sampled_choices_[{context_.action, choice.name}] |=
      SampleCount(choice) < LegalCount(choice);
  return value;
}

void Executor::Violate(const abi::Violation& violation) {
  branch_.fatal |= machine_.instance->IsFatal(violation);
  const auto [entry, added] = cause_indices_.try_emplace(
      {violation.property, context_.action, violation.clause, violation.tag,
       violation.where.function},
      causes_.size());
  if (added) {
    causes_.push_back(machine_.instance->CauseOf(violation));
  }
  branch_.causes.push_back(entry->second);
}

std::string Executor::NameOf(const ChoiceSite& site) const {
  return absl::StrCat(instance().description().actions[site.first].name, " ",
                      site.second);
}

Coverage Executor::coverage() const {
  Coverage coverage{context_.exercised, action_ran_};
  for (const auto& [site, sampled] : sampled_choices_) {
    coverage.sampled[NameOf(site)] |= sampled;
  }
  return coverage;
}

Proof Executor::Scope() const {
  std::map<std::string, Proof::Choice> by_name;
  for (const auto& [site, choice] : seq_choices_) {
    Widen(by_name.try_emplace(NameOf(site), choice).first->second, choice);
  }
  Proof proof;
  for (auto& [name, choice] : by_name) {
    choice.name = name;
    proof.every_value.push_back(choice);
  }
  return proof;
}

}  // namespace cq
