#include "checker/symbolic/seq_terms.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace cq {
namespace {

constexpr int64_t kSeqValues = int64_t{1} << 32;

// Each run of ones in the mask is the difference of two remainders.
Term Mask(Terms& terms, Term term, uint64_t mask) {
  Term result = terms.Constant(0);
  while (mask != 0) {
    const int first = std::countr_zero(mask);
    const int end = first + std::countr_one(mask >> first);
    result = terms.Add(result, terms.Remainder(term, int64_t{1} << end));
    result = terms.Subtract(result, terms.Remainder(term, int64_t{1} << first));
    mask = mask >> end << end;
  }
  return result;
}

// Two values are equal if they agree modulo more than they can differ by. The
// least such power of two is the one that their own masks cancel in.
Term Equal(Terms& terms, Term a, Term b) {
  const Term difference = terms.Subtract(a, b);
  const Range range = terms[difference].range;
  const Integer apart =
      std::min<Integer>(std::max(-range.low, range.high), kSeqValues - 1);
  const auto modulus =
      static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(apart) + 1));
  return terms.Subtract(terms.Constant(0),
                        terms.Remainder(difference, modulus));
}

}  // namespace

Term TermOf(Terms& terms, abi::SeqHandle handle) {
  return handle < kSeqValues ? terms.Constant(handle)
                             : static_cast<Term>(handle - kSeqValues);
}

abi::SeqHandle HandleOf(const Terms& terms, Term term) {
  const std::optional<Integer> value = terms.ValueOf(term);
  return value ? static_cast<uint32_t>(*value)
               : kSeqValues + static_cast<uint32_t>(term);
}

Term ApplyToTerms(Terms& terms, abi::SeqOperation operation, Term a, Term b) {
  const auto constant = static_cast<uint32_t>(terms[b].constant);
  switch (operation) {
    case abi::SeqOperation::kAdd:
      return terms.Remainder(terms.Add(a, b), kSeqValues);
    case abi::SeqOperation::kSubtract:
      return terms.Remainder(terms.Subtract(a, b), kSeqValues);
    case abi::SeqOperation::kMask:
      return Mask(terms, a, constant);
    case abi::SeqOperation::kDivide:
      if (constant == 0) {
        throw std::logic_error("it divides a Seq by zero");
      }
      return terms.Quotient(a, constant);
    case abi::SeqOperation::kMax:
      // Starting from the constant, if there is one, keeps the range exact.
      if (terms.ValueOf(b)) {
        std::swap(a, b);
      }
      return terms.Add(a, terms.PositivePart(terms.Subtract(b, a)));
    case abi::SeqOperation::kLess:
      return terms.Offset(terms.Subtract(b, a), -1);
    case abi::SeqOperation::kEqual:
      return Equal(terms, a, b);
  }
  throw std::logic_error("it applies an unknown operation to a Seq");
}

}  // namespace cq
