#include "checker/symbolic/conditions.h"

#include <algorithm>
#include <iterator>
#include <set>

namespace cq {

PathCondition PathConditions::Of(std::vector<Term> literals) {
  std::erase(literals, terms_.Constant(0));
  std::ranges::sort(literals);
  literals.erase(std::unique(literals.begin(), literals.end()), literals.end());
  return lists_.Intern(literals);
}

PathCondition PathConditions::And(PathCondition condition, Term literal) {
  std::vector<Term> literals = lists_[condition];
  literals.push_back(literal);
  return Of(std::move(literals));
}

std::vector<Term> PathConditions::Slice(std::vector<Term> literals,
                                        std::vector<Term> variables) const {
  std::vector<Term> slice;
  while (!variables.empty()) {
    const Term variable = variables.back();
    variables.pop_back();
    std::erase_if(literals, [&](Term literal) {
      if (!terms_.Mentions(literal, variable)) {
        return false;
      }
      slice.push_back(literal);
      std::ranges::copy(terms_[literal].variables,
                        std::back_inserter(variables));
      return true;
    });
  }
  return slice;
}

bool PathConditions::Allows(PathCondition condition, Term literal) {
  if (const std::optional<Integer> value = terms_.ValueOf(literal)) {
    return *value >= 0;
  }
  if (const auto found = allows_.find({condition, literal});
      found != allows_.end()) {
    return found->second;
  }
  const std::vector<Term>& literals = lists_[condition];
  bool allowed = std::ranges::binary_search(literals, literal);
  if (!allowed && !std::ranges::binary_search(literals, terms_.Not(literal))) {
    const PathCondition question =
        And(Of(Slice(literals, terms_[literal].variables)), literal);
    const auto found = satisfiable_.find(question);
    allowed = found != satisfiable_.end()
                  ? found->second
                  : solver_.Satisfiable({.literals = lists_[question]});
    satisfiable_.emplace(question, allowed);
  }
  allows_.emplace(std::pair(condition, literal), allowed);
  return allowed;
}

bool PathConditions::Implies(PathCondition stronger, PathCondition weaker) {
  return std::ranges::all_of(
      lists_[weaker], [&](Term literal) { return Implies(stronger, literal); });
}

std::optional<PathCondition> PathConditions::Either(PathCondition a,
                                                    PathCondition b) {
  const auto [entry, added] = either_.try_emplace({a, b});
  if (added) {
    std::vector<Term> common;
    std::vector<Term> differing;
    std::ranges::set_intersection(lists_[a], lists_[b],
                                  std::back_inserter(common));
    std::ranges::set_symmetric_difference(lists_[a], lists_[b],
                                          std::back_inserter(differing));
    if (differing.size() == 2 && terms_.Not(differing[0]) == differing[1]) {
      entry->second = lists_.Intern(common);
    }
  }
  return entry->second;
}

Term PathConditions::Unwrap(PathCondition condition, Term term) {
  Substitution unwrapped;
  for (const auto& [atom, coefficient] : terms_[term].parts) {
    const TermNode& node = terms_[atom];
    if (node.kind != TermNode::Kind::kRemainder) {
      continue;
    }
    // A wider operand holds a starting value, which is free to wrap.
    const Range range = terms_[node.operand].range;
    if (range.high - range.low >= node.number ||
        Slice(lists_[condition], node.variables).empty()) {
      continue;
    }
    const Term past_wrap = terms_.Offset(
        node.operand, -FloorDivide(range.high, node.number) * node.number);
    const Term wrapped = terms_.Literal(past_wrap);
    if (Implies(condition, wrapped)) {
      unwrapped[atom] = past_wrap;
    } else if (!Allows(condition, wrapped)) {
      unwrapped[atom] = terms_.Offset(past_wrap, node.number);
    }
  }
  return unwrapped.empty() ? term : terms_.Substitute(term, unwrapped);
}

PathCondition PathConditions::Project(PathCondition condition,
                                      const std::vector<Term>& live) {
  condition = WithoutImplied(Of(Slice(lists_[condition], live)));
  std::set<Term> dead;
  for (const Term literal : lists_[condition]) {
    dead.insert(terms_[literal].variables.begin(),
                terms_[literal].variables.end());
  }
  for (const Term variable : live) {
    dead.erase(variable);
  }
  for (const Term variable : dead) {
    if (const std::optional<PathCondition> rest =
            Eliminate(condition, variable)) {
      return Project(*rest, live);
    }
  }
  return condition;
}

// Fourier-Motzkin: the variable has a value if none of its lower bounds passes
// an upper one. Over the integers that is exact only for coefficients of 1.
std::optional<PathCondition> PathConditions::Eliminate(PathCondition condition,
                                                       Term variable) {
  const Range range = terms_[variable].range;
  std::vector<Term> lower = {terms_.Offset(variable, -range.low)};
  std::vector<Term> upper = {
      terms_.Subtract(terms_.Constant(range.high), variable)};
  std::vector<Term> rest;
  for (const Term literal : lists_[condition]) {
    if (!terms_.Mentions(literal, variable)) {
      rest.push_back(literal);
    } else if (!terms_.Mentions(terms_.Subtract(literal, variable), variable)) {
      lower.push_back(literal);
    } else if (!terms_.Mentions(terms_.Add(literal, variable), variable)) {
      upper.push_back(literal);
    } else {
      return std::nullopt;
    }
  }
  for (const Term from_below : lower) {
    for (const Term from_above : upper) {
      rest.push_back(terms_.Literal(terms_.Add(from_below, from_above)));
    }
  }
  return Of(std::move(rest));
}

PathCondition PathConditions::WithoutImplied(PathCondition condition) {
  PathCondition kept = condition;
  for (const Term literal : lists_[condition]) {
    std::vector<Term> others = lists_[kept];
    std::erase(others, literal);
    const PathCondition without = lists_.Intern(others);
    if (Implies(without, literal)) {
      kept = without;
    }
  }
  return kept;
}

}  // namespace cq
