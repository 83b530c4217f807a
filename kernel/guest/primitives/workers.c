// The threads that run work items, tasklets, irq_poll handlers and RCU's
// callbacks.
//
// An item that is pending or running has a worker to itself, so it never runs
// beside itself, and may run beside any other that its queue allows.
//
// Workers are interchangeable. If an item keeps its worker while it is idle,
// states do not differ merely in which worker runs what.

#include <linux/workqueue.h>

#include "kernel/guest/primitives/stand_in.h"

struct workqueue_struct {
  u32 flags;
  u8 most_active;  // 0 if there is no limit that could bind.
  u8 drainers;
  bool is_ordered;  // Any other queue has its limit for each CPU or node.
};

struct worker {
  void* item;
  void (*run)(void*);
  struct workqueue_struct* queue;
  u32 ahead;     // On a queue with a limit, the workers whose items came first.
  bool delayed;  // Its timer has yet to queue it.
  bool pending;
  bool running;
  bool is_elsewhere;  // Its item went to a CPU with room for it.
  u8 cancellers;
  u8 cpu;  // That of its pending item, plus 1; or 0 for any.
};

// A flush waits for the runs that were queued before it, and for no later one.
struct flush {
  u8 runs_left[CQ_MAX_THREADS];  // For each worker.
};

// Indexed by thread.
static struct worker workers[CQ_MAX_THREADS + 1];
static struct flush flushes[CQ_MAX_THREADS + 1];
static u32 worker_threads;
// The workers that the harness did not ask for. They are used last.
static u32 spare_threads;
// Workers whose pending item need not wait for its run to end.
static u32 overlapping_threads;
static bool pins_work;

static u32 bit_of(const struct worker* worker) { return BIT(worker - workers); }

static struct worker* worker_among(u32 set, const void* item) {
  for (; set != 0; set &= set - 1) {
    if (workers[__ffs(set)].item == item) {
      return &workers[__ffs(set)];
    }
  }
  return NULL;
}

static struct worker* worker_of(const void* item) {
  return worker_among(worker_threads, item);
}

static void leave_queue(struct worker* worker) {
  worker->pending = false;
  worker->ahead = 0;
  worker->cpu = 0;
  for (int thread = 0; thread < thread_count; ++thread) {
    workers[thread].ahead &= ~bit_of(worker);
  }
  if (overlapping_threads & bit_of(worker)) {
    overlapping_threads &= ~bit_of(worker);
  }
}

static bool is_idle(const struct worker* worker) {
  return !worker->delayed && !worker->pending && !worker->running &&
         worker->cancellers == 0;
}

// An unused one, or else any that is idle.
static struct worker* free_worker(u32 set) {
  struct worker* worker = worker_among(set, NULL);
  for (; worker == NULL && set != 0; set &= set - 1) {
    worker = is_idle(&workers[__ffs(set)]) ? &workers[__ffs(set)] : NULL;
  }
  return worker;
}

// `finished` runs have ended, and a flush has no more than `most` left.
static void settle(struct worker* worker, int finished, int most) {
  for (struct flush* flush = flushes; flush < flushes + thread_count; ++flush) {
    u8* left = &flush->runs_left[worker - workers];
    *left = clamp(*left - finished, 0, most);
  }
  const bool keeps_item = pins_work && worker->item != worker &&
                          (spare_threads & bit_of(worker)) == 0;
  if (!keeps_item && is_idle(worker)) {
    memset(worker, 0, sizeof(*worker));
  }
}

static int limit_of(const struct worker* worker) {
  return worker->queue != NULL && !worker->is_elsewhere
             ? worker->queue->most_active
             : 0;
}

// The other workers that count against this one's limit.
static long predecessors(const struct worker* worker) {
  long set = worker->ahead;
  for (int thread = 0; limit_of(worker) != 0 && thread < thread_count;
       ++thread) {
    if (workers[thread].queue == worker->queue && workers[thread].running) {
      set |= BIT(thread);
    }
  }
  return set;
}

// The workers to name in a deadlock. With a limit above 1, any predecessor may
// make room, so the worker waits for none in particular.
static long awaited_workers(const struct worker* worker) {
  return limit_of(worker) == 1 ? predecessors(worker) : 0;
}

static void join_queue(struct worker* worker) {
  struct workqueue_struct* queue = worker->queue;
  if (queue != NULL) {
    const struct worker* self = &workers[cq_self()];
    cq_touch(queue);
    if (queue->drainers != 0 && !(self->running && self->queue == queue)) {
      complain("work is queued from outside a queue that is being drained");
    }
  }
  worker->is_elsewhere = false;
  for (int thread = 0; limit_of(worker) != 0 && thread < thread_count;
       ++thread) {
    if (workers[thread].queue == queue && workers[thread].pending) {
      worker->ahead |= BIT(thread);
    }
  }
  if (limit_of(worker) != 0 && !queue->is_ordered && !is_setting_up() &&
      hweight32(predecessors(worker) & ~bit_of(worker)) >= limit_of(worker) &&
      cq_maybe("other_cpu")) {
    worker->is_elsewhere = true;
    worker->ahead = 0;
  }
  worker->delayed = false;
  worker->pending = true;
}

// The checker skips a spare worker until this says that it has work.
static void call_on(const struct worker* worker) {
  if (worker != NULL && (spare_threads & bit_of(worker))) {
    CQ_TRAP(CALLS_ON, worker - workers, 0, 0, 0);
  }
}

static void call_for_overlaps(void) {
  if (overlapping_threads != 0) {
    call_on(free_worker(spare_threads));
  }
}

static bool may_take_over(const struct worker* worker) {
  return (spare_threads & bit_of(worker)) && overlapping_threads != 0 &&
         worker == free_worker(spare_threads);
}

// Null unless delays are long. A call by name would always link the timers.
static void (*arm_delay)(struct timer_list*, long);

static bool has_work(void* argument) {
  const struct worker* worker = argument;
  return (worker->delayed && arm_delay == NULL) ||
         (worker->pending &&
          hweight32(predecessors(worker)) < max(limit_of(worker), 1)) ||
         may_take_over(worker);
}

static bool is_bound(const struct worker* worker) {
  return worker->queue == NULL || !(worker->queue->flags & WQ_UNBOUND);
}

// Returns the item to run. A worker whose `item` points to itself runs another
// worker's item, beside that worker.
static noinline void* begin_run(struct worker* worker) {
  struct worker* owner =
      worker->pending ? worker : &workers[__ffs(overlapping_threads)];
  if (owner != worker) {
    *worker = (struct worker){.item = worker, .run = owner->run};
  }
  if (cq_nr_cpu_ids > 1 && is_bound(worker)) {
    set_affinity(cq_self(), (struct affinity){1, owner->cpu});
  }
  leave_queue(owner);
  worker->running = true;
  if (owner != worker) {
    call_for_overlaps();
  }
  return owner->item;
}

static void worker_thread(void* argument) {
  struct worker* worker = argument;
  for (;;) {
    CQ_TRAP(WAIT, "takes up work", has_work, worker, awaited_workers);
    if (worker->delayed) {
      const struct delayed_work* work = to_delayed_work(worker->item);
      cq_note("its delay is over");
      cq_touch(work);
      age_timers(1);
      move_clock(jiffies_until(work->timer.expires));
      join_queue(worker);
      continue;
    }
    void* item = begin_run(worker);
    worker->run(item);
    CQ_TRAP(WORK, 0, 0, 0, 0);
    set_affinity(cq_self(), (struct affinity){});
    worker->running = false;
    if (overlapping_threads & bit_of(worker)) {
      overlapping_threads &= ~bit_of(worker);
    }
    settle(worker, 1, 1);
  }
}

void cq_worker(const char* name) {
  worker_threads |= BIT(thread_count);
  cq_daemon(name, worker_thread, &workers[thread_count]);
}

static void start_spare_workers(void) {
  while (thread_count < CQ_MAX_THREADS) {
    spare_threads |= BIT(thread_count);
    worker_threads |= BIT(thread_count);
    new_thread("spare", worker_thread, &workers[thread_count], CQ_THREAD_SPARE);
  }
}

// Returns null if the item is pending already. Spare workers are made only if
// this is linked.
noinline struct worker* cq_enqueue(void* item, void (*run)(void*),
                                   struct workqueue_struct* queue,
                                   bool delayed) {
  struct worker* worker = worker_of(item);
  if (worker != NULL &&
      (worker->delayed || worker->pending || worker->cancellers > 0)) {
    return NULL;
  }
  // An item is kept from running beside itself only within one queue.
  if (worker != NULL && worker->running && worker->queue != queue) {
    worker->item = worker;
    worker = NULL;
  }
  worker = worker ?: free_worker(worker_threads & ~spare_threads)
                  ?: free_worker(spare_threads);
  if (worker == NULL) {
    cq_give_up(
        is_setting_up()
            ? "the set-up queues work; call cq_worker() first, for each item"
            : "more work is queued at once than there is room for threads");
  }
  worker->queue = queue;
  worker->item = item;
  worker->run = run;
  worker->delayed = delayed;
  if (!delayed) {
    // Work that is still running is queued where it runs.
    worker->cpu = queue != NULL && worker->running ? 0 : known_cpu();
    join_queue(worker);
  }
  if (spare_threads & bit_of(worker)) {
    call_on(worker);
    call_for_overlaps();
  }
  return worker;
}
