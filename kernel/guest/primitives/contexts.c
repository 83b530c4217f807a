// What a thread runs as: a task, a softirq or a hardirq; and what it has
// masked.
//
// Unless it asks which CPU it is on, each thread has one to itself, so a mask
// holds up no other. But where an interrupt wants a spinlock whose holder has
// not masked it, the two could have shared a CPU, and would then be deadlocked.

#include <linux/bottom_half.h>
#include <linux/irqflags.h>
#include <linux/preempt.h>
#include <linux/spinlock.h>

#include "kernel/guest/primitives/stand_in.h"

enum interrupt { SOFTIRQ, HARDIRQ, INTERRUPT_KINDS };

enum { MAX_CPUS = 2, CPU_SPINS = BIT(INTERRUPT_KINDS) };

// The atomic thread that runs there, if that has asked: see cpus.c.
static struct cpu_use {
  u8 thread;  // Plus 1.
  u8 admits;  // A set of interrupts, and CPU_SPINS while it waits for a lock.
} cpus[MAX_CPUS];

// For each thread.
static struct affinity {
  u8 pins;  // The reasons for which it cannot move.
  u8 cpu;   // If there are any, its CPU plus 1; or 0 until it asks.
} affinities[CQ_MAX_THREADS + 1];

// Null unless there are two CPUs. A call by name would always link their code.
static int (*ask_for_cpu)(void);

struct context {
  u32 preempt_count;
  bool irqs_off;
  u8 cpu;  // The one that it occupies, plus 1.
  struct cpu_use interrupted;
  // The addresses of the spinlocks that the thread holds, oldest first and then
  // zeros. An odd one is held as a reader. Any beyond these are left out.
  u32 spinlocks[8];
};
static_assert(sizeof(struct context) <= CQ_CONTEXT_BYTES);

#define my_context() ((struct context*)CQ_TRAP(CONTEXT, 0, 0, 0, 0))

static int switch_at;
// The next two save keeping records that nothing would read.
static u8 possible_interrupts;
static bool has_grace_periods;

// For each thread, 0 unless it is in an RCU read-side section, as all atomic
// code is. The low bits are the threads that wait for it to leave.
static u32 rcu_readers[CQ_MAX_THREADS + 1];
#define IS_READING BIT(CQ_MAX_THREADS + 1)

static bool is_atomic(const struct context* context) {
  return context->preempt_count != 0 || context->irqs_off;
}

static int unmasked_interrupts(const struct context* context) {
  const bool takes_softirqs =
      (context->preempt_count & (SOFTIRQ_MASK | HARDIRQ_MASK)) == 0;
  return context->irqs_off
             ? 0
             : possible_interrupts & (BIT(HARDIRQ) | takes_softirqs << SOFTIRQ);
}

// Counts the lock's readers, or its writers, that an interrupt could stop. The
// counts lie in the lock's debugging field, whose bytes are 0 or -1 at first.
// So each holder adds 2.
static s8* exposure(u32 lock, enum interrupt kind) {
  static_assert(offsetof(rwlock_t, owner) == offsetof(raw_spinlock_t, owner));
  return (s8*)&((raw_spinlock_t*)(long)(lock & ~1))->owner + 2 * kind +
         (lock & 1);
}

static void move_exposure(u32 lock, int before, int after) {
  for (int kind = 0; kind < INTERRUPT_KINDS; ++kind) {
    if ((before ^ after) & BIT(kind)) {
      *exposure(lock, kind) += after & BIT(kind) ? 2 : -2;
    }
  }
}

// The thread that was there stands still until this one leaves.
static void occupy_cpu(struct context* context, int cpu) {
  context->cpu = cpu + 1;
  context->interrupted = cpus[cpu];
  cpus[cpu] = (struct cpu_use){cq_self() + 1, unmasked_interrupts(context)};
  CQ_TRAP(RUNS_ON, &cpus[cpu].thread, 0, 0, 0);
}

static void update_cpu(struct context* context) {
  struct cpu_use* cpu = &cpus[context->cpu - 1];
  if (is_atomic(context)) {
    cpu->admits = unmasked_interrupts(context);
    return;
  }
  *cpu = context->interrupted;
  context->interrupted = (struct cpu_use){};
  context->cpu = 0;
  CQ_TRAP(RUNS_ON, 0, 0, 0, 0);
}

static void start_spinning(void) {
  const int cpu = my_context()->cpu;
  if (cpu != 0) {
    cpus[cpu - 1].admits |= CPU_SPINS;
  }
}

static void change_context(int amount, bool irqs_off) {
  struct context* context = my_context();
  const bool was_atomic = is_atomic(context);
  const bool stays_atomic = context->preempt_count + amount != 0 || irqs_off;
  // Nothing leaves a reader's section, as far as a grace period can tell.
  if (has_grace_periods && stays_atomic != was_atomic) {
    cq_barrier(was_atomic ? CQ_ORDERS_STORES : CQ_ORDERS_LOADS);
  }
  const int before = unmasked_interrupts(context);
  if ((int)context->preempt_count + amount < 0) {
    complain("preemption or softirqs are enabled more often than disabled");
    amount = 0;
  }
  context->preempt_count += amount;
  context->irqs_off = irqs_off;
  for (int i = 0;
       i < ARRAY_SIZE(context->spinlocks) && context->spinlocks[i] != 0; ++i) {
    move_exposure(context->spinlocks[i], before, unmasked_interrupts(context));
  }
  if (has_grace_periods && is_atomic(context) != was_atomic) {
    rcu_readers[cq_self()] = was_atomic ? 0 : IS_READING;
  }
  if (context->cpu != 0) {
    update_cpu(context);
  }
}

// A thread that cannot move need not ask again, once it has become atomic.
static void keep_cpu(void) {
  if (ask_for_cpu != NULL && affinities[cq_self()].cpu != 0 &&
      is_atomic(my_context())) {
    ask_for_cpu();
  }
}

static void add_count(int amount) {
  change_context(amount, my_context()->irqs_off);
}

// A whole grace period may pass just before a reader begins, and an interrupt
// may come to a CPU just before it is masked.
static void before_masking(void) {
  const struct context* context = my_context();
  if (context->cpu != 0 ? unmasked_interrupts(context) != 0
                        : has_grace_periods && !is_atomic(context)) {
    cq_yield_ordering("begins an atomic section", 0);
  }
}

int cq_preempt_count(void) { return my_context()->preempt_count; }

int cq_add_preempt_count(int amount) {
  if (amount > 0) {
    before_masking();
  }
  add_count(amount);
  keep_cpu();
  return cq_preempt_count();
}

unsigned long cq_irq_flags(void) {
  return my_context()->irqs_off ? 0 : X86_EFLAGS_IF;
}

unsigned long cq_set_irq_flags(unsigned long flags) {
  const unsigned long before = cq_irq_flags();
  const bool irqs_off = arch_irqs_disabled_flags(flags);
  if (irqs_off) {
    before_masking();
  } else if (in_hardirq()) {
    complain("a hardirq handler enables interrupts");
  }
  change_context(0, irqs_off);
  keep_cpu();
  return before;
}

STAND_IN(void, __local_bh_enable_ip, (unsigned long ip, unsigned count)) {
  if (irqs_disabled()) {
    complain("softirqs are enabled while interrupts are off");
  }
  add_count(-count);
}

static void may_sleep(void) {
  const struct context* context = my_context();
  const u32 count = context->preempt_count;
  if (is_atomic(context)) {
    complain(context->spinlocks[0] != 0
                 ? "a thread may sleep while it holds a spinlock"
             : count & HARDIRQ_MASK   ? "a hardirq handler may sleep"
             : count & SOFTIRQ_OFFSET ? "a softirq handler may sleep"
             : context->irqs_off      ? "a thread may sleep with interrupts off"
             : count & SOFTIRQ_MASK   ? "a thread may sleep with softirqs off"
                                    : "a thread may sleep in an RCU read-side "
                                      "section, or with preemption off");
  }
}

STAND_IN(void, __might_sleep, (const char* file, int line)) { may_sleep(); }

// Warns if an interrupt wants a lock whose holder has not masked it.
static void check_holders(const void* address, bool shared) {
  const u32 lock = (long)address;
  const enum interrupt kind = in_hardirq() ? HARDIRQ : SOFTIRQ;
  if (!in_task() && (*exposure(lock, kind) > 0 ||
                     (!shared && *exposure(lock | 1, kind) > 0))) {
    complain(kind == HARDIRQ
                 ? "a hardirq wants a spinlock that is held with interrupts on"
                 : "a softirq wants a spinlock that is held with softirqs on");
  }
}

// Puts `to` in place of `from`, among the thread's spinlocks.
static void replace_spinlock(u32 from, u32 to) {
  struct context* context = my_context();
  const int unmasked = unmasked_interrupts(context);
  u32* last = &context->spinlocks[ARRAY_SIZE(context->spinlocks) - 1];
  u32* place = context->spinlocks;
  while (place <= last && *place != from) {
    ++place;
  }
  if (place > last) {
    return;
  }
  if (to != 0) {
    move_exposure(to, 0, unmasked);
  } else {
    move_exposure(from, unmasked, 0);
    for (; place < last; ++place) {
      place[0] = place[1];
    }
  }
  *place = to;
}

// Warns if a handler or a work item has not left the masks as it found them.
static void restore_context(u32 count, bool irqs_off) {
  const struct context* context = my_context();
  if (context->preempt_count != count || context->irqs_off != irqs_off) {
    complain("a handler returns with a spinlock held, or a mask changed");
    change_context(count - context->preempt_count, irqs_off);
  }
}

static __always_inline void interrupt(int amount, bool irqs_off,
                                      void (*handler)(void*), void* argument) {
  const u32 count = cq_preempt_count();
  const bool were_off = irqs_disabled();
  change_context(amount, irqs_off);
  keep_cpu();
  handler(argument);
  restore_context(count + amount, irqs_off);
  change_context(-amount, were_off);
}

noinline void cq_hardirq(void (*handler)(void*), void* argument) {
  interrupt(HARDIRQ_OFFSET, true, handler, argument);
}

noinline void cq_softirq(void (*handler)(void*), void* argument) {
  interrupt(SOFTIRQ_OFFSET, false, handler, argument);
}
