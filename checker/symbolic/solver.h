// Asks Z3 whether some integers meet a set of literals. This is the only code
// that knows Z3.

#ifndef CQCHECK_CHECKER_SYMBOLIC_SOLVER_H_
#define CQCHECK_CHECKER_SYMBOLIC_SOLVER_H_

#include <compare>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/time/time.h"
#include "checker/search/limits.h"
#include "checker/symbolic/terms.h"

namespace cq {

// Is there a value for each variable, in its range, that meets every one of
// `literals` and falls in none of the `excluded` cases?
struct Query {
  // Some values of the `bound` variables meet all its literals.
  struct Case {
    std::vector<Term> literals;
    std::vector<Term> bound;

    auto operator<=>(const Case&) const = default;
  };

  std::vector<Term> literals;
  std::vector<Case> excluded;

  auto operator<=>(const Query&) const = default;
};

struct SolverOptions {
  // For one query.
  absl::Duration timeout = absl::Minutes(1);
  // Where each query goes as an SMT-LIB file, with Z3's answer; or empty.
  std::filesystem::path dump_folder;
};

class Solver {
 public:
  Solver(const Terms& terms, SolverOptions options);
  ~Solver();

  // Runs `work`, which may ask questions. If one gets no answer, the work is
  // abandoned there, and the status is a limit's. Calls may nest.
  absl::Status Attempt(absl::FunctionRef<absl::Status()> work);

  // Call these two only inside Attempt().
  bool Satisfiable(const Query& query);
  [[noreturn]] void Abandon(absl::Status reason);

  // The deadline and the interrupt that cut questions short; null for none.
  void set_limits(const Limits* limits) { limits_ = limits; }

  uint64_t queries() const { return queries_; }

 private:
  class Z3;

  const SolverOptions options_;
  std::unique_ptr<Z3> z3_;
  const Limits* limits_ = nullptr;
  absl::Status failure_;
  uint64_t queries_ = 0;
};

// Makes `folder` ready for SolverOptions. One that holds queries already is
// refused, since those of two runs must not pass for one proof.
absl::Status PrepareDumpFolder(const std::filesystem::path& folder);

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_SOLVER_H_
