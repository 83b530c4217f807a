// Turns what a harness declares in its set-up into entries of a Description.
// Each function throws if the declaration is not valid.

#ifndef CQCHECK_KERNEL_RUN_DECLARATIONS_H_
#define CQCHECK_KERNEL_RUN_DECLARATIONS_H_

#include <span>

#include "kernel/run/program.h"

namespace cq::kernel {

// These read a string from kernel code's memory. `kind` is for the error.
std::string TextAt(uint64_t address);
std::string WordAt(uint64_t address, const char* kind);

// `description` has what was declared earlier.
ParameterInfo ParameterOf(const cq_parameter& given,
                          const Description& description);
AssumptionInfo AssumptionOf(const cq_assumption& given,
                            const Description& description);
PropertyInfo PropertyOf(const Frame& frame);

// Once the set-up has run, lists the contract's rules, the harness's `own`
// properties, the built-in ones and the duties.
void ListProperties(KernelProgram& program, std::span<const PropertyInfo> own,
                    std::span<const std::string> ruled_out);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_RUN_DECLARATIONS_H_
