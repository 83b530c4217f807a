// A program, as engines see it.

#ifndef CQCHECK_KERNEL_KERNEL_SYSTEM_H_
#define CQCHECK_KERNEL_KERNEL_SYSTEM_H_

#include <memory>

#include "core/system.h"
#include "kernel/run/program.h"

namespace cq::kernel {

std::unique_ptr<System> NewKernelSystem(std::shared_ptr<const Program> program);

}  // namespace cq::kernel

#endif  // CQCHECK_KERNEL_KERNEL_SYSTEM_H_
