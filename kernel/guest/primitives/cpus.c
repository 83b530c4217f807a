// Which CPU a thread is on, and per-CPU data.
//
// A thread is on no CPU until it asks, so code that never asks has one CPU and
// pays nothing. A thread that asks is on:
// - Either CPU, while it is preemptible. After cq_no_preemption(), it moves
//   only when it waits or yields.
// - A CPU of its own, while it is atomic. It stands still while an interrupt
//   that it has not masked runs there.
// - One CPU throughout, after migrate_disable() or in work on a bound queue.
// - The CPU that kthread_bind() or queue_work_on() named.
// - In a tasklet or bound work, the CPU of the thread that queued it, if that
//   had asked and could not move.

#include <linux/cpumask.h>
#include <linux/percpu.h>

#include "kernel/guest/primitives/stand_in.h"

// A harness's definition of the name must leave this one writable.
#define SET_UP_CONSTANT(type, name, ...)                            \
  static typeof(type) cq_##name __used __section(".cq_constants") = \
      __VA_ARGS__;                                                  \
  CQ_ALIAS(name, cq_##name)

SET_UP_CONSTANT(long, __cpu_possible_mask, 1);
CQ_ALIAS(__cpu_present_mask, cq___cpu_possible_mask);
CQ_ALIAS(__cpu_active_mask, cq___cpu_possible_mask);
CQ_ALIAS(__cpu_online_mask, cq___cpu_possible_mask);
SET_UP_CONSTANT(int, nr_cpu_ids, 1);
CQ_ALIAS(__num_possible_cpus, cq_nr_cpu_ids);
CQ_ALIAS(__num_online_cpus, cq_nr_cpu_ids);
SET_UP_CONSTANT(long[MAX_CPUS], __per_cpu_offset, {});

static struct cpumask cq_siblings __used __section(".data..percpu") = {{1}};
CQ_ALIAS(cpu_sibling_map, cq_siblings);

extern char cq_per_cpu[], cq_per_cpu_end[];

static void start_cpus(void) {
  if (!linked("cq_this_cpu") ||
      declare_bound("other_cpus", "CPUs beside the first, for per-CPU data",
                    MAX_CPUS - 1, 1, 1) == 0) {
    return;
  }
  const size_t bytes = cq_per_cpu_end - cq_per_cpu;
  const long offset = round_up(bytes ?: 1, CQ_PER_CPU_BYTES);
  ask_for_cpu = linked("cq_this_cpu");
  cq_nr_cpu_ids = MAX_CPUS;
  cq___cpu_possible_mask = BIT(MAX_CPUS) - 1;
  cq___per_cpu_offset[1] = offset;
  struct cpumask* siblings = linked("cpu_sibling_map");
  if ((char*)siblings >= cq_per_cpu && (char*)siblings < cq_per_cpu_end) {
    siblings->bits[0] = cq___cpu_possible_mask;
  }
  memcpy(cq_per_cpu + offset, cq_per_cpu, bytes);
}

// Older trees go through a set of CPUs with this. lib/find_bit.c's wins.
__weak unsigned long _find_next_bit(const unsigned long* bits,
                                    unsigned long size, unsigned long bit) {
  before_access(bits, BITS_TO_LONGS(size) * sizeof(long), false,
                CQ_AT_ACCESSES);
  while (bit < size && !(bits[BIT_WORD(bit)] & BIT_MASK(bit))) {
    ++bit;
  }
  return min(bit, size);
}

static void set_affinity(int thread, struct affinity affinity) {
  if (cq_nr_cpu_ids > 1) {
    affinities[thread] = affinity;
  }
}

// The thread's CPU plus 1, or 0 if it could be on any.
static int known_cpu(void) {
  return cq_nr_cpu_ids > 1 ? my_context()->cpu ?: affinities[cq_self()].cpu : 0;
}

STAND_IN(void, migrate_disable, (void)) {
  affinities[cq_self()] =
      (struct affinity){affinities[cq_self()].pins + 1, known_cpu()};
}

STAND_IN(void, migrate_enable, (void)) {
  const struct affinity old = affinities[cq_self()];
  if (old.pins == 0) {
    complain("migration is enabled more often than disabled");
  }
  affinities[cq_self()] = old.pins > 1
                              ? (struct affinity){old.pins - 1, old.cpu}
                              : (struct affinity){};
}

STAND_IN(void, kthread_bind, (struct task_struct * task, unsigned cpu)) {
  set_affinity(number_of(task),
               (struct affinity){1, cpu < MAX_CPUS ? cpu + 1 : 0});
}

STAND_IN(struct task_struct*, kthread_create_on_cpu,
         (int (*function)(void*), void* argument, unsigned cpu,
          const char* name)) {
  struct task_struct* task =
      cq_defined_kthread_create_on_node(function, argument, 0, name);
  cq_defined_kthread_bind(task, cpu);
  return task;
}

// Waiters are served in order, so that a loop cannot starve one.
static struct cpu_waiter {
  u32 ahead;
  u8 allowed;     // A set of CPUs.
  u8 interrupts;  // The kind of interrupt that it is, as a set.
  bool holds_spinlock;
} cpu_waiters[CQ_MAX_THREADS];

static u32 cpus_for(const struct cpu_waiter* waiter) {
  u32 open = 0;
  u32 spinning = 0;
  for (int cpu = 0; cpu < cq_nr_cpu_ids; ++cpu) {
    if (cpus[cpu].thread == 0 || (cpus[cpu].admits & waiter->interrupts)) {
      open |= BIT(cpu);
    }
    spinning |= cpus[cpu].admits & CPU_SPINS ? BIT(cpu) : 0;
  }
  // The CPUs may be spinning for this thread, which then had one all along.
  if (waiter->holds_spinlock && (waiter->allowed & ~spinning) == 0) {
    return waiter->allowed;
  }
  return waiter->allowed & open;
}

static bool has_cpu(void* argument) {
  const struct cpu_waiter* waiter = argument;
  for (u32 rest = waiter->ahead; rest != 0; rest &= rest - 1) {
    if (cpus_for(&cpu_waiters[__ffs(rest)]) & waiter->allowed) {
      return false;
    }
  }
  return cpus_for(waiter) != 0;
}

// Returns the set of CPUs that the thread can have.
static u32 wait_for_cpu(u32 allowed) {
  struct cpu_waiter waiter = {
      .allowed = allowed,
      .interrupts = in_hardirq()           ? BIT(HARDIRQ)
                    : in_serving_softirq() ? BIT(SOFTIRQ)
                                           : 0,
      .holds_spinlock = my_context()->spinlocks[0] != 0};
  for (int other = 0; other < thread_count; ++other) {
    waiter.ahead |= cpu_waiters[other].allowed != 0 ? BIT(other) : 0;
  }
  if (!has_cpu(&waiter)) {
    cpu_waiters[cq_self()] = waiter;
    cq_await("waits for a CPU", has_cpu, &cpu_waiters[cq_self()]);
    memset(&cpu_waiters[cq_self()], 0, sizeof(waiter));
    for (int other = 0; other < thread_count; ++other) {
      cpu_waiters[other].ahead &= ~BIT(cq_self());
    }
  }
  return cpus_for(&waiter);
}

static bool at_once(void* unused) { return true; }

// There is a second CPU only if this is linked.
noinline int cq_this_cpu(void) {
  static const char* const names[MAX_CPUS] = {"first", "second"};
  struct context* context = my_context();
  struct affinity* affinity = &affinities[cq_self()];
  if (is_setting_up() || context->cpu != 0) {
    return is_setting_up() ? 0 : context->cpu - 1;
  }
  // A thread that is not preempted cannot move, so it chooses once in a step.
  if (cq_nr_cpu_ids > 1 && CQ_TRAP(PREEMPTS, 0, 0, 0, 0)) {
    // Unlike a yield, this always ends the step, which may have made a choice.
    cq_await("asks for its CPU", at_once, NULL);
  } else {
    before_access(cpus, sizeof(cpus[0]), true, CQ_AT_ACCESSES);
  }
  u32 set =
      affinity->cpu != 0 ? BIT(affinity->cpu - 1) : cq___cpu_possible_mask;
  if (is_atomic(context)) {
    set = wait_for_cpu(set);
  }
  const int cpu = hweight32(set) > 1
                      ? CQ_TRAP(CHOOSE_CPU, "cpu", names, MAX_CPUS, 0)
                      : __ffs(set);
  if (affinity->pins != 0) {
    affinity->cpu = cpu + 1;
  }
  if (is_atomic(context)) {
    occupy_cpu(context, cpu);
  }
  return cpu;
}

int cq_stable_cpu(void) {
  if (cq_nr_cpu_ids > 1 && !is_setting_up() && !is_atomic(my_context()) &&
      affinities[cq_self()].pins == 0) {
    complain("smp_processor_id() is used by a thread that may move");
  }
  return cq_this_cpu();
}

long cq_offset_of_cpu(unsigned cpu) {
  if (cpu >= cq_nr_cpu_ids) {
    complain("per-CPU data is used of a CPU that does not exist");
    return 0;
  }
  return cq___per_cpu_offset[cpu];
}

// One object holds both copies.
static void* allocate_per_cpu(size_t bytes, gfp_t flags) {
  const long offset = cq___per_cpu_offset[1];
  if (offset != 0 && bytes > offset) {
    cq_give_up("a per-CPU allocation of over 8 KiB needs other_cpus=0");
  }
  void* data =
      bytes != 0 ? allocate(offset + bytes, flags | __GFP_ZERO, 0) : NULL;
  return data != NULL ? data + CQ_PER_CPU_TAG : NULL;
}

#ifdef alloc_percpu_noprof
STAND_IN(void*, pcpu_alloc_noprof,
         (size_t bytes, size_t alignment, bool reserved, gfp_t flags)) {
  return allocate_per_cpu(bytes, flags);
}
#else
STAND_IN(void*, __alloc_percpu_gfp,
         (size_t bytes, size_t alignment, gfp_t flags)) {
  return allocate_per_cpu(bytes, flags);
}

STAND_IN(void*, __alloc_percpu, (size_t bytes, size_t alignment)) {
  return allocate_per_cpu(bytes, GFP_KERNEL);
}
#endif

STAND_IN(void, free_percpu, (void* data)) {
  free_object(data != NULL ? (void*)((long)data ^ CQ_PER_CPU_TAG) : NULL, 0);
}
