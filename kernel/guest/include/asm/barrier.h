// Comes before the tree's header. On x86 most barriers are no instruction at
// all, so each becomes a mark for the compiler's plugin.

#ifndef CQCHECK_KERNEL_GUEST_INCLUDE_ASM_BARRIER_H_
#define CQCHECK_KERNEL_GUEST_INCLUDE_ASM_BARRIER_H_

#include_next <asm/barrier.h>

// `orders` is a CQ_ORDERS_* of traps.h, which the tree's files do not include.
#define cq_mark_barrier(orders) \
  asm volatile("# cq_barrier " #orders ::: "memory")
#define cq_order_stores() cq_mark_barrier(1)
#define cq_order_loads() cq_mark_barrier(2)
#define cq_order_all() cq_mark_barrier(3)

#undef __mb
#undef __rmb
#undef __wmb
#undef __dma_rmb
#undef __dma_wmb
#undef __smp_mb
#undef __smp_wmb
#undef __smp_mb__before_atomic
#undef __smp_mb__after_atomic
#define __mb cq_order_all
#define __rmb cq_order_loads
#define __wmb cq_order_stores
#define __dma_rmb cq_order_loads
#define __dma_wmb cq_order_stores
#define __smp_mb cq_order_all
#define __smp_wmb cq_order_stores
#define __smp_mb__before_atomic cq_order_all
#define __smp_mb__after_atomic cq_order_all
#define smp_mb__after_spinlock cq_order_all

#undef __smp_store_release
#define __smp_store_release(to, value) \
  do {                                 \
    cq_order_stores();                 \
    WRITE_ONCE(*to, value);            \
  } while (0)

#undef __smp_load_acquire
#define __smp_load_acquire(from)                      \
  ({                                                  \
    const __auto_type cq_acquired = READ_ONCE(*from); \
    cq_order_loads();                                 \
    cq_acquired;                                      \
  })

#endif  // CQCHECK_KERNEL_GUEST_INCLUDE_ASM_BARRIER_H_
