// Integer terms over variables that each have a range, kept in a normal form so
// that equal values tend to be equal terms.
//
// Every term is a constant plus multiples of atoms. An atom is a variable, or a
// remainder, quotient or positive part of another term. A remainder forgets the
// remainders inside it, and goes away if its operand's range lies within one
// period. So the starting value drops out of ((psn + 2) % M - psn) % M, and
// most comparisons of sequence numbers need no solver.
//
// Proofs trust this code: each rewrite keeps a term's value for all values of
// its variables.

#ifndef CQCHECK_CHECKER_SYMBOLIC_TERMS_H_
#define CQCHECK_CHECKER_SYMBOLIC_TERMS_H_

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/numeric/int128.h"

namespace cq {

// A coefficient times a value can take more than 64 bits.
using Integer = absl::int128;

// Rounds down; `divisor` is positive.
Integer FloorDivide(Integer value, Integer divisor);

enum class Term : uint32_t {};

struct Range {
  Integer low = 0;
  Integer high = 0;

  bool operator==(const Range&) const = default;
};

struct TermNode {
  enum class Kind : uint8_t {
    kSum,
    kVariable,
    kRemainder,
    kQuotient,
    kPositivePart,
  };

  Kind kind = Kind::kSum;
  // A variable's index, a modulus or a divisor.
  int64_t number = 0;
  Term operand = {};
  // Any term as a sum, by atom. An atom is once itself.
  Integer constant = 0;
  std::vector<std::pair<Term, Integer>> parts;
  // Holds every value of the term, and perhaps more.
  Range range;
  std::vector<Term> variables;  // Sorted.

  bool has_operand() const { return kind > Kind::kVariable; }
};

// From atoms to what replaces them.
using Substitution = absl::flat_hash_map<Term, Term>;

class Terms {
 public:
  const TermNode& operator[](Term term) const {
    return nodes_[static_cast<uint32_t>(term)];
  }
  std::optional<Integer> ValueOf(Term term) const;
  bool Mentions(Term term, Term variable) const;

  Term Constant(Integer value);
  // Variables differ if their indices or their ranges do.
  Term Variable(int index, Range range);
  // a + factor * b.
  Term Add(Term a, Term b, Integer factor = 1);
  Term Subtract(Term a, Term b) { return Add(a, b, -1); }
  Term Offset(Term term, Integer by) { return Add(term, Constant(by)); }
  // From 0 to `modulus` - 1, whatever the sign of `term`.
  Term Remainder(Term term, int64_t modulus);
  Term Quotient(Term term, int64_t divisor);
  // max(term, 0).
  Term PositivePart(Term term);

  // All at once. A variable's replacement must keep to the variable's range.
  Term Substitute(Term term, const Substitution& substitution);

  // A literal is a term that stands for "this is at least 0". This gives the
  // normal one with that meaning; true is the constant 0, and false is -1.
  Term Literal(Term term);
  Term AtMost(Term a, Term b) { return Literal(Subtract(b, a)); }
  Term Not(Term literal) { return Subtract(Constant(-1), literal); }

 private:
  struct Sum {
    Integer constant = 0;
    std::map<Term, Integer> parts;
  };

  struct NodeHash {
    size_t operator()(const TermNode* node) const;
  };
  struct NodeEqual {
    bool operator()(const TermNode* a, const TermNode* b) const;
  };

  void AddTo(Sum& sum, Term term, Integer factor) const;
  void AddModulo(Sum& sum, Term term, Integer factor, int64_t modulus) const;
  Term FromSum(const Sum& sum);
  Term Atom(TermNode::Kind kind, int64_t number, Term operand, Range range);
  Term SubstituteAtom(Term atom, const Substitution& substitution);
  Term RemainderLiteral(Term literal);

  std::deque<TermNode> nodes_;
  absl::flat_hash_map<const TermNode*, Term, NodeHash, NodeEqual> ids_;
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_TERMS_H_
