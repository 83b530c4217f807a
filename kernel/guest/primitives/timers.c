// Timers.
//
// A timeout is long beside the code that runs meanwhile. So the thread `timer`
// fires the earliest one when every other thread is blocked, or once sleeps
// have used up its time. The thread `early_timer` fires any at any moment, a
// bounded number of times.

#include <linux/timer.h>

#include "kernel/guest/primitives/stand_in.h"

enum { MAX_TIMERS = 16 };
// A timer is due once so many sleeps and other timers have come first. A loop
// of short delays then neither starves it nor takes a state for each jiffy.
enum { MOST_WAITS = 8 };

struct pending_timer {
  struct timer_list* timer;
  u32 left;  // In jiffies.
  u32 waits;
};

// Earliest first, and then zeros.
static struct pending_timer pending_timers[MAX_TIMERS + 1];
static struct timer_list* running_timers[CQ_MAX_THREADS];
static int early_firings = -1;  // Until it is declared.
static bool has_timer_threads;

static void sort_timers(void) {
  for (int i = 1; pending_timers[i].timer != NULL; ++i) {
    for (struct pending_timer* at = &pending_timers[i];
         at > pending_timers && at[0].left < at[-1].left; --at) {
      swap(at[0], at[-1]);
    }
  }
}

static void age_timers(unsigned long delay) {
  for (struct pending_timer* at = pending_timers; at->timer != NULL; ++at) {
    at->waits += at->waits < MOST_WAITS;
    at->left =
        at->waits < MOST_WAITS && at->left > delay ? at->left - delay : 0;
  }
  sort_timers();
}

// Returns whether it was pending.
static bool disarm(struct timer_list* timer) {
  struct pending_timer* at = pending_timers;
  if (!timer_pending(timer)) {
    return false;
  }
  while (at->timer != NULL && at->timer != timer) {
    ++at;
  }
  for (; at->timer != NULL; ++at) {
    at[0] = at[1];
  }
  timer->entry.pprev = NULL;
  return true;
}

// The timers' threads are made only if this is linked.
noinline void cq_arm_timer(struct timer_list* timer, long delay) {
  struct pending_timer* at = pending_timers;
  if (!has_timer_threads && !is_setting_up()) {
    cq_give_up("timers need two threads, and the harness has left no room");
  }
  disarm(timer);
  while (at->timer != NULL) {
    ++at;
  }
  if (at == &pending_timers[MAX_TIMERS]) {
    cq_give_up("over 16 timers are pending at once");
  }
  *at = (struct pending_timer){timer, clamp(delay, 1L, (long)U32_MAX)};
  timer->entry.pprev = &timer->entry.next;
  sort_timers();
}

static long threads_running(void* timer) {
  long set = 0;
  for (int thread = 0; thread < thread_count; ++thread) {
    set |= running_timers[thread] == timer ? BIT(thread) : 0;
  }
  return set;
}

static bool is_not_running(void* timer) { return threads_running(timer) == 0; }

// The set of pending timers that this thread may fire, by their places in the
// list. No timer runs beside itself.
static u32 firable_timers(bool is_early) {
  const struct pending_timer* first = pending_timers;
  u32 set = 0;
  for (int i = 0; first[i].timer != NULL; ++i) {
    const bool is_next =
        i == 0 || (first[i].left == first->left && first->waits < MOST_WAITS);
    if ((is_early || is_next) && is_not_running(first[i].timer)) {
      set |= BIT(i);
    }
  }
  return set;
}

static u8 may_fire(void* is_early) {
  if ((is_early && early_firings == 0) || firable_timers(is_early) == 0) {
    return false;
  }
  if (is_early) {
    return CQ_AT_ANY_TIME;
  }
  return pending_timers[0].left == 0 ? true : CQ_IF_ALL_WAIT;
}

static noinline struct timer_list* take_timer(bool is_early) {
  // By their deadlines.
  static const char* const names[MAX_TIMERS] = {
      "1st", "2nd",  "3rd",  "4th",  "5th",  "6th",  "7th",  "8th",
      "9th", "10th", "11th", "12th", "13th", "14th", "15th", "16th"};
  u32 set = firable_timers(is_early);
  for (int skips = cq_choose("fires", names, hweight32(set)); skips > 0;
       --skips) {
    set &= set - 1;
  }
  const struct pending_timer taken = pending_timers[__ffs(set)];
  cq_touch(taken.timer);
  if (!disarm(taken.timer)) {
    complain("a timer is overwritten while it is pending");
    taken.timer->entry.pprev = &taken.timer->entry.next;
    disarm(taken.timer);
  }
  if (is_early) {
    --early_firings;
  }
  age_timers(taken.left);
  move_clock(jiffies_until(taken.timer->expires));
  return taken.timer;
}

static void call_with_irqs_off(void* argument) {
  struct timer_list* timer = argument;
  local_irq_disable();
  timer->function(timer);
  local_irq_enable();
}

static noinline void run_timer(struct timer_list* timer) {
  void (*function)(struct timer_list*) = timer->function;
  if (function == NULL) {
    return;
  }
  running_timers[cq_self()] = timer;
  CQ_TRAP(WORK, function, 0, 0, 0);
  cq_softirq(
      timer->flags & TIMER_IRQSAFE ? call_with_irqs_off : (void*)function,
      timer);
  cq_yield("ends its timer");
  CQ_TRAP(WORK, 0, 0, 0, 0);
  running_timers[cq_self()] = NULL;
}

static void timer_thread(void* is_early) {
  for (;;) {
    CQ_TRAP(WAIT, "fires a timer", may_fire, is_early, 0);
    run_timer(take_timer(is_early));
  }
}

int cq_early_timers(int for_check, int for_fuzz) {
  early_firings =
      declare_bound("early_timers", "Timers that may fire while threads run",
                    100, for_check, for_fuzz);
  return early_firings;
}

static void start_timer_threads(void) {
  if (early_firings < 0) {
    cq_early_timers(1, 4);
  }
  if (thread_count + (early_firings > 0) < CQ_MAX_THREADS) {
    has_timer_threads = true;
    cq_daemon("timer", timer_thread, (void*)false);
    if (early_firings > 0) {
      cq_daemon("early_timer", timer_thread, (void*)true);
    }
  } else if (pending_timers[0].timer != NULL) {
    cq_give_up("timers need two threads, and the harness has left no room");
  }
}

STAND_IN(void, init_timer_key,
         (struct timer_list * timer, void (*function)(struct timer_list*),
          unsigned flags, const char* name, struct lock_class_key* key)) {
  cq_touch(timer);
  timer->entry.pprev = NULL;
  timer->function = function;
  timer->flags = flags;
}
SAME_AS(timer_init_key, init_timer_key);

static void reach_timer(const char* what, struct timer_list* timer) {
  cq_yield(what);
  cq_touch(timer);
  use_field(timer->entry.pprev);
}

// A timer that has been shut down has no function, and stays off.
static bool set_timer(struct timer_list* timer, unsigned long expires) {
  const bool was_pending = timer_pending(timer);
  if (timer->function != NULL) {
    timer->expires = expires;
    cq_arm_timer(timer, jiffies_until(expires));
  }
  return was_pending;
}

STAND_IN(int, mod_timer, (struct timer_list * timer, unsigned long expires)) {
  reach_timer("mod_timer", timer);
  return set_timer(timer, expires);
}

STAND_IN(int, mod_timer_pending,
         (struct timer_list * timer, unsigned long expires)) {
  reach_timer("mod_timer_pending", timer);
  return timer_pending(timer) && set_timer(timer, expires);
}

STAND_IN(int, timer_reduce,
         (struct timer_list * timer, unsigned long expires)) {
  reach_timer("timer_reduce", timer);
  return (timer_pending(timer) && time_before_eq(timer->expires, expires)) ||
         set_timer(timer, expires);
}

STAND_IN(void, add_timer, (struct timer_list * timer)) {
  reach_timer("add_timer", timer);
  if (set_timer(timer, timer->expires)) {
    complain("a timer is added while it is pending");
  }
}

STAND_IN(void, add_timer_on, (struct timer_list * timer, int cpu)) {
  cq_defined_add_timer(timer);
}

STAND_IN(int, timer_delete, (struct timer_list * timer)) {
  reach_timer("timer_delete", timer);
  return disarm(timer);
}
SAME_AS(del_timer, timer_delete);

STAND_IN(int, timer_shutdown, (struct timer_list * timer)) {
  reach_timer("timer_shutdown", timer);
  timer->function = NULL;
  return disarm(timer);
}

STAND_IN(int, timer_delete_sync_try, (struct timer_list * timer)) {
  reach_timer("timer_delete_sync_try", timer);
  return is_not_running(timer) ? disarm(timer) : -1;
}
SAME_AS(try_to_del_timer_sync, timer_delete_sync_try);

STAND_IN(int, timer_delete_sync, (struct timer_list * timer)) {
  if (in_hardirq() && !(timer->flags & TIMER_IRQSAFE)) {
    complain("a hardirq handler waits for a timer");
  }
  CQ_TRAP(WAIT, "timer_delete_sync", is_not_running, timer, threads_running);
  cq_touch(timer);
  use_field(timer->entry.pprev);
  return disarm(timer);
}
SAME_AS(del_timer_sync, timer_delete_sync);

STAND_IN(int, timer_shutdown_sync, (struct timer_list * timer)) {
  const int was_pending = cq_defined_timer_delete_sync(timer);
  timer->function = NULL;
  return was_pending;
}
