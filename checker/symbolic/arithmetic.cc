#include "checker/symbolic/arithmetic.h"

#include <algorithm>

#include "checker/symbolic/seq_terms.h"

namespace cq {
namespace {

// `compute` may be abandoned, so nothing is entered until it returns.
template <typename Map, typename Compute>
const auto& Remembered(Map& map, const typename Map::key_type& key,
                       Compute compute) {
  auto found = map.find(key);
  if (found == map.end()) [[unlikely]] {
    found = map.emplace(key, compute()).first;
  }
  return found->second;
}

}  // namespace

Term Arithmetic::Apply(abi::SeqOperation operation, Handle a, Handle b) {
  return ApplyToTerms(terms_, operation, TermOf(terms_, a), TermOf(terms_, b));
}

Arithmetic::Handle Arithmetic::Combine(abi::SeqOperation operation, Handle a,
                                       Handle b) {
  return Remembered(combined_, {a, b, operation},
                    [&] { return HandleOf(terms_, Apply(operation, a, b)); });
}

Arithmetic::Outcomes Arithmetic::Compare(PathCondition condition,
                                         abi::SeqOperation operation, Handle a,
                                         Handle b) {
  return Remembered(compared_, {a, b, condition, operation}, [&]() -> Outcomes {
    const Term literal = terms_.Literal(
        conditions_.Unwrap(condition, terms_.Literal(Apply(operation, a, b))));
    if (!conditions_.Allows(condition, literal)) {
      return {.if_false = condition};
    }
    if (conditions_.Implies(condition, literal)) {
      return {.if_true = condition};
    }
    return {conditions_.And(condition, terms_.Not(literal)),
            conditions_.And(condition, literal)};
  });
}

const Arithmetic::Drawn& Arithmetic::Between(PathCondition condition,
                                             Handle low, Handle high,
                                             int index) {
  return Remembered(drawn_, {low, high, condition, index}, [&]() -> Drawn {
    const Term first = conditions_.Unwrap(condition, TermOf(terms_, low));
    const Term last = conditions_.Unwrap(condition, TermOf(terms_, high));
    const Range range = {
        std::max<Integer>(terms_[first].range.low, 0),
        std::min<Integer>(terms_[last].range.high, UINT32_MAX)};
    const Term value = terms_.Variable(index, range);
    const PathCondition within =
        conditions_.And(conditions_.And(condition, terms_.AtMost(first, value)),
                        terms_.AtMost(value, last));
    return {HandleOf(terms_, value), within, range};
  });
}

}  // namespace cq
