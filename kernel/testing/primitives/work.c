// Work queues.

static void first_action(struct work_struct* work) { actions[0](); }
static void second_action(struct work_struct* work) { actions[1](); }
static DECLARE_WORK(first_work, first_action);
static DECLARE_WORK(second_work, second_action);

static void make_queue(unsigned flags, int max_active) {
  queues[0] = alloc_workqueue("first", flags, max_active);
  queues[1] = alloc_workqueue("second", WQ_UNBOUND, 0);
}

DO(wide_queues, make_queue(WQ_UNBOUND, 2))
DO(narrow_queue, make_queue(WQ_UNBOUND, 1))
DO(reclaim_queue, make_queue(WQ_UNBOUND | WQ_MEM_RECLAIM, 0))
DO(alone_on_first, actions[0] = run_alone; queue_work(queues[0], &first_work))
DO(alone_on_second, actions[0] = run_alone; queue_work(queues[1], &first_work))
DO(add_sibling, queue_work(queues[0], &second_work))
DO(flush_sibling, add_sibling(); flush_work(&second_work))
DO(flush_stranger, queue_work(queues[1], &second_work);
   flush_work(&second_work))

static void run_and_drain(void (*action)(void)) {
  actions[0] = action;
  queue_work(queues[0], &first_work);
  drain_workqueue(queues[0]);
}

DO(nest_on_queue, run_and_drain(flush_sibling))
DO(nest_elsewhere, run_and_drain(flush_stranger))
DO(drain_queue, run_and_drain(idle))
DO(keep_lock_in_work, run_and_drain(keep_lock))
DO(cancel_blank, cancel_work_sync(&item->work))
DO(init_pending, schedule_work(&first_work);
   INIT_WORK(&first_work, first_action))

static void check_delay(struct work_struct* work) { expect_due(); }
static DECLARE_DELAYED_WORK(late_work, check_delay);

DO(delay_work, due = jiffies + HZ; schedule_delayed_work(&late_work, HZ))

static DECLARE_DELAYED_WORK(delayed_action, first_action);

DO(check_and_finish, expect_flag(); finish())
DO(delay_action, actions[0] = check_and_finish;
   schedule_delayed_work(&delayed_action, HZ))
DO(outrun_delay, delay_action(); raise_flag(); await())
DO(cancel_delay, delay_action(); cancel_delayed_work_sync(&delayed_action))
DO(flush_delay, delay_action(); flush_delayed_work(&delayed_action))
DO(destroy_stranger, destroy_workqueue(queues[1]))
DO(destroy_from_work, run_and_drain(destroy_stranger))
DO(per_cpu_queue, make_queue(0, 1))
DO(ordered_queue, make_queue(WQ_UNBOUND | __WQ_ORDERED, 1))
DO(queue_both, actions[1] = run_alone; alone_on_first(); add_sibling())

static struct work_struct crowd[CQ_MAX_THREADS];

static void join_crowd(struct work_struct* work) {
  WARN_ON(atomic_inc_return(&inside) == 4);
  await();
  finish();
}

static void queue_crowd(int size) {
  for (int i = 0; i < size; ++i) {
    INIT_WORK(&crowd[i], join_crowd);
    schedule_work(&crowd[i]);
  }
  finish();
}

DO(queue_three, queue_crowd(3))
DO(queue_four, queue_crowd(4))
DO(queue_too_many, queue_crowd(ARRAY_SIZE(crowd)))

#ifdef WORK_OFFQ_BH
static void queue_bh(void (*action)(void)) {
  actions[0] = action;
  queue_work(system_bh_wq, &first_work);
}

static void hold_work(void) {
  actions[0] = finish;
  disable_work(&first_work);
  disable_work(&first_work);
  WARN_ON(enable_work(&first_work) || schedule_work(&first_work));
  WARN_ON(!enable_and_queue_work(system_bh_wq, &first_work));
  await();
}

DO(bh_locks, queue_bh(lock_plainly))
DO(bh_sleeps, queue_bh(nap))
DO(cancel_bh_masked, queue_bh(idle); local_bh_disable();
   cancel_work_sync(&first_work); local_bh_enable())
DO(queue_use, queue_bh(use))
DO(disable_and_free, disable_work(&first_work); free_item())
DO(disable_sync_and_free, disable_work_sync(&first_work); free_item())
DO(enable_twice, enable_work(&first_work))
#endif

static const struct scenario work_scenarios[] = {
    {"one-queue", alone_on_first, alone_on_first, wide_queues},
    {"two-queues", alone_on_first, alone_on_second, wide_queues},
    {"two-active", nest_on_queue, NULL, wide_queues},
    {"one-active", nest_on_queue, NULL, narrow_queue},
    {"queued-in-drain", drain_queue, add_sibling, wide_queues},
    {"reclaim-sibling", nest_on_queue, NULL, reclaim_queue},
    {"reclaim-stranger", nest_elsewhere, NULL, reclaim_queue},
    {"work-keeps-lock", keep_lock_in_work, NULL, wide_queues},
    {"three-workers", queue_three},
    {"four-workers", queue_four},
    {"too-many-workers", queue_too_many},
    {"blank-work", cancel_blank},
    {"overwritten-work", init_pending},
    {"delayed-clock", delay_work},
    {"short-delay", outrun_delay},
    {"long-delay", outrun_delay, NULL, cq_long_delays},
    {"long-delay-cancelled", cancel_delay, NULL, cq_long_delays},
    {"long-delay-flushed", flush_delay, NULL, cq_long_delays},
    {"reclaim-idle", destroy_from_work, NULL, reclaim_queue},
    {"per-cpu-limit", queue_both, NULL, per_cpu_queue},
    {"per-cpu-deadlock", nest_on_queue, NULL, per_cpu_queue},
    {"ordered-queue", queue_both, NULL, ordered_queue},
#ifdef WORK_OFFQ_BH
    {"bh-work-masked", bh_locks, lock_bh},
    {"bh-work-unmasked", bh_locks, lock_plainly},
    {"bh-work-sleeps", bh_sleeps},
    {"bh-work-cancelled", cancel_bh_masked},
    {"disabled-twice", hold_work},
    {"disabled-running", queue_use, disable_and_free},
    {"disabled-in-sync", queue_use, disable_sync_and_free},
    {"enabled-twice", enable_twice},
#endif
    {},
};
