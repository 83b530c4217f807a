// Lets the ordinary search walk symbolic states. A successor is left out if the
// search already has a state that holds all of it, which was no farther from
// the start; so no concrete state is lost, and traces stay shortest.

#ifndef CQCHECK_CHECKER_SYMBOLIC_SYMBOLIC_EXPANDER_H_
#define CQCHECK_CHECKER_SYMBOLIC_SYMBOLIC_EXPANDER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "checker/search/search.h"
#include "checker/symbolic/executor.h"
#include "checker/symbolic/regions.h"
#include "checker/symbolic/stuck.h"
#include "core/system.h"

namespace cq {

// What the expanders of one proof share. They all run on one thread.
struct ProofContext {
  // A fault in the model's own code.
  struct Fault {
    absl::Status status;
    Key state;
    Branch branch;
  };

  ProofContext(ProofTables& tables, std::unique_ptr<Executor> model)
      : tables(tables),
        executor(std::move(model)),
        stuck(executor->instance().description(), tables) {}

  ProofTables& tables;
  std::unique_ptr<Executor> executor;
  StuckFinder stuck;
  // The duties that no state may be stuck with.
  DutySet liveness = 0;
  // Set before the first expansion.
  Search* search = nullptr;
  std::optional<Fault> fault;
  // How much of the heap the search's budget has been charged for. While a
  // trace is being made, nothing is charged.
  uint64_t charged_bytes = 0;
  bool charging = true;
};

std::unique_ptr<Expander> NewSymbolicExpander(ProofContext& proof);

absl::Status BehavedDifferently();

Cause StuckCause(const Description& description, int duty);

}  // namespace cq

#endif  // CQCHECK_CHECKER_SYMBOLIC_SYMBOLIC_EXPANDER_H_
