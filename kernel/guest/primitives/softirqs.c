// irq_poll and tasklets, which workers run as softirqs.

#include <linux/interrupt.h>
#include <linux/irq_poll.h>

#include "kernel/guest/primitives/stand_in.h"

// ---- irq_poll. ----

#define POLL_SCHEDULED BIT(IRQ_POLL_F_SCHED)
#define POLL_DISABLED BIT(IRQ_POLL_F_DISABLE)

static void run_poll(void* poll);

// For each worker, the poll whose handler has yet to call irq_poll_complete().
static struct irq_poll* open_polls[CQ_MAX_THREADS + 1];

// A handler is called again until it completes, or is disabled while it is
// busy.
static void call_poll(void* item) {
  struct irq_poll* poll = open_polls[cq_self()] = item;
  const int weight = poll->weight;
  const bool is_busy = poll->poll(poll, weight) >= weight;
  if (open_polls[cq_self()] == NULL) {
    if (is_busy) {
      complain("an irq_poll handler completes, and yet uses up its weight");
    }
    return;
  }
  open_polls[cq_self()] = NULL;
  cq_touch(poll);
  if (is_busy && (poll->state & POLL_DISABLED)) {
    poll->state &= ~POLL_SCHEDULED;
  } else {
    cq_enqueue(poll, run_poll, NULL, false);
  }
}

static void run_poll(void* item) {
  struct irq_poll* poll = item;
  cq_touch(poll);
  CQ_TRAP(WORK, poll->poll, 0, 0, 0);
  cq_softirq(call_poll, poll);
}

STAND_IN(void, irq_poll_init,
         (struct irq_poll * poll, int weight, irq_poll_fn* handler)) {
  cq_touch(poll);
  *poll = (struct irq_poll){.weight = weight, .poll = handler};
}

STAND_IN(void, irq_poll_sched, (struct irq_poll * poll)) {
  cq_yield("irq_poll_sched");
  cq_touch(poll);
  if (poll->state != 0) {
    return;
  }
  poll->state = POLL_SCHEDULED;
  // Another CPU may call the handler while the last call is still returning.
  const struct worker* worker = cq_enqueue(poll, run_poll, NULL, false);
  if (worker != NULL && worker->running && worker != &workers[cq_self()]) {
    if (free_worker(spare_threads) == NULL) {
      cq_give_up("irq_poll needs a thread, and the harness has left no room");
    }
    overlapping_threads |= bit_of(worker);
    call_for_overlaps();
  }
}

STAND_IN(void, irq_poll_complete, (struct irq_poll * poll)) {
  cq_yield("irq_poll_complete");
  cq_touch(poll);
  for (int thread = 0; thread < thread_count; ++thread) {
    if (open_polls[thread] == poll) {
      open_polls[thread] = NULL;
    }
  }
  poll->state &= ~POLL_SCHEDULED;
}

static bool is_unscheduled(void* poll) {
  return !(((struct irq_poll*)poll)->state & POLL_SCHEDULED);
}

// A disabled poll keeps its SCHED bit, so that it cannot be scheduled.
STAND_IN(void, irq_poll_disable, (struct irq_poll * poll)) {
  cq_yield("irq_poll_disable");
  cq_touch(poll);
  poll->state |= POLL_DISABLED;
  if (!is_unscheduled(poll)) {
    may_sleep();
  }
  cq_await("irq_poll_disable", is_unscheduled, poll);
  cq_touch(poll);
  poll->state = POLL_SCHEDULED;
}

STAND_IN(void, irq_poll_enable, (struct irq_poll * poll)) {
  cq_yield("irq_poll_enable");
  cq_touch(poll);
  BUG_ON(is_unscheduled(poll));
  poll->state &= ~POLL_SCHEDULED;
}

// ---- Tasklets. The tree's inline functions use their bits too. ----

#define TASKLET_SCHEDULED BIT(TASKLET_STATE_SCHED)
#define TASKLET_RUNNING BIT(TASKLET_STATE_RUN)

// For each thread, the tasklet whose TASKLET_SCHEDULED it waits to take.
static struct tasklet_struct* doomed_tasklets[CQ_MAX_THREADS + 1];

// A waiting tasklet_kill() gets the bit, so that a tasklet which schedules
// itself cannot starve it. Losing that race is the same as coming later.
static void unschedule(struct tasklet_struct* tasklet) {
  for (int thread = 0; thread < thread_count; ++thread) {
    if (doomed_tasklets[thread] == tasklet) {
      doomed_tasklets[thread] = NULL;
      return;
    }
  }
  tasklet->state &= ~TASKLET_SCHEDULED;
}

static bool is_stopped(void* tasklet) {
  return !(((struct tasklet_struct*)tasklet)->state & TASKLET_RUNNING);
}

static bool may_start(void* item) {
  const struct tasklet_struct* tasklet = item;
  return is_stopped(item) && tasklet->count.counter == 0;
}

static void run_tasklet(void* item) {
  struct tasklet_struct* tasklet = item;
  if (!may_start(tasklet)) {
    cq_await("its tasklet is enabled", may_start, tasklet);
  }
  cq_touch(tasklet);
  if (!(tasklet->state & TASKLET_SCHEDULED)) {
    complain("a tasklet is overwritten while it is scheduled");
    return;
  }
  tasklet->state |= TASKLET_RUNNING;
  unschedule(tasklet);
  CQ_TRAP(WORK, tasklet->func, 0, 0, 0);
  cq_softirq((void*)tasklet->func,
             tasklet->use_callback ? tasklet : (void*)tasklet->data);
  cq_yield("ends its tasklet");
  cq_touch(tasklet);
  tasklet->state &= ~TASKLET_RUNNING;
}

STAND_IN(void, tasklet_init,
         (struct tasklet_struct * tasklet, void (*function)(unsigned long),
          unsigned long data)) {
  cq_touch(tasklet);
  *tasklet = (struct tasklet_struct){.func = function, .data = data};
}

STAND_IN(void, tasklet_setup,
         (struct tasklet_struct * tasklet,
          void (*function)(struct tasklet_struct*))) {
  cq_touch(tasklet);
  *tasklet =
      (struct tasklet_struct){.use_callback = true, .callback = function};
}

STAND_IN(void, __tasklet_schedule, (struct tasklet_struct * tasklet)) {
  cq_yield("tasklet_schedule");
  cq_touch(tasklet);
  cq_enqueue(tasklet, run_tasklet, NULL, false);
}
SAME_AS(__tasklet_hi_schedule, __tasklet_schedule);

static long runner_of(void* tasklet) {
  const struct worker* worker = worker_of(tasklet);
  return worker != NULL && worker->running ? bit_of(worker) : 0;
}

STAND_IN(void, tasklet_unlock_spin_wait, (struct tasklet_struct * tasklet)) {
  CQ_TRAP(WAIT, "waits for a tasklet", is_stopped, tasklet, runner_of);
  cq_touch(tasklet);
}

STAND_IN(void, tasklet_unlock_wait, (struct tasklet_struct * tasklet)) {
  may_sleep();
  cq_defined_tasklet_unlock_spin_wait(tasklet);
}

static bool is_null(void* pointer) { return *(void**)pointer == NULL; }

STAND_IN(void, tasklet_kill, (struct tasklet_struct * tasklet)) {
  cq_yield("tasklet_kill");
  cq_touch(tasklet);
  may_sleep();
  if (tasklet->state & TASKLET_SCHEDULED) {
    doomed_tasklets[cq_self()] = tasklet;
    cq_await("tasklet_kill", is_null, &doomed_tasklets[cq_self()]);
  } else {
    tasklet->state |= TASKLET_SCHEDULED;
  }
  cq_defined_tasklet_unlock_spin_wait(tasklet);
  unschedule(tasklet);
}
