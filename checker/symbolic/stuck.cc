#include "checker/symbolic/stuck.h"

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>
#include <vector>

#include "checker/symbolic/seq_terms.h"

namespace cq {

namespace {

int64_t BudgetOf(const Branch& branch) {
  return branch.draws.empty() ? 1 : branch.draws[0].value;
}

}  // namespace

std::optional<Query> StuckFinder::Find(const StateBehaviour& behaviour,
                                       const ObservedCase& observed) {
  std::map<int, std::set<int64_t>> polls;
  for (const Branch& branch : behaviour.branches) {
    if (description_.actions[branch.action].has_budget &&
        BudgetOf(branch) > 0) {
      polls[branch.action].insert(BudgetOf(branch));
    }
  }
  std::vector<Budgets> combinations(1);
  for (const auto& [poll, budgets] : polls) {
    for (const Budgets& earlier : std::exchange(combinations, {})) {
      for (const int64_t budget : budgets) {
        combinations.emplace_back(earlier)[poll] = budget;
      }
    }
  }
  for (const Budgets& budgets : combinations) {
    if (std::optional<Query> query = FindWith(behaviour, observed, budgets)) {
      return query;
    }
  }
  return std::nullopt;
}

std::optional<Query> StuckFinder::FindWith(const StateBehaviour& behaviour,
                                           const ObservedCase& observed,
                                           const Budgets& budgets) {
  const auto fair = [&](const Branch& branch) {
    const ActionInfo& action = description_.actions[branch.action];
    const auto kept = budgets.find(branch.action);
    return action.has_budget
               ? kept != budgets.end() && kept->second == BudgetOf(branch)
               : action.fair;
  };
  for (const Branch& branch : behaviour.branches) {
    if (fair(branch) && branch.always_moves &&
        branch.condition == behaviour.region.condition) {
      return std::nullopt;
    }
  }
  Query query{.literals = tables_.conditions[observed.condition]};
  for (const Branch& branch : behaviour.branches) {
    if (fair(branch)) {
      Exclude(behaviour, branch, query);
    }
  }
  std::ranges::sort(query.excluded);
  query.excluded.erase(
      std::unique(query.excluded.begin(), query.excluded.end()),
      query.excluded.end());

  // The branches that draw no Seq nearly always settle it, with no quantifier.
  Query relaxed = query;
  std::erase_if(relaxed.excluded,
                [](const Query::Case& one) { return !one.bound.empty(); });
  return Satisfiable(relaxed) && Satisfiable(query) ? std::optional(query)
                                                    : std::nullopt;
}

// Adds the cases in which `branch` is possible and changes the state.
void StuckFinder::Exclude(const StateBehaviour& behaviour, const Branch& branch,
                          Query& query) {
  Terms& terms = tables_.terms;
  Query::Case possible;
  std::ranges::set_difference(tables_.conditions[branch.condition],
                              query.literals,
                              std::back_inserter(possible.literals));
  for (const Draw& draw : branch.draws) {
    if (draw.type == ValueType::kSeq && draw.value > UINT32_MAX) {
      possible.bound.push_back(TermOf(terms, draw.value));
    }
  }
  if (branch.always_moves) {
    query.excluded.push_back(possible);
    return;
  }
  const auto& before =
      tables_.regions.field_terms()[behaviour.region.field_terms];
  const auto& after = tables_.regions.field_terms()[branch.field_terms];
  for (size_t i = 0; i < before.size(); ++i) {
    if (before[i] != after[i]) {
      const Term same =
          ApplyToTerms(terms, abi::SeqOperation::kEqual,
                       TermOf(terms, before[i]), TermOf(terms, after[i]));
      query.excluded.emplace_back(possible).literals.push_back(
          terms.Literal(terms.Not(same)));
    }
  }
}

bool StuckFinder::Satisfiable(const Query& query) {
  if (query.excluded.empty()) {
    return true;
  }
  auto found = answers_.find(query);
  if (found == answers_.end()) {
    found = answers_.emplace(query, tables_.solver.Satisfiable(query)).first;
  }
  return found->second;
}

}  // namespace cq
