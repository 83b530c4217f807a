// Work queues. A delayed work's delay may be over at any moment, unless the
// harness makes it a timer.

#include <linux/version.h>
#include <linux/workqueue.h>

#include "kernel/guest/primitives/stand_in.h"

// Older trees have no name for WQ_BH, and cannot disable an item.
#ifdef WORK_OFFQ_BH
#define ONE_DISABLE BIT(WORK_OFFQ_DISABLE_SHIFT)
#else
enum { WQ_BH = 0, WORK_OFFQ_BH = 0, WORK_OFFQ_DISABLE_MASK = 0 };
#endif

static void run_work(void* item) {
  struct work_struct* work = item;
  cq_touch(work);
  if (!(work->data.counter & WORK_STRUCT_PENDING)) {
    complain("a work item is overwritten while it is pending");
  }
  work->data.counter &= ~WORK_STRUCT_PENDING;
  CQ_TRAP(WORK, work->func, 0, 0, 0);
  if (work->data.counter & WORK_OFFQ_BH) {
    interrupt(SOFTIRQ_OFFSET, false, (void*)work->func, work);
  } else {
    work->func(work);
  }
  restore_context(0, false);
}

static bool add_work(int cpu, struct workqueue_struct* queue,
                     struct work_struct* work, bool delayed) {
  cq_touch(queue);
  cq_touch(work);
  struct worker* worker = work->data.counter & WORK_OFFQ_DISABLE_MASK
                              ? NULL
                              : cq_enqueue(work, run_work, queue, delayed);
  if (worker == NULL) {
    return false;
  }
  if (cq_nr_cpu_ids > 1 && cpu >= 0 && cpu < cq_nr_cpu_ids &&
      !worker->running) {
    worker->cpu = cpu + 1;
  }
  work->data.counter = (work->data.counter & ~WORK_OFFQ_BH) |
                       WORK_STRUCT_PENDING |
                       (queue->flags & WQ_BH ? WORK_OFFQ_BH : 0);
  return true;
}

void cq_long_delays(void) {
  arm_delay = cq_arm_timer;
  cq_leaves_out("A delayed work's delay is over only as a timer fires");
}

// A cancel may have come since the timer fired, and a new delay too.
static void end_delay(struct timer_list* timer) {
  struct worker* worker =
      worker_of(&container_of(timer, struct delayed_work, timer)->work);
  if (worker != NULL && worker->delayed && !timer_pending(timer)) {
    cq_note("a work's delay is over");
    join_queue(worker);
    call_on(worker);
  }
}

static void cut_delay_short(const struct worker* worker) {
  if (worker->delayed && arm_delay != NULL) {
    disarm(&to_delayed_work(worker->item)->timer);
  }
}

static bool add_delayed_work(int cpu, struct workqueue_struct* queue,
                             struct delayed_work* work, unsigned long delay) {
  const bool is_added = add_work(cpu, queue, &work->work, delay != 0);
  if (is_added && delay != 0) {
    work->timer.expires = delay - jiffies_until(0);
    if (arm_delay != NULL) {
      work->timer.function = end_delay;
      arm_delay(&work->timer, delay);
    }
  }
  return is_added;
}

STAND_IN(bool, queue_work_on,
         (int cpu, struct workqueue_struct* queue, struct work_struct* work)) {
  cq_yield("queue_work");
  return add_work(cpu, queue, work, false);
}

STAND_IN(bool, queue_work_node,
         (int node, struct workqueue_struct* queue, struct work_struct* work)) {
  return cq_defined_queue_work_on(WORK_CPU_UNBOUND, queue, work);
}

STAND_IN(bool, queue_delayed_work_on,
         (int cpu, struct workqueue_struct* queue, struct delayed_work* work,
          unsigned long delay)) {
  cq_yield("queue_work");
  return add_delayed_work(cpu, queue, work, delay);
}

STAND_IN(bool, cancel_work, (struct work_struct * work)) {
  cq_yield("cancel_work");
  cq_touch(work);
  struct worker* worker = worker_of(work);
  if (worker == NULL || !(worker->pending || worker->delayed)) {
    return false;
  }
  cut_delay_short(worker);
  worker->delayed = false;
  work->data.counter &= ~WORK_STRUCT_PENDING;
  leave_queue(worker);
  settle(worker, 0, worker->running);
  return true;
}

STAND_IN(bool, mod_delayed_work_on,
         (int cpu, struct workqueue_struct* queue, struct delayed_work* work,
          unsigned long delay)) {
  const bool was_pending = cq_defined_cancel_work(&work->work);
  // An item counts as pending while it is being cancelled.
  return (!add_delayed_work(cpu, queue, work, delay) &&
          !(work->work.data.counter & WORK_OFFQ_DISABLE_MASK)) ||
         was_pending;
}

static long unflushed(void* flush) {
  long set = 0;
  for (int thread = 0; thread < thread_count; ++thread) {
    set |= ((struct flush*)flush)->runs_left[thread] != 0 ? BIT(thread) : 0;
  }
  return set;
}

static bool is_flushed(void* flush) { return unflushed(flush) == 0; }

#define EVERY_ITEM ((void*)-1)

// `target` is an item, a queue, or the function that runs items of one kind.
// Returns whether there was anything to wait for.
static bool spin_for_runs(const char* what, const void* target) {
  struct flush* flush = &flushes[cq_self()];
  for (int thread = 0; thread < thread_count; ++thread) {
    const struct worker* worker = &workers[thread];
    if (worker->item == target || worker->queue == target ||
        worker->run == target ||
        (target == EVERY_ITEM && thread != cq_self())) {
      flush->runs_left[thread] = worker->pending + worker->running;
    }
  }
  if (is_flushed(flush)) {
    return false;
  }
  CQ_TRAP(WAIT, what, is_flushed, flush, unflushed);
  return true;
}

static bool wait_for_runs(const char* what, const void* target) {
  may_sleep();
  return spin_for_runs(what, target);
}

// Reclaim may wait for such an item, and so must not need more memory for it.
static void check_reclaim(const struct workqueue_struct* flushed) {
  const struct workqueue_struct* own = workers[cq_self()].queue;
  if (own != NULL &&
      (own->flags & (WQ_MEM_RECLAIM | __WQ_LEGACY)) == WQ_MEM_RECLAIM &&
      !(flushed->flags & WQ_MEM_RECLAIM)) {
    complain(
        "work on a WQ_MEM_RECLAIM queue flushes a queue without that flag");
  }
}

// Null unless the item is pending or running.
static struct worker* busy_worker_of(struct work_struct* work) {
  cq_touch(work);
  use_field(work->func);
  if (work->func == NULL) {
    complain("a work item is flushed or cancelled before it is initialised");
  }
  struct worker* worker = worker_of(work);
  return worker != NULL && !is_idle(worker) ? worker : NULL;
}

STAND_IN(bool, flush_work, (struct work_struct * work)) {
  cq_yield("flush_work");
  const struct worker* worker = busy_worker_of(work);
  if (worker != NULL && (worker->pending || worker->running)) {
    check_reclaim(worker->queue);
  }
  return wait_for_runs("flush_work", work);
}

STAND_IN(bool, flush_delayed_work, (struct delayed_work * work)) {
  cq_yield("flush_delayed_work");
  struct worker* worker = worker_of(&work->work);
  if (worker != NULL && worker->delayed) {
    cut_delay_short(worker);
    join_queue(worker);
    call_on(worker);
  }
  return cq_defined_flush_work(&work->work);
}

static void await_cancelled(struct work_struct* work) {
  struct worker* worker = busy_worker_of(work);
  if (!(work->data.counter & WORK_OFFQ_BH)) {
    may_sleep();
  } else if (in_hardirq()) {
    complain("a hardirq handler waits for work on a WQ_BH queue");
  }
  if (worker != NULL) {
    ++worker->cancellers;
    spin_for_runs("cancel_work_sync", work);
    cq_touch(work);
    --worker->cancellers;
    settle(worker, 0, 0);
  }
}

STAND_IN(bool, cancel_work_sync, (struct work_struct * work)) {
  const bool was_pending = cq_defined_cancel_work(work);
  await_cancelled(work);
  return was_pending;
}

#ifdef ONE_DISABLE
STAND_IN(bool, disable_work, (struct work_struct * work)) {
  const bool was_pending = cq_defined_cancel_work(work);
  work->data.counter += ONE_DISABLE;
  return was_pending;
}

STAND_IN(bool, disable_work_sync, (struct work_struct * work)) {
  const bool was_pending = cq_defined_disable_work(work);
  await_cancelled(work);
  return was_pending;
}

STAND_IN(bool, enable_work, (struct work_struct * work)) {
  cq_defined_cancel_work(work);
  if (work->data.counter & WORK_OFFQ_DISABLE_MASK) {
    work->data.counter -= ONE_DISABLE;
  } else {
    complain("a work item is enabled more often than disabled");
  }
  return !(work->data.counter & WORK_OFFQ_DISABLE_MASK);
}

#define FOR_DELAYED_WORK(name, call)                   \
  STAND_IN(bool, name, (struct delayed_work * work)) { \
    return cq_defined_##call(&work->work);             \
  }

FOR_DELAYED_WORK(disable_delayed_work, disable_work)
FOR_DELAYED_WORK(disable_delayed_work_sync, disable_work_sync)
FOR_DELAYED_WORK(enable_delayed_work, enable_work)
#endif

STAND_IN(bool, cancel_delayed_work, (struct delayed_work * work)) {
  return cq_defined_cancel_work(&work->work);
}

STAND_IN(bool, cancel_delayed_work_sync, (struct delayed_work * work)) {
  return cq_defined_cancel_work_sync(&work->work);
}

STAND_IN(struct workqueue_struct*, alloc_workqueue,
         (const char* name, unsigned flags, int max_active, ...)) {
  if ((flags & WQ_BH) && max_active != 0) {
    complain("a WQ_BH queue is given a max_active");
    return NULL;
  }
  struct workqueue_struct* queue =
      allocate(sizeof(*queue), GFP_KERNEL | __GFP_ZERO, CQ_FROM_KMALLOC);
  if (queue != NULL) {
    queue->flags = flags;
    queue->most_active = max_active < CQ_MAX_THREADS ? max_active : 0;
    // Before 6.9, an unbound queue with a limit of 1 was ordered as well.
    queue->is_ordered = (flags & __WQ_ORDERED) ||
                        (LINUX_VERSION_CODE < KERNEL_VERSION(6, 9, 0) &&
                         (flags & WQ_UNBOUND) && max_active == 1);
  }
  return queue;
}
SAME_AS(alloc_workqueue_noprof, alloc_workqueue);

static void reach_queue(const char* what, struct workqueue_struct* queue) {
  cq_yield(what);
  cq_touch(queue);
  for (int thread = 0; thread < thread_count; ++thread) {
    const struct worker* worker = &workers[thread];
    if (worker->queue == queue && (worker->pending || worker->running)) {
      check_reclaim(queue);
    }
  }
}

STAND_IN(void, __flush_workqueue, (struct workqueue_struct * queue)) {
  reach_queue("flush_workqueue", queue);
  wait_for_runs("flush_workqueue", queue);
}

STAND_IN(void, drain_workqueue, (struct workqueue_struct * queue)) {
  reach_queue("drain_workqueue", queue);
  ++queue->drainers;
  while (wait_for_runs("drain_workqueue", queue)) {
  }
  cq_touch(queue);
  --queue->drainers;
}

STAND_IN(void, destroy_workqueue, (struct workqueue_struct * queue)) {
  cq_defined_drain_workqueue(queue);
  CQ_TRAP(FREE, queue, 0, 0, 0);
}

#define SHARED_QUEUE(name, flags)                           \
  static struct workqueue_struct cq_queue_##name = {flags}; \
  CONSTANT(void* const, name, &cq_queue_##name)

SHARED_QUEUE(system_wq, 0);
SHARED_QUEUE(system_percpu_wq, 0);
SHARED_QUEUE(system_dfl_wq, WQ_UNBOUND);
SHARED_QUEUE(system_highpri_wq, 0);
SHARED_QUEUE(system_long_wq, 0);
SHARED_QUEUE(system_unbound_wq, WQ_UNBOUND);
SHARED_QUEUE(system_bh_wq, WQ_BH);
SHARED_QUEUE(system_bh_highpri_wq, WQ_BH);
SHARED_QUEUE(ib_wq, 0);
SHARED_QUEUE(ib_comp_wq, WQ_MEM_RECLAIM);
SHARED_QUEUE(ib_comp_unbound_wq, WQ_UNBOUND | WQ_MEM_RECLAIM);

static bool may_have_bh_work(void) {
  return WQ_BH != 0 &&
         (linked("system_bh_wq") || linked("system_bh_highpri_wq") ||
          linked("alloc_workqueue") || linked("alloc_workqueue_noprof"));
}

STAND_IN(int, execute_in_process_context,
         (work_func_t function, struct execute_work* room)) {
  if (!in_interrupt()) {
    function(&room->work);
    return 0;
  }
  cq_touch(room);
  INIT_WORK(&room->work, function);
  cq_defined_queue_work_on(WORK_CPU_UNBOUND, &cq_queue_system_wq, &room->work);
  return 1;
}
