// Per-CPU data.

DEFINE_PER_CPU(int, hits) = 5;
int __percpu* dynamic_hits;

static int sum_of(int __percpu* data) {
  int sum = 0;
  int cpu;
  for_each_possible_cpu(cpu) { sum += *per_cpu_ptr(data, cpu); }
  return sum;
}

// The last of two threads checks that neither update was lost.
static void expect_two_hits(void) {
  if (atomic_inc_return(&inside) == 2) {
    WARN_ON(dynamic_hits != NULL
                ? sum_of(dynamic_hits) != 2
                : sum_of(&hits) != 5 * num_possible_cpus() + 2);
  }
}

static void bump(void) {
  int* mine = raw_cpu_ptr(dynamic_hits ?: &hits);
  WRITE_ONCE(*mine, READ_ONCE(*mine) + 1);
}

DO(allocate_hits, dynamic_hits = alloc_percpu(int))
DO(hit_preemptibly, bump(); expect_two_hits())
DO(hit_atomically, get_cpu(); bump(); put_cpu(); expect_two_hits())
DO(hit_in_one_go, this_cpu_inc(hits); expect_two_hits())
DO(hit_bh_off, local_bh_disable(); bump(); local_bh_enable(); expect_two_hits())
DO(hit_in_softirq, cq_softirq(call, bump); expect_two_hits())
DO(hit_in_hardirq, cq_hardirq(call, bump); expect_two_hits())
DO(hit_after_free, free_percpu(dynamic_hits); this_cpu_inc(*dynamic_hits))
DO(leave_note, this_cpu_write(hits, 7); finish())
DO(read_note, await(); WARN_ON(this_cpu_read(hits) != 7))
DO(alone_on_cpu, get_cpu(); run_alone(); put_cpu())

static void expect_same_cpu(void) {
  const int cpu = raw_smp_processor_id();
  WARN_ON(raw_smp_processor_id() != cpu);
}

static void mask_too_late(void) {
  int* mine = get_cpu_ptr(&hits);
  const int old = READ_ONCE(*mine);
  local_irq_disable();
  WRITE_ONCE(*mine, old + 1);
  local_irq_enable();
  put_cpu_ptr(&hits);
  expect_two_hits();
}

DO(stay_atomic, preempt_disable(); expect_same_cpu(); preempt_enable())
DO(stay_pinned, migrate_disable(); expect_same_cpu(); migrate_enable())
DO(unpin, stay_pinned(); expect_same_cpu())
DO(expect_second_cpu, WARN_ON(raw_smp_processor_id() != 1))
DO(work_on_second, actions[0] = expect_second_cpu;
   schedule_work_on(1, &first_work))
DO(work_anywhere, actions[0] = expect_same_cpu;
   queue_work(system_unbound_wq, &first_work))
DO(work_somewhere, actions[0] = expect_same_cpu; schedule_work(&first_work))
DO(expect_cpu, WARN_ON(smp_processor_id() != count))
DO(tasklet_here, count = get_cpu(); schedule_tasklet(expect_cpu); put_cpu())

static int check_cpu_as_kthread(void* unused) {
  expect_second_cpu();
  return 0;
}

DO(bind_kthread, kthread_run_on_cpu(check_cpu_as_kthread, NULL, 1, "bound"))
DO(lock_on_cpu, get_cpu(); lock_plainly(); put_cpu())
DO(ask_under_lock, spin_lock(&lock); this_cpu_inc(hits); spin_unlock(&lock))
DO(add_third, cq_thread("third", call, ask_under_lock))
DO(
    poll_on_cpu, while (!READ_ONCE(flag)) {
      get_cpu();
      (void)READ_ONCE(count);
      put_cpu();
    })
DO(flag_on_cpu, get_cpu(); raise_flag(); put_cpu())

static void ask_then_mask(void) {
  migrate_disable();
  int* mine = this_cpu_ptr(&hits);
  local_irq_disable();
  WRITE_ONCE(*mine, READ_ONCE(*mine) + 1);
  local_irq_enable();
  migrate_enable();
  expect_two_hits();
}

DO(ask_preemptibly, count = smp_processor_id())
DO(follow_plainly, WRITE_ONCE(*(int __force*)dynamic_hits, 1))
DO(kfree_per_cpu, kfree((void __force*)dynamic_hits))
DO(free_as_per_cpu, free_percpu((void __percpu __force*)item))
DO(use_third_cpu, count = per_cpu(hits, 2))

static const struct scenario cpu_scenarios[] = {
    {"cpu-atomic", hit_atomically, hit_atomically},
    {"cpu-preempted", hit_preemptibly, hit_atomically},
    {"cpu-in-one-go", hit_in_one_go, hit_in_hardirq},
    {"cpu-dynamic", hit_atomically, hit_atomically, allocate_hits},
    {"cpu-dynamic-preempted", hit_preemptibly, hit_preemptibly, allocate_hits},
    {"cpu-freed", hit_after_free, NULL, allocate_hits},
    {"cpu-softirq", hit_atomically, hit_in_softirq},
    {"cpu-softirq-masked", hit_bh_off, hit_in_softirq},
    {"cpu-hardirq", hit_bh_off, hit_in_hardirq},
    {"cpu-two-hardirqs", hit_in_hardirq, hit_in_hardirq},
    {"cpu-masked-late", mask_too_late, hit_in_hardirq},
    {"cpu-one-copy", leave_note, read_note},
    {"cpu-is-no-lock", alone_on_cpu, alone_on_cpu},
    {"cpu-unstable", ask_preemptibly},
    {"cpu-followed", follow_plainly, NULL, allocate_hits},
    {"cpu-kfree", kfree_per_cpu, NULL, allocate_hits},
    {"cpu-wrong-free", free_as_per_cpu},
    {"cpu-third", use_third_cpu},
    {"cpu-unbalanced", migrate_enable},
    {"cpu-stays", stay_atomic, stay_pinned},
    {"cpu-moves", unpin},
    {"cpu-of-work", work_on_second},
    {"cpu-of-bound-work", work_somewhere},
    {"cpu-of-unbound-work", work_anywhere},
    {"cpu-of-tasklet", tasklet_here},
    {"cpu-of-kthread", idle, NULL, bind_kthread},
    {"cpu-crowd", lock_on_cpu, lock_on_cpu, add_third},
    {"cpu-poller", poll_on_cpu, flag_on_cpu},
    {"cpu-pinned", ask_then_mask, ask_then_mask},
    {},
};
