// Random walks that learn most races before a search, so that it seldom has to
// start again. Nothing rests on them: the search checks all that they taught.

#ifndef CQCHECK_KERNEL_SEARCH_WALKS_H_
#define CQCHECK_KERNEL_SEARCH_WALKS_H_

#include "kernel/run/program.h"
#include "kernel/search/races.h"

namespace cq::kernel {

// Also puts into effect what the last search learnt, if there was one.
void LearnByWalking(const KernelProgram& program, Races& races);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_SEARCH_WALKS_H_
