// Comes before the tree's header. On x86 every form of xchg() and cmpxchg() is
// the same instruction, and a macro leaves no name by which the compiler's
// plugin could tell them apart. So the weaker forms get a mark.

#ifndef CQCHECK_KERNEL_GUEST_INCLUDE_LINUX_ATOMIC_H_
#define CQCHECK_KERNEL_GUEST_INCLUDE_LINUX_ATOMIC_H_

#include_next <linux/atomic.h>

#define cq_mark_atomic(orders, operation)      \
  ({                                           \
    const __auto_type cq_result = (operation); \
    asm volatile("# cq_atomic " #orders);      \
    cq_result;                                 \
  })

#undef xchg_relaxed
#undef xchg_release
#undef xchg_acquire
#define xchg_relaxed(...) cq_mark_atomic(0, xchg(__VA_ARGS__))
#define xchg_release(...) cq_mark_atomic(1, xchg(__VA_ARGS__))
#define xchg_acquire(...) cq_mark_atomic(2, xchg(__VA_ARGS__))

#undef cmpxchg_relaxed
#undef cmpxchg_release
#undef cmpxchg_acquire
#define cmpxchg_relaxed(...) cq_mark_atomic(0, cmpxchg(__VA_ARGS__))
#define cmpxchg_release(...) cq_mark_atomic(1, cmpxchg(__VA_ARGS__))
#define cmpxchg_acquire(...) cq_mark_atomic(2, cmpxchg(__VA_ARGS__))

#undef cmpxchg64_relaxed
#undef cmpxchg64_release
#undef cmpxchg64_acquire
#define cmpxchg64_relaxed(...) cq_mark_atomic(0, cmpxchg64(__VA_ARGS__))
#define cmpxchg64_release(...) cq_mark_atomic(1, cmpxchg64(__VA_ARGS__))
#define cmpxchg64_acquire(...) cq_mark_atomic(2, cmpxchg64(__VA_ARGS__))

#undef try_cmpxchg_relaxed
#undef try_cmpxchg_release
#undef try_cmpxchg_acquire
#define try_cmpxchg_relaxed(...) cq_mark_atomic(0, try_cmpxchg(__VA_ARGS__))
#define try_cmpxchg_release(...) cq_mark_atomic(1, try_cmpxchg(__VA_ARGS__))
#define try_cmpxchg_acquire(...) cq_mark_atomic(2, try_cmpxchg(__VA_ARGS__))

#undef try_cmpxchg64_relaxed
#undef try_cmpxchg64_release
#undef try_cmpxchg64_acquire
#define try_cmpxchg64_relaxed(...) cq_mark_atomic(0, try_cmpxchg64(__VA_ARGS__))
#define try_cmpxchg64_release(...) cq_mark_atomic(1, try_cmpxchg64(__VA_ARGS__))
#define try_cmpxchg64_acquire(...) cq_mark_atomic(2, try_cmpxchg64(__VA_ARGS__))

#endif  // CQCHECK_KERNEL_GUEST_INCLUDE_LINUX_ATOMIC_H_
