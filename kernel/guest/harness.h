// The calls with which a harness is written; docs/harness.md shows how. A
// harness is kernel C, compiled against the tree's headers, that defines
// cq_setup(). Its own loads and stores are never checked and never scheduling
// points, though they count in races. They are never reordered, and each is a
// barrier: a load for later loads, and a store for all.
//
// Comments in the harness say what to compile. Paths are those in the tree.
//
//   cqcheck-source: PATH [if present]
//       Compiles a file, with the include paths of its Makefile.
//   cqcheck-config: OPTION
//       Turns on a configuration option.
//   cqcheck-extern: NAME... in PATH
//       Lets the harness use a static definition of that file, or replace it
//       even for callers in the same file.
//   cqcheck-shrink: CONSTANT... in HEADER
//       Lets cq_shrink() lower a constant, for the files in that header's
//       folder. The constant must not size an array or label a `case`. The
//       header itself, and what it includes, still see the real value.
//
// Every harness has the properties memory-safe, no-deadlock (through locks,
// flush_work() and its kin), no-warning, no-crash (a BUG or a division by zero)
// and eventually-completes. Its setting switch_at says where the tree's code
// has scheduling points:
// - locks: at locks, waits, wake-ups, work queues, frees and
//   kthread_should_stop().
// - atomics: also at atomics, bit operations, READ_ONCE() and WRITE_ONCE().
// - accesses: also at each load, store, memcpy() and memset(), and within
//   __set_bit() and its kin.
// - races: the same, but `check` skips the orders that cannot matter.

#ifndef CQCHECK_KERNEL_GUEST_HARNESS_H_
#define CQCHECK_KERNEL_GUEST_HARNESS_H_

#include <linux/kernel.h>
#include <linux/types.h>

#include "kernel/guest/traps.h"

struct ib_device;
struct ib_qp;

// Builds the initial state. It runs alone, and must not block. No allocation or
// command fails during it.
void cq_setup(void);

long cq_trap(long trap, long a, long b, long c, long d);
#define CQ_TRAP(trap, a, b, c, d) \
  cq_trap(CQ_TRAP_##trap, (long)(a), (long)(b), (long)(c), (long)(d))

// ---- Standing in for the kernel. ----

// Defines a function without regard to its prototype, which may differ between
// trees. Parameters at the end can be left out. The definition wins over
// cqcheck's own, and over the tree's for callers in other files.
#define CQ_DEFINE(type, name, parameters)       \
  type cq_defined_##name parameters asm(#name); \
  type cq_defined_##name parameters

// Gives a function of this file a second name.
#define CQ_ALIAS(name, target) asm(".globl " #name "\n.set " #name ", " #target)

// Defines a function that does nothing and returns 0. It fills in no output
// parameter, so a caller that reads one uses uninitialised memory.
#define CQ_IGNORE(name)                                                \
  asm(".pushsection .text." #name ", \"ax\"\n.globl " #name "\n" #name \
      ": jmp cq_return_zero\n.popsection")

// ---- In cq_setup() only. ----

// `describe` shows what the harness checks, and what it leaves out.
#define cq_summary(text) CQ_TRAP(SUMMARY, text, 0, 0, 0)
#define cq_leaves_out(text) CQ_TRAP(LEAVES_OUT, text, 0, 0, 0)
// What these settings leave out, as a sentence that the verdict must state.
#define cq_caveat(text) CQ_TRAP(CAVEAT, text, 0, 0, 0)

// These declare a setting for --set, and return its value. `for_check` and
// `for_fuzz` are its defaults for those commands.
#define cq_parameter(...) \
  ((int)CQ_TRAP(PARAMETER, (&(struct cq_parameter){__VA_ARGS__}), 0, 0, 0))
#define cq_bound(name, help, min, max, for_check, for_fuzz) \
  cq_parameter(name, help, NULL, min, max, for_check, for_fuzz)
#define cq_feature(name, help, for_check, for_fuzz) \
  cq_parameter(name, help, NULL, 0, 1, for_check, for_fuzz, true)

// cq_assumption(name, evidence, guarantee, otherwise, source) is a promise of
// the hardware, and true unless the user drops it. That must only add what
// `otherwise` describes. `evidence` is CQ_STATED, CQ_INFERRED or CQ_UNKNOWN,
// and `source` says where it is. Declare the same ones whatever the settings.
#define cq_assumption(...) \
  ((bool)CQ_TRAP(ASSUMPTION, (&(struct cq_assumption){__VA_ARGS__}), 0, 0, 0))

// One more search for a check with no --set, such as "wrs<=1 sends=true". A
// feature that none of them turns on gets a search of its own.
#define cq_default_search(settings) CQ_TRAP(DEFAULT_SEARCH, settings, 0, 0, 0)
// Further settings for a fuzz with no --set, such as "posters=2 srq=true". They
// get a share of its time.
#define cq_also_fuzz(settings) CQ_TRAP(ALSO_FUZZ, settings, 0, 0, 0)
// Says that the current settings have large rings, so that `fuzz` makes runs
// long enough to fill and wrap them. Such a run seldom takes any value of a
// choice but the first.
#define cq_long_runs() CQ_TRAP(LONG_RUNS, 0, 0, 0, 0)

// Declares a safety property, and returns its number for cq_check().
// `situation` says what exercises it.
#define cq_property(name, rule, situation) \
  ((int)CQ_TRAP(PROPERTY, name, rule, situation, 0))
// The same for one of the contract's, whose rule is known.
#define cq_contract_property(name) cq_property(name, NULL, NULL)

// Says that the current settings keep the property of this name from being
// exercised. Without this, a check that never exercises it is inconclusive.
#define cq_rule_out(name) CQ_TRAP(RULE_OUT, name, 0, 0, 0)

// Shows an integer of the state in reports, and steers the fuzzer by it.
#define cq_watch(name, value) CQ_TRAP(WATCH, name, &(value), sizeof(value), 0)
// The same for a ring, and `fuzz` says how often it filled and wrapped. Two
// variables count what has gone in and come out, and may overflow. The third
// has its size once the set-up is over; a ring of none is left out. Where only
// laps are known, give one variable twice.
#define cq_watch_ring(name, produced, consumed, entries)              \
  CQ_TRAP(WATCH_RING,                                                 \
          (&(struct cq_watched_ring){name,                            \
                                     {&(produced), sizeof(produced)}, \
                                     {&(consumed), sizeof(consumed)}, \
                                     {&(entries), sizeof(entries)}}), \
          0, 0, 0)

// Whatever switch_at says, a thread runs until it waits, spins, or reaches a
// cq_yield() of the harness or the consumer. That misses races, and lets a
// search go much further into a protocol. The verdict says so.
#define cq_no_preemption() CQ_TRAP(NO_PREEMPTION, 0, 0, 0, 0)

// For the constant of a "cqcheck-shrink:" line, the driver sees the lesser of
// the tree's value and `most`. The verdict says so.
#define cq_shrink(constant, most)                         \
  do {                                                    \
    static long cq_most asm("cq_most_" #constant) __used; \
    asm(".globl cq_most_" #constant);                     \
    cq_most = (most);                                     \
    CQ_TRAP(SHRINKS, #constant, constant, cq_most, 0);    \
  } while (0)

// These add a phrase to every cause, so that a known bug does not hide another.
// The second does so once a variable has changed since the set-up; of several,
// the first declared wins. A run that writes that variable must also read it.
#define cq_tag_causes(phrase) CQ_TRAP(TAG, phrase, 0, 0, 0)
#define cq_tag_after(phrase, variable) \
  CQ_TRAP(TAG, phrase, &(variable), sizeof(variable), 0)

// A WARN in this function is no violation. `describe` says so.
#define cq_expect_warning(function) CQ_TRAP(EXPECT_WARNING, function, 0, 0, 0)

// Starts a thread that must return in the end. There are at most 24 threads,
// with those of the kthreads, interrupts, timers and workers. A kthread too
// must be made in the set-up.
void cq_thread(const char* name, void (*function)(void*), void* argument);
// Starts a thread that need not return, such as a device. It begins at its
// first scheduling point. A timer normally fires only when all threads are
// blocked, so an idle daemon must wait in cq_await() or poll with cq_idle().
void cq_daemon(const char* name, void (*function)(void*), void* argument);
// Starts a thread to run queued work, tasklets and irq_poll handlers, one at a
// time. Workers called `spare` are added as needed, but this one has a name and
// keeps its item, which saves states. Each item that the set-up queues needs
// one.
void cq_worker(const char* name);
// Each kthread made after this runs alone until it first waits, as if it had
// been started long ago. Otherwise it races with the others from its first
// line. `describe` says so.
void cq_start_kthreads_early(void);

// These declare the bounds early_timers and failed_allocations with other
// defaults than docs/kernel-reference.md gives, and return their values. A
// harness's own allocations are zeroed, never fail, and are no leak.
int cq_early_timers(int for_check, int for_fuzz);
int cq_failing_allocations(int for_check, int for_fuzz);
// Keeps a cause that follows a failed allocation apart from one that does not.
void cq_tag_failed_allocations(void);
// Makes a wait's timeout expire as a timer does, and not at any moment.
void cq_long_timeouts(void);
// The same for the delay of a delayed work.
void cq_long_delays(void);
// Declares no-leak, for all that the tree's code allocates from here on.
void cq_watch_for_leaks(void);

// Starts the generic consumer, which makes a CQ and an RC QP, calls `connect`
// to bring that to RTS, and tells the contract all that it sees. It needs the
// core's verbs.c and cq.c. This is cq_start_consumer_with() of consumer.h, with
// no reports and with every optional ability lacking.
void cq_start_consumer(struct ib_device* device,
                       void (*connect)(struct ib_qp*));

// The format of the set-up's last dev_err() or ibdev_err(), or null.
extern const char* cq_set_up_error;

// ---- In any thread. ----

#ifndef CQ_IN_PRIMITIVES
#define CQ_IN_PRIMITIVES 0
#endif

// A scheduling point, and a full barrier.
#define cq_yield(what) CQ_TRAP(POINT, what, 0, 0, CQ_IN_PRIMITIVES)
// A scheduling point that orders only 0, CQ_ORDERS_STORES or CQ_ORDERS_LOADS.
#define cq_yield_ordering(what, orders) \
  CQ_TRAP(POINT, what, 0, 0, CQ_IN_PRIMITIVES + 2 * (CQ_ORDERS_ALL - (orders)))
// Waits until `ready(argument)`, which must change nothing, is true.
static inline void cq_await(const char* what, bool (*ready)(void*),
                            void* argument) {
  CQ_TRAP(WAIT, what, ready, argument, 0);
}

// Each of `count` values, at most 32, is explored. Returns an index of `names`.
// Traces reserve the choice names "in" and "until".
#define cq_choose(name, names, count) \
  ((int)CQ_TRAP(CHOOSE, name, names, count, 0))
#define cq_maybe(name) cq_choose(name, NULL, 2)
// The same, among only those of `names` whose bits are in `allowed`.
int cq_choose_among(const char* name, const char* const* names, u32 allowed);
// The same, where a long run may freely take any of `routine`: those values
// that neither end the traffic nor use up a bound.
int cq_choose_routine(const char* name, const char* const* names, u32 allowed,
                      u32 routine);
// A cq_maybe() whose values are both routine.
#define cq_either(name) ((int)CQ_TRAP(CHOOSE, name, NULL, 2, 3))

// Breaks the property unless `holds`. `clause` becomes the cause.
#define cq_check(property, holds, clause) \
  CQ_TRAP(CHECK, property, !!(holds), clause, 0)
// Breaks memory-safe unless the object may be touched.
#define cq_touch(pointer) \
  CQ_TRAP(ACCESS, pointer, sizeof(*(pointer)), 0, CQ_AT_NONE)
#define cq_touch_bytes(start, bytes, effects) \
  ((bytes) != 0 ? CQ_TRAP(ACCESS, start, bytes, effects, CQ_AT_NONE) : 0)
// Fills these bytes with garbage, which the tree's code must not use. This is
// for a stand-in that allocates for the driver.
void cq_make_uninitialised(void* start, size_t bytes);
// For a loop that polls. Timers get their turn, and jiffies need not move.
void cq_idle(void);
// These call `handler` in this thread, as an interrupt.
void cq_hardirq(void (*handler)(void*), void* argument);
void cq_softirq(void (*handler)(void*), void* argument);
// Call this after a teardown. It waits for deferred frees, and then breaks
// no-leak for each watched allocation that is left.
void cq_check_leaks(void);
// Adds a line under the step, when a trace is shown.
#define cq_note(text) CQ_TRAP(NOTE, text, 0, 0, 0)
// Ends the run with exit code 2: the harness cannot go on.
#define cq_give_up(reason) CQ_TRAP(GIVE_UP, reason, 0, 0, 0)
// Threads are numbered from 0, in the order in which they were made.
#define cq_self() ((int)CQ_TRAP(SELF, 0, 0, 0, 0))

#endif  // CQCHECK_KERNEL_GUEST_HARNESS_H_
