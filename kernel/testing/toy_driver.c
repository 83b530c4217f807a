// Right and wrong uses of each primitive. The test puts this file into its copy
// of the tree, so that it is compiled as a driver is.

#include "kernel/testing/toy_driver.h"

#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/kref.h>
#include <linux/kthread.h>
#include <linux/mutex.h>
#include <linux/rwsem.h>
#include <linux/semaphore.h>
#include <linux/slab.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

struct object {
  struct kref references;
  struct work_struct work;
  spinlock_t lock;
  int uses;
  char last[3];
};

// The compiler loads and stores these as 3 and 5 bytes.
struct fields {
  u32 low : 12, high : 12;
  u8 after_three;
  u64 : 0;
  u64 wide_low : 20, wide_high : 20;
  u8 after_five;
};

struct record {
  long first, middle[7], last;
};

static struct fields* fields;
static struct record* records[2];  // Two arrays of two.
static unsigned long bits;
static int* shared_variable;
static struct task_struct* kthread;
static int total;
static atomic_t atomic_total;
static bool flag;
static struct object* object;
static struct completion* shared_completion;
static struct workqueue_struct* ordered_queue;
static struct semaphore semaphore;
static DEFINE_SPINLOCK(spinlock);
static DEFINE_MUTEX(mutex_a);
static DEFINE_MUTEX(mutex_b);
static DECLARE_RWSEM(rwsem);
static DECLARE_WAIT_QUEUE_HEAD(waiters);
static DECLARE_COMPLETION(completion);

static void add(void) { ++total; }
static void add_marked(void) { WRITE_ONCE(total, READ_ONCE(total) + 1); }
static void add_atomic(void) { atomic_inc(&atomic_total); }

#define ADD_BETWEEN(name, before, after) \
  static void name(void) {               \
    before;                              \
    add();                               \
    after;                               \
  }

ADD_BETWEEN(add_spinning, spin_lock(&spinlock), spin_unlock(&spinlock))
ADD_BETWEEN(add_locked, mutex_lock(&mutex_a), mutex_unlock(&mutex_a))
ADD_BETWEEN(add_counted, down(&semaphore), up(&semaphore))
ADD_BETWEEN(add_writing, down_write(&rwsem), up_write(&rwsem))
ADD_BETWEEN(add_reading, down_read(&rwsem), up_read(&rwsem))
ADD_BETWEEN(add_then_complete, , complete(&completion))
ADD_BETWEEN(wait_then_add, wait_for_completion(&completion), )
ADD_BETWEEN(add_then_wake, , smp_store_release(&flag, true); wake_up(&waiters))
ADD_BETWEEN(add_then_wake_wrongly, , smp_store_release(&flag, true);
            wake_up_interruptible(&waiters))
ADD_BETWEEN(allocate_spinning, spin_lock(&spinlock);
            object = kzalloc(8, GFP_KERNEL), spin_unlock(&spinlock))
ADD_BETWEEN(wake_then_add, wake_up(&waiters), smp_store_release(&flag, true))
ADD_BETWEEN(sleep_then_add, wait_event(waiters, smp_load_acquire(&flag)), )
ADD_BETWEEN(add_if_unlocked, if (!spin_trylock(&spinlock)) return,
            spin_unlock(&spinlock))

static void nest(struct mutex* outer, struct mutex* inner) {
  mutex_lock(outer);
  mutex_lock(inner);
  add();
  mutex_unlock(inner);
  mutex_unlock(outer);
}
static void nest_ab(void) { nest(&mutex_a, &mutex_b); }
static void nest_ba(void) { nest(&mutex_b, &mutex_a); }

// A writer that queues in between holds up the second reader.
static void read_twice(void) {
  down_read(&rwsem);
  add_reading();
  up_read(&rwsem);
}

// This ends only if the mutex lets the other thread in.
static void poll_under_mutex(void) {
  for (bool seen = false; !seen;) {
    mutex_lock(&mutex_a);
    seen = total > 0;
    total += seen;
    mutex_unlock(&mutex_a);
  }
}

static void poll_for_ever(void) {
  while (!READ_ONCE(flag)) {
    msleep(1);
  }
}

static void release(struct kref* references) { kfree(object); }
static void put(void) { kref_put(&object->references, release); }

static void use_then_put(void) {
  WRITE_ONCE(object->uses, 1);
  put();
  add_atomic();
}

static void put_then_use(void) {
  put();
  WRITE_ONCE(object->uses, 1);
}

static void free_object(void) { kfree(object); }

static void overrun(void) {
  WRITE_ONCE(((char*)object)[sizeof(*object) + total], 1);
}

static void overrun_far(void) { records[0][total + 2].last = 1; }
static void underrun_far(void) { records[1][total - 1].first = 1; }

static void set_low_field(void) { fields->low = 1; }
static void set_high_field(void) { fields->high = 1; }

static void set_freed_field(void) {
  kfree(fields);
  fields->wide_low = 1;
}

static void set_low_bit(void) { __set_bit(0, &bits); }
static void set_high_bit(void) { __set_bit(1, &bits); }

static void set_next_bit_spinning(void) {
  spin_lock(&spinlock);
  if (__test_and_set_bit(0, &bits)) {
    set_high_bit();
  }
  spin_unlock(&spinlock);
}

ADD_BETWEEN(complete_spinning, spin_lock(&object->lock), complete(&completion);
            spin_unlock(&object->lock))
ADD_BETWEEN(wait_then_free, wait_for_completion(&completion), kfree(object))
ADD_BETWEEN(expect_unlocked, WARN_ON(spin_is_locked(&spinlock)), )

static void use_object(struct work_struct* work) {
  WRITE_ONCE(object->uses, 1);
  add_atomic();
}

static void queue_and_free(void) {
  schedule_work(&object->work);
  kfree(object);
}

static void queue_cancel_and_free(void) {
  schedule_work(&object->work);
  if (cancel_work_sync(&object->work)) {
    add_atomic();
  }
  kfree(object);
}

static void queue_flush_and_free(void) {
  schedule_work(&object->work);
  flush_work(&object->work);
  kfree(object);
}

static void add_as_work(struct work_struct* work) { add(); }
static DECLARE_WORK(first_work, add_as_work);
static DECLARE_WORK(second_work, add_as_work);

static void run_both_on(struct workqueue_struct* queue) {
  queue_work(queue, &first_work);
  queue_work(queue, &second_work);
  flush_work(&first_work);
  flush_work(&second_work);
}
static void run_both_unordered(void) { run_both_on(system_wq); }
static void run_both_ordered(void) { run_both_on(ordered_queue); }

static void queue_both_and_destroy(void) {
  queue_work(ordered_queue, &first_work);
  queue_work(ordered_queue, &second_work);
  destroy_workqueue(ordered_queue);
}

static DECLARE_DELAYED_WORK(delayed_work, add_as_work);

static void delay_and_destroy(void) {
  queue_delayed_work(ordered_queue, &delayed_work, HZ);
  destroy_workqueue(ordered_queue);
}

static void delay_and_flush(void) {
  queue_delayed_work(ordered_queue, &delayed_work, HZ);
  flush_delayed_work(&delayed_work);
  destroy_workqueue(ordered_queue);
}

static void modify_idle_delay(void) {
  WARN_ON(mod_delayed_work(ordered_queue, &delayed_work, HZ));
  flush_delayed_work(&delayed_work);
}

static void share_variable(struct work_struct* work) {
  int variable = 0;
  WRITE_ONCE(shared_variable, &variable);
  barrier();
}
static DECLARE_WORK(sharing_work, share_variable);

static void read_after_work(void) {
  schedule_work(&sharing_work);
  flush_work(&sharing_work);
  (void)READ_ONCE(*shared_variable);
}

static int add_as_kthread(void* unused) {
  add_atomic();
  return 0;
}

static int complete_as_kthread(void* unused) {
  add_then_complete();
  return 0;
}

static void stop_kthread(void) { kthread_stop(kthread); }

// This misses a request that comes between its two tests.
static int serve_until_stopped(void* unused) {
  complete(&completion);
  do {
    if (READ_ONCE(flag)) {
      total = 1;
    }
  } while (!kthread_should_stop());
  return 0;
}

static void ask_then_stop(void) {
  wait_for_completion(&completion);
  WRITE_ONCE(flag, true);
  kthread_stop(kthread);
}

static void wait_as_work(struct work_struct* work) { wait_then_add(); }
static DECLARE_WORK(waiting_work, wait_as_work);

static void queue_a_wait(void) {
  schedule_work(&waiting_work);
  add_atomic();
}

static void lock_as_work(struct work_struct* work) { add_locked(); }
static DECLARE_WORK(locking_work, lock_as_work);

static void flush_under_mutex(void) {
  mutex_lock(&mutex_a);
  schedule_work(&locking_work);
  flush_work(&locking_work);
  mutex_unlock(&mutex_a);
}

static void give_up_waiting(void) {
  DECLARE_COMPLETION_ONSTACK(done);
  WRITE_ONCE(shared_completion, &done);
  wait_for_completion_timeout(&done, HZ);
}

static void complete_late(void) {
  struct completion* done = READ_ONCE(shared_completion);
  if (done != NULL) {
    complete(done);
  }
}

static void sleep_spinning(void) {
  spin_lock(&spinlock);
  msleep(1);
  spin_unlock(&spinlock);
}

static void unlock_only(void) { mutex_unlock(&mutex_a); }
static void follow_null(void) { WRITE_ONCE(shared_completion->done, 1); }
static void warn_if_second(void) {
  WARN_ON(atomic_inc_return(&atomic_total) > 1);
}
static void bug_if_second(void) {
  BUG_ON(atomic_inc_return(&atomic_total) > 1);
}
static void idle(void) {}

void toy_unmodelled_function(void);
extern int toy_unmodelled_variable;
static void call_unmodelled(void) { toy_unmodelled_function(); }
static void read_unmodelled(void) { total = toy_unmodelled_variable; }

const struct toy_scenario toy_scenarios[] = {
    {"plain", add, add},
    {"marked", add_marked, add_marked},
    {"atomic", add_atomic, add_atomic},
    {"spinlock", add_spinning, add_spinning},
    {"trylock", add_spinning, add_if_unlocked},
    {"mutex", add_locked, add_locked},
    {"semaphore", add_counted, add_counted},
    {"rwsem", add_reading, add_writing},
    {"two-readers", add_reading, add_reading},
    {"completion", add_then_complete, wait_then_add},
    {"wait-queue", add_then_wake, sleep_then_add},
    {"early-wake", wake_then_add, sleep_then_add},
    {"nested", nest_ab, nest_ab},
    {"crossed", nest_ab, nest_ba},
    {"read-twice", read_twice, add_writing},
    {"polling", poll_under_mutex, add_locked},
    {"endless-polling", poll_for_ever, idle},
    {"references", use_then_put, use_then_put},
    {"early-put", use_then_put, put_then_use},
    {"double-free", free_object, free_object},
    {"overrun", overrun, idle},
    {"far-overrun", overrun_far, idle},
    {"far-underrun", underrun_far, idle},
    {"odd-fields", set_low_field, set_high_field},
    {"freed-field", set_freed_field, idle},
    {"plain-bits", set_low_bit, set_high_bit},
    {"locked-bits", set_next_bit_spinning, set_next_bit_spinning},
    {"freed-lock", complete_spinning, wait_then_free},
    {"is-locked", add_spinning, expect_unlocked},
    {"slow-kthread", add_atomic, idle, add_as_kthread},
    {"unrun-kthread", add_atomic, stop_kthread, add_as_kthread},
    {"awaited-kthread", wait_then_add, idle, complete_as_kthread},
    {"missed-request", add_atomic, ask_then_stop, serve_until_stopped},
    {"freed-work", queue_and_free, idle},
    {"cancelled-work", queue_cancel_and_free, add_atomic},
    {"flushed-work", queue_flush_and_free, add_atomic},
    {"unordered-work", run_both_unordered, idle},
    {"ordered-work", run_both_ordered, idle},
    {"destroyed-queue", queue_both_and_destroy, idle},
    {"late-queueing", queue_both_and_destroy, run_both_ordered},
    {"delayed-work", delay_and_flush, add_atomic},
    {"forgotten-delay", delay_and_destroy, add_atomic},
    {"modified-delay", modify_idle_delay, add_atomic},
    {"dead-work-stack", read_after_work, idle},
    {"stuck-work", queue_a_wait, add_atomic},
    {"wrong-wake", add_then_wake_wrongly, sleep_then_add},
    {"allocate-spinning", allocate_spinning, add_spinning},
    {"flush-under-mutex", flush_under_mutex, idle},
    {"dead-stack", give_up_waiting, complete_late},
    {"sleep-spinning", sleep_spinning, idle},
    {"unlock-only", unlock_only, idle},
    {"null", follow_null, idle},
    {"warn", warn_if_second, warn_if_second},
    {"bug", bug_if_second, bug_if_second},
    {"unmodelled-function", call_unmodelled, idle},
    {"unmodelled-variable", read_unmodelled, idle},
    {},
};

void toy_probe(const struct toy_scenario* scenario) {
  sema_init(&semaphore, 1);
  ordered_queue = alloc_ordered_workqueue("toy", 0);
  object = kzalloc(sizeof(*object), GFP_KERNEL);
  kref_init(&object->references);
  kref_get(&object->references);
  INIT_WORK(&object->work, use_object);
  spin_lock_init(&object->lock);
  fields = kzalloc(sizeof(*fields), GFP_KERNEL);
  records[0] = kcalloc(2, sizeof(struct record), GFP_KERNEL);
  records[1] = kcalloc(2, sizeof(struct record), GFP_KERNEL);
  if (scenario->kthread != NULL) {
    kthread = kthread_run(scenario->kthread, NULL, "kthread");
  }
}

int toy_total(void) {
  return total + atomic_read(&atomic_total) + fields->low + fields->high +
         hweight_long(bits);
}
