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
enum class Contents : uint32_t {};
enum class RegionId : uint32_t {};

struct Region {
  Contents contents = {};
  Condition condition = {};
  // Their indices are below this.
  int variables = 0;
};

class Regions {
 public:
  Regions(Terms& terms, Conditions& conditions)
      : terms_(terms), conditions_(conditions) {}

  const Region& operator[](RegionId id) const {
    return entries_[static_cast<uint32_t>(id)].region;
  }
  Lists<Contents, abi::SeqHandle>& contents() { return contents_; }

  RegionId Canonical(Contents contents, Condition condition);
  // What each variable of Canonical()'s region is in the arguments' variables.
  Substitution Origins(Contents contents, Condition condition);

  // The others so far that have the same terms, and hold all of this one.
  const std::vector<RegionId>& Covering(RegionId id);

 private:
  struct Entry {
    Region region;
    const std::vector<RegionId>* siblings = nullptr;
    size_t siblings_compared = 0;
    std::vector<RegionId> covering;
  };

  Region Rewrite(Contents contents, Condition condition, Substitution& origins);

  Terms& terms_;
  Conditions& conditions_;
  Lists<Contents, abi::SeqHandle> contents_;
  std::deque<Entry> entries_;
  absl::node_hash_map<Contents, std::vector<RegionId>> by_contents_;
  absl::flat_hash_map<std::pair<Contents, Condition>, RegionId> canonical_;
};

// The tables that the parts of one proof share, for one thread.
struct Algebra {
  explicit Algebra(SolverOptions options) : solver(terms, std::move(options)) {}

  Terms terms;
  Solver solver;
  Conditions conditions{terms, solver};
  Regions regions{terms, conditions};
};

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_REGIONS_H_
