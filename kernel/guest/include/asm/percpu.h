// Comes before the tree's header. Per-CPU data is reached as on a processor
// with no instructions for it, and primitives/cpus.c says which CPU a thread is
// on.

#ifndef CQCHECK_KERNEL_GUEST_INCLUDE_ASM_PERCPU_H_
#define CQCHECK_KERNEL_GUEST_INCLUDE_ASM_PERCPU_H_

#include_next <asm/percpu.h>

int cq_this_cpu(void);
unsigned long cq_set_irq_flags(unsigned long flags);

// Newer trees would otherwise inline migrate_disable(), run queue and all.
#define INSTANTIATE_EXPORTED_MIGRATE_DISABLE

// This bit is set in what alloc_percpu() returns, so that only the per-CPU
// accessors can follow that pointer.
#define CQ_PER_CPU_TAG (1L << 42)
long cq_offset_of_cpu(unsigned cpu);

#undef per_cpu_offset
#undef SHIFT_PERCPU_PTR
#define per_cpu_offset(cpu) cq_offset_of_cpu(cpu)
#define SHIFT_PERCPU_PTR(pointer, offset) \
  RELOC_HIDE((typeof(*(pointer))*)((long)(pointer) & ~CQ_PER_CPU_TAG), offset)

#undef __my_cpu_offset
#undef arch_raw_cpu_ptr
#define __my_cpu_offset per_cpu_offset(cq_this_cpu())
#define arch_raw_cpu_ptr(pointer) SHIFT_PERCPU_PTR(pointer, __my_cpu_offset)

#undef raw_cpu_read
#undef raw_cpu_write
#undef raw_cpu_add
#undef raw_cpu_and
#undef raw_cpu_or
#undef raw_cpu_add_return
#undef raw_cpu_xchg
#undef raw_cpu_cmpxchg
#undef raw_cpu_try_cmpxchg
#define raw_cpu_read raw_cpu_generic_read
#define raw_cpu_write(data, value) raw_cpu_generic_to_op(data, value, =)
#define raw_cpu_add(data, value) raw_cpu_generic_to_op(data, value, +=)
#define raw_cpu_and(data, value) raw_cpu_generic_to_op(data, value, &=)
#define raw_cpu_or(data, value) raw_cpu_generic_to_op(data, value, |=)
#define raw_cpu_add_return raw_cpu_generic_add_return
#define raw_cpu_xchg raw_cpu_generic_xchg
#define raw_cpu_cmpxchg raw_cpu_generic_cmpxchg
#define raw_cpu_try_cmpxchg raw_cpu_generic_try_cmpxchg

static inline void cq_restore_irq_flags(const unsigned long* flags) {
  cq_set_irq_flags(*flags);
}

// Nothing else on its CPU can come between the halves of this.
#define cq_uninterrupted(operation)                                      \
  ({                                                                     \
    const unsigned long cq_flags                                         \
        __attribute__((__cleanup__(cq_restore_irq_flags), __unused__)) = \
            cq_set_irq_flags(0);                                         \
    operation;                                                           \
  })

// The same, for an operand that may call anything.
#define cq_with_operand(operation, data, value)    \
  ({                                               \
    const typeof(data) cq_operand = (value);       \
    cq_uninterrupted(operation(data, cq_operand)); \
  })

#undef this_cpu_read
#undef this_cpu_write
#undef this_cpu_add
#undef this_cpu_and
#undef this_cpu_or
#undef this_cpu_add_return
#undef this_cpu_xchg
#undef this_cpu_cmpxchg
#undef this_cpu_try_cmpxchg
#define this_cpu_read(...) cq_uninterrupted(raw_cpu_read(__VA_ARGS__))
#define this_cpu_write(...) cq_with_operand(raw_cpu_write, __VA_ARGS__)
#define this_cpu_add(...) cq_with_operand(raw_cpu_add, __VA_ARGS__)
#define this_cpu_and(...) cq_with_operand(raw_cpu_and, __VA_ARGS__)
#define this_cpu_or(...) cq_with_operand(raw_cpu_or, __VA_ARGS__)
#define this_cpu_add_return(...) \
  cq_with_operand(raw_cpu_add_return, __VA_ARGS__)
#define this_cpu_xchg(...) cq_with_operand(raw_cpu_xchg, __VA_ARGS__)
#define this_cpu_cmpxchg(...) cq_uninterrupted(raw_cpu_cmpxchg(__VA_ARGS__))
#define this_cpu_try_cmpxchg(...) \
  cq_uninterrupted(raw_cpu_try_cmpxchg(__VA_ARGS__))

#endif  // CQCHECK_KERNEL_GUEST_INCLUDE_ASM_PERCPU_H_
