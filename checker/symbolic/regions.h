// A symbolic state is a concrete control state and a region: a term for each
// Seq field, and a condition on their variables. It stands for every concrete
// state that values meeting the condition give.
//
// Runs that reach the same values by different routes should reach the same
// region, so each is rewritten into a canonical form. The rewriting is exact:
// it neither loses a concrete state nor adds one.

#ifndef CQCHECK_CHECKER_SYMBOLIC_REGIONS_H_
#define CQCHECK_CHECKER_SYMBOLIC_REGIONS_H_

#include <cstdint>
#include <deque>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/node_hash_map.h"
#include "checker/symbolic/conditions.h"
#include "checker/symbolic/lists.h"
#include "checker/symbolic/solver.h"
#include "checker/symbolic/terms.h"
#include "core/kit/abi.h"

namespace cq {

// A handle for each Seq field.
enum class FieldTerms : uint32_t {};
enum class RegionId : uint32_t {};

struct Region {
  FieldTerms field_terms = {};
  PathCondition condition = {};
  // The indices of the region's variables are below this.
  int variables = 0;
};

class Regions {
 public:
  Regions(Terms& terms, PathConditions& conditions)
      : terms_(terms), conditions_(conditions) {}

  const Region& operator[](RegionId id) const {
    return entries_[static_cast<uint32_t>(id)].region;
  }
  Lists<FieldTerms, abi::SeqHandle>& field_terms() { return field_terms_; }

  RegionId Canonical(FieldTerms field_terms, PathCondition condition);
  // What each variable of Canonical()'s region is in the arguments' variables.
  Substitution Origins(FieldTerms field_terms, PathCondition condition);

  // The other regions so far that have the same terms and contain this one.
  const std::vector<RegionId>& Covering(RegionId id);

 private:
  struct Entry {
    Region region;
    const std::vector<RegionId>* siblings = nullptr;
    size_t siblings_compared = 0;
    std::vector<RegionId> covering;
  };

  Region Rewrite(FieldTerms field_terms, PathCondition condition,
                 Substitution& origins);

  Terms& terms_;
  PathConditions& conditions_;
  Lists<FieldTerms, abi::SeqHandle> field_terms_;
  std::deque<Entry> entries_;
  absl::node_hash_map<FieldTerms, std::vector<RegionId>> by_field_terms_;
  absl::flat_hash_map<std::pair<FieldTerms, PathCondition>, RegionId>
      canonical_;
};

// The tables that the parts of one proof share, for one thread.
struct ProofTables {
  explicit ProofTables(SolverOptions options)
      : solver(terms, std::move(options)) {}

  Terms terms;
  Solver solver;
  PathConditions conditions{terms, solver};
  Regions regions{terms, conditions};
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_REGIONS_H_
