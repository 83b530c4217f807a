// Comes before the tree's header. primitives/cpus.c says which CPU a thread is
// on.

#ifndef CQCHECK_KERNEL_GUEST_INCLUDE_ASM_SMP_H_
#define CQCHECK_KERNEL_GUEST_INCLUDE_ASM_SMP_H_

#include_next <asm/smp.h>

int cq_stable_cpu(void);

#undef raw_smp_processor_id
#undef __smp_processor_id
#define raw_smp_processor_id() cq_this_cpu()
#define __smp_processor_id() cq_stable_cpu()

#endif  // CQCHECK_KERNEL_GUEST_INCLUDE_ASM_SMP_H_
