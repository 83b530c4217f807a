// Says where a thread is and what it is about to do, in the words of a trace.

#ifndef CQCHECK_KERNEL_TRACE_POSITIONS_H_
#define CQCHECK_KERNEL_TRACE_POSITIONS_H_

#include "kernel/run/machine.h"

namespace cq::kernel {

// " at siw_qp.c:12"; or, for code that the compiler has merged from several
// lines, " in siw_sq_flush".
std::string Whereabouts(const Place& place);

// Call the rest only within Machine::Use().
bool HasEnded(int thread);
std::string PositionText(const Machine& machine, int thread);
// Whether `function` is among the `depth` innermost of the thread.
bool IsInFunction(const Machine& machine, int thread,
                  const std::string& function, size_t depth);
bool IsAtFunction(const Machine& machine, int thread,
                  const std::string& function);
// "load of siw_qp.sq_get".
std::string IntentText(const Machine& machine, int thread);
std::string NameOfStep(const Machine& machine, int thread, const Place& place);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_TRACE_POSITIONS_H_
