// Mutation and crossover for libFuzzer, on whole steps. Flipping bytes would
// mostly cut steps in two, and could never repeat one five hundred times.

#ifndef CQCHECK_FUZZ_RUNS_MUTATOR_H_
#define CQCHECK_FUZZ_RUNS_MUTATOR_H_

#include "checker/stepping/moves.h"
#include "checker/stepping/random.h"

namespace cq {

// `actions` is how many the model has.
void Mutate(Moves& moves, int actions, Random& random);

// Continues the beginning of `moves` with a part of `other`.
void CrossOver(Moves& moves, const Moves& other, Random& random);

}  // namespace cq

#endif  // CQCHECK_FUZZ_RUNS_MUTATOR_H_
