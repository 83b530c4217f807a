// Spinlocks, mutexes and their reader-writer kinds.
//
// Waiters are served in order, as in the kernel, so that a thread which keeps
// taking a lock cannot starve another. A thread that overtakes is the same as a
// waiter that comes later, and that is explored too.
//
// The checker does not look for races among this file's loads and stores. Each
// operation tells it what became of the lock instead.

#include <linux/bits.h>
#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/spinlock.h>

#include "kernel/guest/primitives/stand_in.h"

// This overlays the start of every kind of lock, which is 0 when it is free.
struct lock {
  u32 has_writer : 1;                // Where an rwsem's assertions look.
  u32 holders : CQ_MAX_THREADS + 1;  // A set of threads.
};

enum lock_mode {
  SLEEPS = 0,
  SPINS = 1,
  SHARED = 2,
  MASKS_SOFTIRQS = 4,
  MASKS_IRQS = 8,
  OUTLASTS_RELEASE = 16,
};

struct waiter {
  struct lock* lock;
  u32 ahead;
  bool shared;
};

static struct waiter waiters[CQ_MAX_THREADS + 1];

// For each thread, the locks that it took as a reader when it was one already.
// The rest are null.
static struct lock* rereads[CQ_MAX_THREADS + 1][8];

#define report_lock(lock, what, mode) \
  CQ_TRAP(LOCK, lock, CQ_LOCK_##what, ((mode) & SHARED) != 0, 0)

static long blockers(void* argument) {
  const struct waiter* waiter = argument;
  const long holders =
      waiter->shared && !waiter->lock->has_writer ? 0 : waiter->lock->holders;
  // The waiters ahead wait for the holders too. To name them as well would make
  // a deadlock's cause depend on the order of the queue.
  const long threads = holders ?: waiter->ahead;
  if (threads != 0) {
    report_lock(waiter->lock, WAITS, 0);
  }
  return threads;
}

static bool has_turn(void* waiter) { return blockers(waiter) == 0; }

static struct waiter arrive(struct lock* lock, int mode) {
  struct waiter waiter = {lock, 0, mode & SHARED};
  use_field(*lock);
  // An interrupt may have stopped another reader, and so overtakes writers.
  if ((mode & SHARED) && in_interrupt()) {
    return waiter;
  }
  for (int other = 0; other < thread_count; ++other) {
    waiter.ahead |= waiters[other].lock == lock ? BIT(other) : 0;
  }
  return waiter;
}

// Returns whether the thread had an entry that was `from`.
static bool replace_reread(struct lock* from, struct lock* to) {
  struct lock** locks = rereads[cq_self()];
  for (int i = 0; i < ARRAY_SIZE(rereads[0]); ++i) {
    if (locks[i] == from) {
      locks[i] = to;
      return true;
    }
  }
  return false;
}

// What a spinlock adds to the preemption count.
static int count_of(int mode) {
  return mode & MASKS_SOFTIRQS ? SOFTIRQ_LOCK_OFFSET : PREEMPT_OFFSET;
}

static u32 entry_of(struct lock* lock, int mode) {
  return (long)lock | ((mode & SHARED) != 0);
}

static void take(struct lock* lock, int mode) {
  const int self = cq_self();
  if (mode & SHARED) {
    if ((lock->holders & BIT(self)) && !replace_reread(NULL, lock)) {
      cq_give_up("a thread nests too many read locks");
    }
  }
  lock->holders |= BIT(self);
  lock->has_writer = !(mode & SHARED);
  report_lock(lock, ACQUIRES, mode);
  cq_barrier(CQ_ORDERS_LOADS);
  if (mode & SPINS) {
    change_context(count_of(mode), irqs_disabled() || (mode & MASKS_IRQS));
    replace_spinlock(0, entry_of(lock, mode));
    keep_cpu();
  }
}

static noinline void wait_for_turn(const char* what, struct waiter waiter) {
  const int self = cq_self();
  waiters[self] = waiter;
  cq_note("has to wait");
  start_spinning();
  CQ_TRAP(WAIT, what, has_turn, &waiters[self], blockers);
  cq_touch(waiters[self].lock);
  waiters[self] = (struct waiter){};
  for (int other = 0; other < thread_count; ++other) {
    waiters[other].ahead &= ~BIT(self);
  }
}

static long acquire(const char* what, struct lock* lock, int mode) {
  cq_yield_ordering(what, 0);
  if (!(mode & SPINS)) {
    may_sleep();
  }
  struct waiter waiter = arrive(lock, mode);
  if (mode & SPINS) {
    check_holders(lock, mode & SHARED);
  }
  if (!has_turn(&waiter)) {
    wait_for_turn(what, waiter);
  }
  take(lock, mode);
  return 0;
}

static long try_acquire(const char* what, struct lock* lock, int mode) {
  cq_yield_ordering(what, 0);
  struct waiter waiter = arrive(lock, mode);
  report_lock(lock, INSPECTS, mode);
  if (!has_turn(&waiter)) {
    cq_note("fails");
    return false;
  }
  take(lock, mode);
  return true;
}

static void release(const char* what, struct lock* lock, int mode) {
  // Meanwhile another thread may find the lock held, or free it.
  cq_yield_ordering(what, CQ_ORDERS_STORES);
  cq_touch(lock);
  const int self = cq_self();
  if (!(lock->holders & BIT(self)) || lock->has_writer != !(mode & SHARED)) {
    report_lock(lock, INSPECTS, mode);
    complain("a thread releases a lock that it does not hold");
    return;
  }
  if (mode & SPINS) {
    replace_spinlock(entry_of(lock, mode), 0);
  }
  if (!(mode & SHARED)) {
    lock->holders = lock->has_writer = 0;
  } else if (!replace_reread(lock, NULL)) {
    lock->holders &= ~BIT(self);
  }
  report_lock(lock, RELEASES, mode);
  if (mode & MASKS_SOFTIRQS) {
    cq_defined___local_bh_enable_ip(0, count_of(mode));
  } else if (mode & SPINS) {
    add_count(-count_of(mode));
  }
  if (mode & MASKS_IRQS) {
    cq_set_irq_flags(X86_EFLAGS_IF);
  }
  // Allow a switch here, so that the code after the unlock is not atomic with
  // the critical section.
  if (switch_at < CQ_AT_ACCESSES || (mode & OUTLASTS_RELEASE)) {
    cq_yield_ordering("goes on after unlocking", 0);
  }
  if (mode & OUTLASTS_RELEASE) {
    cq_touch(lock);
  }
}

#define LOCK_CALL(result, name, type, action, what, mode) \
  STAND_IN(result, name, (type * lock)) {                 \
    return (result)action(what, (void*)lock, mode);       \
  }

#define SPINNING_PAIR(kind, ending, type, mode)                             \
  LOCK_CALL(void, _raw_##kind##_lock##ending, type, acquire, #kind "_lock", \
            mode)                                                           \
  LOCK_CALL(void, _raw_##kind##_unlock##ending, type, release,              \
            #kind "_unlock", mode)

#define SPINNING_CALLS(kind, type, mode)                                     \
  SPINNING_PAIR(kind, , type, mode)                                          \
  SPINNING_PAIR(kind, _bh, type, mode | MASKS_SOFTIRQS)                      \
  SPINNING_PAIR(kind, _irq, type, mode | MASKS_IRQS)                         \
  LOCK_CALL(int, _raw_##kind##_trylock, type, try_acquire, #kind "_trylock", \
            mode)                                                            \
  STAND_IN(unsigned long, _raw_##kind##_lock_irqsave, (type * lock)) {       \
    const unsigned long flags = cq_irq_flags();                              \
    acquire(#kind "_lock", (void*)lock, mode | MASKS_IRQS);                  \
    return flags;                                                            \
  }                                                                          \
  STAND_IN(void, _raw_##kind##_unlock_irqrestore,                            \
           (type * lock, unsigned long flags)) {                             \
    release(#kind "_unlock", (void*)lock,                                    \
            mode | (arch_irqs_disabled_flags(flags) ? 0 : MASKS_IRQS));      \
  }

SPINNING_CALLS(spin, raw_spinlock_t, SPINS)
SPINNING_CALLS(write, rwlock_t, SPINS)
SPINNING_CALLS(read, rwlock_t, SPINS | SHARED)
LOCK_CALL(int, _raw_spin_trylock_bh, raw_spinlock_t, try_acquire,
          "spin_trylock", SPINS | MASKS_SOFTIRQS)

#define MUTEX_CALL(result, name, action, what, mode) \
  LOCK_CALL(result, name, struct mutex, action, what, mode)

MUTEX_CALL(void, mutex_lock, acquire, "mutex_lock", SLEEPS)
MUTEX_CALL(int, mutex_lock_interruptible, acquire, "mutex_lock", SLEEPS)
MUTEX_CALL(int, mutex_lock_killable, acquire, "mutex_lock", SLEEPS)
MUTEX_CALL(int, mutex_trylock, try_acquire, "mutex_trylock", SLEEPS)
// A sleeping lock may be touched once another thread can have it: see
// mutex-design.rst.
MUTEX_CALL(void, mutex_unlock, release, "mutex_unlock", OUTLASTS_RELEASE)

#define RWSEM_CALL(result, name, action, mode) \
  LOCK_CALL(result, name, struct rw_semaphore, action, #name, mode)

RWSEM_CALL(void, down_write, acquire, SLEEPS)
RWSEM_CALL(int, down_write_killable, acquire, SLEEPS)
RWSEM_CALL(int, down_write_trylock, try_acquire, SLEEPS)
RWSEM_CALL(void, up_write, release, OUTLASTS_RELEASE)
RWSEM_CALL(void, down_read, acquire, SHARED)
RWSEM_CALL(int, down_read_killable, acquire, SHARED)
RWSEM_CALL(int, down_read_trylock, try_acquire, SHARED)
RWSEM_CALL(void, up_read, release, SHARED | OUTLASTS_RELEASE)

STAND_IN(bool, mutex_is_locked, (struct mutex * mutex)) {
  const struct lock* lock = (void*)mutex;
  cq_yield_ordering("mutex_is_locked", 0);
  cq_touch(lock);
  report_lock(lock, INSPECTS, 0);
  return lock->has_writer;
}

static void reset(struct lock* lock) {
  cq_touch(lock);
  report_lock(lock, RESETS, 0);
  *lock = (struct lock){};
}

#define INIT_CALL(function, ...)            \
  STAND_IN(void, function, (__VA_ARGS__)) { \
    reset((void*)lock);                     \
    *lock = (typeof(*lock)){};              \
  }

INIT_CALL(__raw_spin_lock_init, raw_spinlock_t* lock, const char* name,
          struct lock_class_key* key, short inner)
INIT_CALL(__rwlock_init, rwlock_t* lock, const char* name,
          struct lock_class_key* key)
INIT_CALL(__mutex_init, struct mutex* lock, const char* name,
          struct lock_class_key* key)
INIT_CALL(mutex_init_generic, struct mutex* lock)

// The tree's inline functions read its other fields.
STAND_IN(void, __init_rwsem,
         (struct rw_semaphore * lock, const char* name,
          struct lock_class_key* key)) {
  reset((void*)lock);
  *lock = (struct rw_semaphore)__RWSEM_INITIALIZER((*lock));
}
