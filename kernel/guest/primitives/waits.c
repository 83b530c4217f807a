// Sleeps, semaphores and completions.

#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/list.h>
#include <linux/semaphore.h>
#include <linux/swait.h>

#include "kernel/guest/primitives/stand_in.h"

// ---- Sleeps and timeouts. ----

// The timers that expire meanwhile may fire.
static void pass_time(const char* what, long delay) {
  delay = max(delay, 1L);
  age_timers(delay);
  give_way(what);
  move_clock_soon(delay);
}

void cq_idle(void) {
  age_timers(1);
  give_way("is idle");
}

static void sleep_for(long delay) {
  pass_time("sleeps", delay);
  may_sleep();
}

STAND_IN(void, msleep, (unsigned milliseconds)) {
  sleep_for(msecs_to_jiffies(milliseconds));
}

STAND_IN(unsigned long, msleep_interruptible, (unsigned milliseconds)) {
  cq_defined_msleep(milliseconds);
  return is_interrupted(TASK_INTERRUPTIBLE) ? milliseconds : 0;
}

STAND_IN(void, usleep_range_state,
         (unsigned long least, unsigned long most, unsigned state)) {
  sleep_for(usecs_to_jiffies(least));
}

STAND_IN(void, __udelay, (unsigned long amount)) { pass_time("udelay", 1); }
SAME_AS(__const_udelay, __udelay);
SAME_AS(__ndelay, __udelay);

// Every cond_resched() calls the first, and only some trees' call the second.
STAND_IN(void, __might_resched,
         (const char* file, int line, unsigned offsets)) {
  cq_yield_ordering("may sleep", 0);
  may_sleep();
}
CQ_IGNORE(__cond_resched);

struct timed_wait {
  bool (*ready)(void*);
  void* argument;
  struct timer_list timer;
};

static struct timed_wait timed_waits[CQ_MAX_THREADS];
// Null unless timeouts are long. A call by name would always link the timers.
static void (*arm_timeout)(struct timer_list*, long);

void cq_long_timeouts(void) {
  arm_timeout = cq_arm_timer;
  cq_leaves_out("A wait's timeout expires only as a timer does");
}

static bool is_over(void* argument) {
  const struct timed_wait* wait = argument;
  return !timer_pending(&wait->timer) || wait->ready(wait->argument);
}

// Ends when `ready(argument)` is true, or at the timeout.
static void wait_at_most(const char* what, bool (*ready)(void*), void* argument,
                         long timeout) {
  if (timeout == MAX_SCHEDULE_TIMEOUT) {
    cq_await(what, ready, argument);
  } else if (arm_timeout != NULL && !is_setting_up()) {
    struct timed_wait* wait = &timed_waits[cq_self()];
    *wait = (struct timed_wait){ready, argument};
    wait->timer.expires = timeout - jiffies_until(0);
    arm_timeout(&wait->timer, timeout);
    cq_await(what, is_over, wait);
    disarm(&wait->timer);
    *wait = (struct timed_wait){};
  } else {
    age_timers(timeout);
    give_way(what);
    if (!ready(argument)) {
      move_clock_soon(timeout);
    }
  }
}

// ---- Semaphores, which go to their waiters in order. ----

static struct semaphore_waiter {
  struct semaphore* semaphore;  // Null once it has been handed over.
  u32 ahead;
} semaphore_waiters[CQ_MAX_THREADS + 1];

static u32 waiting_for(const struct semaphore* semaphore) {
  u32 set = 0;
  for (int thread = 0; thread < thread_count; ++thread) {
    set |= semaphore_waiters[thread].semaphore == semaphore ? BIT(thread) : 0;
  }
  return set;
}

static void stop_waiting(int thread) {
  semaphore_waiters[thread] = (struct semaphore_waiter){};
  for (int other = 0; other < thread_count; ++other) {
    semaphore_waiters[other].ahead &= ~BIT(thread);
  }
}

static bool is_served(void* state) {
  return semaphore_waiters[cq_self()].semaphore == NULL ||
         is_interrupted((long)state);
}

static bool try_down(struct semaphore* semaphore) {
  cq_touch(&semaphore->count);
  if (semaphore->count == 0) {
    return false;
  }
  --semaphore->count;
  return true;
}

static int take_semaphore(struct semaphore* semaphore, long state,
                          long timeout) {
  cq_yield("down");
  may_sleep();
  if (try_down(semaphore)) {
    return 0;
  }
  struct semaphore_waiter* waiter = &semaphore_waiters[cq_self()];
  *waiter = (struct semaphore_waiter){semaphore, waiting_for(semaphore)};
  cq_note("has to wait");
  wait_at_most("down", is_served, (void*)state, timeout);
  // The waiter takes the semaphore's own lock again.
  cq_touch(&semaphore->count);
  if (waiter->semaphore == NULL) {
    return 0;
  }
  stop_waiting(cq_self());
  return is_interrupted(state) ? -EINTR : -ETIME;
}

STAND_IN(int, down_timeout, (struct semaphore * semaphore, long timeout)) {
  return take_semaphore(semaphore, TASK_UNINTERRUPTIBLE, timeout);
}

STAND_IN(void, down, (struct semaphore * semaphore)) {
  take_semaphore(semaphore, TASK_UNINTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
}

STAND_IN(int, down_killable, (struct semaphore * semaphore)) {
  return take_semaphore(semaphore, TASK_KILLABLE, MAX_SCHEDULE_TIMEOUT);
}

STAND_IN(int, down_interruptible, (struct semaphore * semaphore)) {
  return take_semaphore(semaphore, TASK_INTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT);
}

STAND_IN(int, down_trylock, (struct semaphore * semaphore)) {
  cq_yield("down_trylock");
  return !try_down(semaphore);
}

STAND_IN(void, up, (struct semaphore * semaphore)) {
  cq_yield("up");
  cq_touch(&semaphore->count);
  for (u32 rest = waiting_for(semaphore); rest != 0; rest &= rest - 1) {
    if (semaphore_waiters[__ffs(rest)].ahead == 0) {
      stop_waiting(__ffs(rest));
      return;
    }
  }
  ++semaphore->count;
}

// ---- Completions. ----

STAND_IN(void, __init_swait_queue_head,
         (struct swait_queue_head * queue, const char* name,
          struct lock_class_key* key)) {
  cq_touch(queue);
  INIT_LIST_HEAD(&queue->task_list);
}

// Faults unless the completion is initialised, since its list is null until
// then.
static void reach_waiters(struct completion* completion) {
  cq_touch(completion);
  cq_touch(completion->wait.task_list.next);
}

static bool is_done(void* completion) {
  return ((struct completion*)completion)->done > 0;
}

static bool is_done_or_interrupted(void* completion) {
  return is_done(completion) || is_interrupted(TASK_INTERRUPTIBLE);
}

static bool take_completion(struct completion* completion) {
  cq_touch(completion);
  if (!is_done(completion)) {
    return false;
  }
  completion->done -= completion->done != UINT_MAX;
  return true;
}

// Returns the time that is left, 0 at the timeout, or an error.
static __always_inline long await_completion(const char* what,
                                             struct completion* completion,
                                             unsigned state, long timeout) {
  reach_waiters(completion);
  may_sleep();
  wait_at_most(what,
               state == TASK_INTERRUPTIBLE ? is_done_or_interrupted : is_done,
               completion, timeout);
  if (take_completion(completion)) {
    return timeout ?: 1;
  }
  if (is_interrupted(state)) {
    return -ERESTARTSYS;
  }
  cq_note("times out");
  return 0;
}

STAND_IN(int, wait_for_completion_killable, (struct completion * completion)) {
  await_completion("wait_for_completion", completion, TASK_KILLABLE,
                   MAX_SCHEDULE_TIMEOUT);
  return 0;
}

STAND_IN(void, wait_for_completion, (struct completion * completion)) {
  cq_defined_wait_for_completion_killable(completion);
}

STAND_IN(int, wait_for_completion_interruptible,
         (struct completion * completion)) {
  return min(await_completion("wait_for_completion", completion,
                              TASK_INTERRUPTIBLE, MAX_SCHEDULE_TIMEOUT),
             0L);
}

STAND_IN(unsigned long, wait_for_completion_timeout,
         (struct completion * completion, unsigned long timeout)) {
  return await_completion("wait_for_completion_timeout", completion,
                          TASK_UNINTERRUPTIBLE, timeout);
}

STAND_IN(long, wait_for_completion_interruptible_timeout,
         (struct completion * completion, unsigned long timeout)) {
  return await_completion("wait_for_completion_timeout", completion,
                          TASK_INTERRUPTIBLE, timeout);
}

STAND_IN(bool, try_wait_for_completion, (struct completion * completion)) {
  cq_yield("try_wait_for_completion");
  return take_completion(completion);
}

STAND_IN(bool, completion_done, (struct completion * completion)) {
  cq_yield("completion_done");
  cq_touch(completion);
  return is_done(completion);
}

STAND_IN(void, complete, (struct completion * completion)) {
  cq_yield("complete");
  reach_waiters(completion);
  completion->done += completion->done != UINT_MAX;
}

STAND_IN(void, complete_all, (struct completion * completion)) {
  cq_yield("complete_all");
  reach_waiters(completion);
  completion->done = UINT_MAX;
}
