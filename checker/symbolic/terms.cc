#include "checker/symbolic/terms.h"

#include <algorithm>
#include <tuple>

#include "absl/hash/hash.h"

namespace cq {
namespace {

using Kind = TermNode::Kind;

Integer FloorRemainder(Integer value, Integer modulus) {
  return value - FloorDivide(value, modulus) * modulus;
}

Integer CommonDivisor(Integer a, Integer b) {
  return b == 0 ? std::max(a, -a) : CommonDivisor(b, a % b);
}

// An atom's one part is itself, which is not known until it has a number.
auto Identity(const TermNode& node) {
  static const decltype(node.parts) none;
  return std::tie(node.kind, node.number, node.operand, node.constant,
                  node.kind == Kind::kSum ? node.parts : none, node.range.low,
                  node.range.high);
}

}  // namespace

Integer FloorDivide(Integer value, Integer divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

size_t Terms::NodeHash::operator()(const TermNode* node) const {
  return absl::HashOf(Identity(*node));
}

bool Terms::NodeEqual::operator()(const TermNode* a, const TermNode* b) const {
  return Identity(*a) == Identity(*b);
}

std::optional<Integer> Terms::ValueOf(Term term) const {
  const TermNode& node = (*this)[term];
  return node.parts.empty() ? std::optional(node.constant) : std::nullopt;
}

bool Terms::Mentions(Term term, Term variable) const {
  return std::ranges::binary_search((*this)[term].variables, variable);
}

Term Terms::Constant(Integer value) { return FromSum({.constant = value}); }

Term Terms::Variable(int index, Range range) {
  return Atom(Kind::kVariable, index, {}, range);
}

Term Terms::Add(Term a, Term b, Integer factor) {
  Sum sum;
  AddTo(sum, a, 1);
  AddTo(sum, b, factor);
  return FromSum(sum);
}

Term Terms::Remainder(Term term, int64_t modulus) {
  Sum sum;
  AddModulo(sum, term, 1, modulus);
  sum.constant = FloorRemainder(sum.constant, modulus);
  for (auto& [atom, coefficient] : sum.parts) {
    coefficient = FloorRemainder(coefficient, modulus);
    coefficient -= coefficient > modulus / 2 ? modulus : 0;
  }
  const Term operand = FromSum(sum);
  const Range range = (*this)[operand].range;
  const Integer period = FloorDivide(range.low, modulus);
  if (period == FloorDivide(range.high, modulus)) {
    return Offset(operand, -period * modulus);
  }
  return Atom(Kind::kRemainder, modulus, operand, {0, modulus - 1});
}

Term Terms::Quotient(Term term, int64_t divisor) {
  const Range range = (*this)[term].range;
  return divisor == 1 ? term
                      : Atom(Kind::kQuotient, divisor, term,
                             {FloorDivide(range.low, divisor),
                              FloorDivide(range.high, divisor)});
}

Term Terms::PositivePart(Term term) {
  const Range range = (*this)[term].range;
  return range.low >= 0 ? term
                        : Atom(Kind::kPositivePart, 0, term,
                               {0, std::max<Integer>(range.high, 0)});
}

Term Terms::Substitute(Term term, const Substitution& substitution) {
  const TermNode& node = (*this)[term];
  if (node.parts.empty()) {
    return term;
  }
  Sum sum{.constant = node.constant};
  for (const auto& [atom, coefficient] : node.parts) {
    AddTo(sum, SubstituteAtom(atom, substitution), coefficient);
  }
  return FromSum(sum);
}

Term Terms::SubstituteAtom(Term atom, const Substitution& substitution) {
  if (const auto found = substitution.find(atom); found != substitution.end()) {
    return found->second;
  }
  const TermNode& node = (*this)[atom];
  if (!node.has_operand()) {
    return atom;
  }
  const Term operand = Substitute(node.operand, substitution);
  if (node.kind == Kind::kPositivePart) {
    return PositivePart(operand);
  }
  return node.kind == Kind::kRemainder ? Remainder(operand, node.number)
                                       : Quotient(operand, node.number);
}

Term Terms::Literal(Term term) {
  const TermNode& node = (*this)[term];
  if (node.range.low >= 0 || node.range.high < 0) {
    return Constant(node.range.low >= 0 ? 0 : -1);
  }
  Integer divisor = 0;
  for (const auto& [atom, coefficient] : node.parts) {
    divisor = CommonDivisor(divisor, coefficient);
  }
  Sum sum{.constant = FloorDivide(node.constant, divisor)};
  for (const auto& [atom, coefficient] : node.parts) {
    sum.parts[atom] = coefficient / divisor;
  }
  const bool one_remainder =
      node.parts.size() == 1 &&
      (*this)[node.parts[0].first].kind == Kind::kRemainder;
  return one_remainder ? RemainderLiteral(FromSum(sum)) : FromSum(sum);
}

// A bound on a remainder is true and false by turns as the operand grows. If it
// turns at most once within the operand's range, it is a bound on the operand.
Term Terms::RemainderLiteral(Term literal) {
  const TermNode& node = (*this)[literal];
  const TermNode& remainder = (*this)[node.parts[0].first];
  const Integer modulus = remainder.number;
  const bool lower_bound = node.parts[0].second > 0;
  const Integer turns_true = lower_bound ? -node.constant : 0;
  const Integer turns_false = lower_bound ? 0 : node.constant + 1;

  const Range range = (*this)[remainder.operand].range;
  const auto first_after_low = [&](Integer turn) {
    return range.low + 1 + FloorRemainder(turn - range.low - 1, modulus);
  };
  const Integer rise = first_after_low(turns_true);
  const Integer fall = first_after_low(turns_false);
  if (std::max(rise, fall) <= range.high) {
    return literal;
  }
  return rise < fall ? AtMost(Constant(rise), remainder.operand)
                     : AtMost(remainder.operand, Constant(fall - 1));
}

void Terms::AddTo(Sum& sum, Term term, Integer factor) const {
  const TermNode& node = (*this)[term];
  sum.constant += factor * node.constant;
  for (const auto& [atom, coefficient] : node.parts) {
    sum.parts[atom] += factor * coefficient;
  }
}

void Terms::AddModulo(Sum& sum, Term term, Integer factor,
                      int64_t modulus) const {
  const TermNode& node = (*this)[term];
  sum.constant += factor * node.constant;
  for (const auto& [atom, coefficient] : node.parts) {
    const TermNode& inner = (*this)[atom];
    const Integer product = factor * coefficient % modulus;
    if (inner.kind == Kind::kRemainder && inner.number % modulus == 0) {
      AddModulo(sum, inner.operand, product, modulus);
    } else {
      sum.parts[atom] += product;
    }
  }
}

Term Terms::FromSum(const Sum& sum) {
  TermNode node{.constant = sum.constant,
                .range = {sum.constant, sum.constant}};
  for (const auto& [atom, coefficient] : sum.parts) {
    if (coefficient != 0) {
      const Range range = (*this)[atom].range;
      node.parts.emplace_back(atom, coefficient);
      node.range.low +=
          coefficient * (coefficient > 0 ? range.low : range.high);
      node.range.high +=
          coefficient * (coefficient > 0 ? range.high : range.low);
    }
  }
  if (node.constant == 0 && node.parts.size() == 1 &&
      node.parts[0].second == 1) {
    return node.parts[0].first;
  }
  if (const auto found = ids_.find(&node); found != ids_.end()) {
    return found->second;
  }
  for (const auto& [atom, coefficient] : node.parts) {
    const std::vector<Term>& inner = (*this)[atom].variables;
    node.variables.insert(node.variables.end(), inner.begin(), inner.end());
  }
  std::ranges::sort(node.variables);
  node.variables.erase(
      std::unique(node.variables.begin(), node.variables.end()),
      node.variables.end());
  const auto term = static_cast<Term>(nodes_.size());
  ids_.emplace(&nodes_.emplace_back(std::move(node)), term);
  return term;
}

Term Terms::Atom(Kind kind, int64_t number, Term operand, Range range) {
  if (range.low == range.high) {
    return Constant(range.low);
  }
  TermNode node{
      .kind = kind, .number = number, .operand = operand, .range = range};
  if (const auto found = ids_.find(&node); found != ids_.end()) {
    return found->second;
  }
  const auto term = static_cast<Term>(nodes_.size());
  node.parts = {{term, 1}};
  node.variables =
      node.has_operand() ? (*this)[operand].variables : std::vector{term};
  ids_.emplace(&nodes_.emplace_back(std::move(node)), term);
  return term;
}

}  // namespace cq
