#include "checker/symbolic/concrete_steps.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "checker/symbolic/seq_terms.h"
#include "core/runtime/instance.h"
#include "core/value_text.h"
#include "support/status_macros.h"

namespace cq {
namespace {

class ConcreteStepBuilder {
 public:
  explicit ConcreteStepBuilder(ProofContext& proof)
      : proof_(proof),
        executor_(*proof.executor),
        tables_(proof.tables),
        terms_(tables_.terms) {}

  absl::Status WalkTo(StateId state) {
    Search& search = *proof_.search;
    std::vector<Key> path = {search.store().KeyOf(state)};
    while (state != 0) {
      CQ_ASSIGN_OR_RETURN(state, search.ParentOf(state));
      path.push_back(search.store().KeyOf(state));
    }
    for (; path.size() > 1; path.pop_back()) {
      CQ_RETURN_IF_ERROR(Follow(path.back(), path[path.size() - 2]));
    }
    return absl::OkStatus();
  }

  absl::Status Show(const SearchDetection& detection) {
    CQ_RETURN_IF_ERROR(
        executor_.Run(proof_.search->store().KeyOf(detection.state).data()));
    const StateBehaviour& behaviour = executor_.behaviour();
    if (detection.symptom == Symptom::kOnStep) {
      for (const Branch& branch : behaviour.branches) {
        if (Has(branch.causes, detection.cause)) {
          Take(branch);
          return absl::OkStatus();
        }
      }
    }
    for (const ObservedCase& observed : behaviour.observed_cases) {
      if (detection.symptom == Symptom::kStuck
              ? RequireStuck(behaviour, observed, detection.cause)
              : Has(observed.causes, detection.cause)) {
        Require(observed.condition);
        return absl::OkStatus();
      }
    }
    return BehavedDifferently();
  }

  void Show(const ProofContext::Fault& fault) {
    const Branch& branch = fault.branch;
    const int actions = std::ssize(executor_.instance().description().actions);
    if (branch.action >= 0 && branch.action < actions) {
      Take(branch);
    } else if (branch.draws.empty()) {
      Require(branch.condition);
    }
  }

  void Take(const Branch& branch) {
    steps_.push_back(executor_.instance().StepOf(branch.action));
    for (const Draw& draw : branch.draws) {
      std::vector<NamedValue>& choices = steps_.back().choices;
      if (draw.type == ValueType::kSeq && draw.value > UINT32_MAX) {
        unknowns_.push_back({Rename(TermOf(terms_, draw.value)),
                             steps_.size() - 1, choices.size()});
      }
      choices.push_back(
          {draw.name, ValueText(draw.type, draw.names, draw.value)});
    }
    Require(branch.condition);
  }

  absl::StatusOr<std::vector<Step>> Solve() {
    if (!tables_.solver.Satisfiable(query_)) {
      return absl::InternalError(
          "cqcheck is broken: no values lead along a path that it found");
    }
    for (const Unknown& unknown : std::views::reverse(unknowns_)) {
      steps_[unknown.step].choices[unknown.choice].value =
          std::to_string(static_cast<uint32_t>(Minimise(unknown.variable)));
    }
    return std::move(steps_);
  }

 private:
  struct Unknown {
    Term variable;
    size_t step;
    size_t choice;
  };

  absl::Status Follow(const Key& parent, const Key& child) {
    CQ_RETURN_IF_ERROR(executor_.Run(parent.data()));
    Key key(child.size());
    for (const Branch& branch : executor_.behaviour().branches) {
      if (branch.fatal) {
        continue;
      }
      executor_.WriteKey(branch, key.data());
      if (key == child) {
        Take(branch);
        Substitution next =
            tables_.regions.Origins(branch.field_terms, branch.condition);
        for (auto& [variable, origin] : next) {
          origin = terms_.Substitute(origin, meanings_);
        }
        meanings_ = std::move(next);
        return absl::OkStatus();
      }
    }
    return BehavedDifferently();
  }

  bool Has(const CauseList& causes, const Cause& wanted) const {
    return std::ranges::any_of(
        causes, [&](int cause) { return executor_.cause(cause) == wanted; });
  }

  bool RequireStuck(const StateBehaviour& behaviour,
                    const ObservedCase& observed, const Cause& cause) {
    const Description& description = executor_.instance().description();
    bool pending = false;
    for (int duty = 0; duty < std::ssize(description.duties); ++duty) {
      pending |= (observed.pending >> duty & 1) != 0 &&
                 StuckCause(description, duty) == cause;
    }
    if (!pending || observed.fatal) {
      return false;
    }
    std::optional<Query> stuck = proof_.stuck.Find(behaviour, observed);
    if (!stuck) {
      return false;
    }
    for (Query::Case& excluded : stuck->excluded) {
      for (Term& variable : excluded.bound) {
        variable = Rename(variable);
      }
      for (Term& literal : excluded.literals) {
        literal = Meaning(literal);
      }
    }
    query_.excluded = std::move(stuck->excluded);
    return true;
  }

  // Gives a variable that a step draws a name of its own in the whole path.
  Term Rename(Term variable) {
    return meanings_[variable] =
               terms_.Variable(variables_++, terms_[variable].range);
  }

  Term Meaning(Term literal) {
    return terms_.Literal(terms_.Substitute(literal, meanings_));
  }

  void Require(PathCondition condition) {
    for (const Term literal : tables_.conditions[condition]) {
      if (std::ranges::count(query_.literals, Meaning(literal)) == 0) {
        query_.literals.push_back(Meaning(literal));
      }
    }
  }

  // Bisects, after a try at the lowest value, and keeps the variable there.
  Integer Minimise(Term variable) {
    auto [low, high] = terms_[variable].range;
    Term& bound = query_.literals.emplace_back();
    for (Integer guess = low; low < high; guess = low + (high - low) / 2) {
      bound = terms_.AtMost(variable, terms_.Constant(guess));
      if (tables_.solver.Satisfiable(query_)) {
        high = guess;
      } else {
        low = guess + 1;
      }
    }
    query_.literals.pop_back();
    const Substitution value = {{variable, terms_.Constant(low)}};
    const auto fix = [&](std::vector<Term>& literals) {
      for (Term& literal : literals) {
        literal = terms_.Literal(terms_.Substitute(literal, value));
      }
    };
    fix(query_.literals);
    for (Query::Case& excluded : query_.excluded) {
      fix(excluded.literals);
    }
    return low;
  }

  ProofContext& proof_;
  Executor& executor_;
  ProofTables& tables_;
  Terms& terms_;
  // Maps the current state's variables to terms in those of the whole path.
  Substitution meanings_;
  int variables_ = 0;
  Query query_;
  std::vector<Step> steps_;
  std::vector<Unknown> unknowns_;
};

absl::StatusOr<std::vector<Step>> Build(
    ProofContext& proof, StateId state,
    absl::FunctionRef<absl::Status(ConcreteStepBuilder&)> finish) {
  std::vector<Step> steps;
  CQ_RETURN_IF_ERROR(proof.tables.solver.Attempt([&] {
    ConcreteStepBuilder builder(proof);
    CQ_RETURN_IF_ERROR(builder.WalkTo(state));
    CQ_RETURN_IF_ERROR(finish(builder));
    CQ_ASSIGN_OR_RETURN(steps, builder.Solve());
    return absl::OkStatus();
  }));
  return steps;
}

}  // namespace

absl::StatusOr<std::vector<Step>> ConcreteSteps(
    ProofContext& proof, const SearchDetection& detection) {
  return Build(proof, detection.state, [&](ConcreteStepBuilder& builder) {
    return builder.Show(detection);
  });
}

absl::StatusOr<std::vector<Step>> ConcreteSteps(
    ProofContext& proof, const ProofContext::Fault& fault) {
  return Build(proof, *proof.search->store().Find(fault.state),
               [&](ConcreteStepBuilder& builder) {
                 builder.Show(fault);
                 return absl::OkStatus();
               });
}

}  // namespace cq
