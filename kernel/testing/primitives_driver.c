// Right and wrong uses of timers, interrupts, RCU and the other primitives.
// primitives.bash puts this into its copy of the tree, and has the verdicts.

#include <linux/delay.h>
#include <linux/hrtimer.h>
#include <linux/interrupt.h>
#include <linux/irq_poll.h>
#include <linux/kthread.h>
#include <linux/sched/signal.h>
#include <linux/semaphore.h>
#include <linux/slab.h>
#include <linux/srcu.h>
#include <linux/version.h>
#include <linux/vmalloc.h>

#include "kernel/guest/harness.h"

struct item {
  int value;
  struct rcu_head rcu;
  struct timer_list timer;
  struct hrtimer hrtimer;
  struct tasklet_struct tasklet;
  struct work_struct work;
  struct mutex mutex;
  struct rw_semaphore rwsem;
  struct completion done;
  wait_queue_head_t waiters;
};

// None is static, or the compiler would drop those that are only stored to.
struct item* item;
struct item* published;
struct workqueue_struct* queues[2];
struct task_struct* task;
struct timer_list timers[2];
struct irq_poll poller;
struct semaphore semaphore;
atomic_t inside;
int count;
bool flag;
void* block;
DEFINE_SPINLOCK(lock);
DEFINE_SPINLOCK(inner_lock);
DEFINE_RWLOCK(rwlock);
DECLARE_RWSEM(rwsem);
DECLARE_COMPLETION(done);
DECLARE_WAIT_QUEUE_HEAD(waiters);

#define DO(name, ...) \
  static void name(void) { __VA_ARGS__; }

DO(idle)
DO(use, WRITE_ONCE(item->value, 1))
DO(free_item, kfree(item))
DO(await, wait_for_completion(&done))
DO(await_then_free, await(); kfree(item))
DO(raise_flag, WRITE_ONCE(flag, true))
DO(run_alone, WARN_ON(atomic_inc_return(&inside) > 1); atomic_dec(&inside))
DO(lock_plainly, spin_lock(&lock); spin_unlock(&lock))

static void call(void* function) { ((void (*)(void))function)(); }

// Each list of these ends with an empty one.
struct scenario {
  const char* name;
  void (*first)(void);
  void (*second)(void);   // Optional.
  void (*prepare)(void);  // Optional.
};

// Each file may use those before it.
// clang-format off
#include "primitives/timers.c"
#include "primitives/interrupts.c"
#include "primitives/softirqs.c"
#include "primitives/rcu.c"
#include "primitives/work.c"
#include "primitives/waits.c"
#include "primitives/memory.c"
#include "primitives/unset.c"
#include "primitives/cpus.c"
#include "primitives/devices.c"
// clang-format on

static const struct scenario* const lists[] = {
    timer_scenarios, interrupt_scenarios, softirq_scenarios, rcu_scenarios,
    work_scenarios,  wait_scenarios,      memory_scenarios,  unset_scenarios,
    cpu_scenarios,   device_scenarios};

static const struct scenario* choose_scenario(void) {
  static const struct scenario* all[320];
  static const char* names[ARRAY_SIZE(all)];
  int total = 0;
  for (int i = 0; i < ARRAY_SIZE(lists); ++i) {
    for (const struct scenario* at = lists[i]; at->name != NULL; ++at) {
      BUG_ON(total == ARRAY_SIZE(all));
      names[total] = at->name;
      all[total++] = at;
    }
  }
  return all[cq_parameter("scenario", "What the threads do", names, 0,
                          total - 1)];
}

void start_scenario(void) {
  const struct scenario* scenario = choose_scenario();
  actions[0] = actions[1] = idle;
  published = item = kzalloc(sizeof(*item), GFP_KERNEL);
  timer_setup(&timers[0], act, 0);
  timer_setup(&timers[1], act, 0);
  timer_setup(&item->timer, act, 0);
  tasklet_setup(&item->tasklet, act_as_tasklet);
  irq_poll_init(&poller, 1, handle_poll);
  mutex_init(&item->mutex);
  init_waitqueue_head(&item->waiters);
  sema_init(&semaphore, 1);
  cq_failing_commands(1, 1);
  (scenario->prepare ?: idle)();
  cq_thread("first", call, scenario->first);
  cq_thread("second", call, scenario->second ?: idle);
}
