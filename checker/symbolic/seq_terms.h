// What each operation on a 32-bit Seq means as an integer term.

#ifndef CQCHECK_CHECKER_SYMBOLIC_SEQ_TERMS_H_
#define CQCHECK_CHECKER_SYMBOLIC_SEQ_TERMS_H_

#include "checker/symbolic/terms.h"
#include "core/kit/abi.h"

namespace cq {

Term TermOf(Terms& terms, abi::SeqHandle handle);
abi::SeqHandle HandleOf(const Terms& terms, Term term);

inline bool IsComparison(abi::SeqOperation operation) {
  return operation == abi::SeqOperation::kLess ||
         operation == abi::SeqOperation::kEqual;
}

// The result, given that both operands are from 0 to UINT32_MAX. For a
// comparison it is a term that is at least 0 exactly when that is true.
Term ApplyToTerms(Terms& terms, abi::SeqOperation operation, Term a, Term b);

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_SEQ_TERMS_H_
