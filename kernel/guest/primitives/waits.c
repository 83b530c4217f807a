// Semaphores, completions, wait queues and sleeps. No signal is ever sent, and
// there is no clock: a timeout may expire at any moment.

#include <linux/completion.h>
#include <linux/list.h>
#include <linux/semaphore.h>
#include <linux/wait.h>

#include "kernel/guest/harness.h"

static bool is_positive(void* count) { return *(unsigned*)count > 0; }

static bool take_one(unsigned* count) {
  cq_touch(count);
  if (*count == 0) {
    return false;
  }
  *count -= *count != UINT_MAX;
  return true;
}

static long wait_for_one(const char* what, unsigned* count) {
  cq_touch(count);
  may_sleep();
  cq_await(what, is_positive, count);
  take_one(count);
  return 0;
}

static void add_one(const char* what, unsigned* count) {
  cq_yield(what);
  cq_touch(count);
  *count += *count != UINT_MAX;
}

CQ_DEFINE(long, down, (struct semaphore * semaphore)) {
  return wait_for_one("down", &semaphore->count);
}
CQ_ALIAS(down_interruptible, down);
CQ_ALIAS(down_killable, down);

CQ_DEFINE(int, down_trylock, (struct semaphore * semaphore)) {
  cq_yield("down_trylock");
  return !take_one(&semaphore->count);
}

CQ_DEFINE(void, up, (struct semaphore * semaphore)) {
  add_one("up", &semaphore->count);
}

CQ_DEFINE(long, wait_for_completion, (struct completion * completion)) {
  return wait_for_one("wait_for_completion", &completion->done);
}
CQ_ALIAS(wait_for_completion_interruptible, wait_for_completion);
CQ_ALIAS(wait_for_completion_killable, wait_for_completion);

CQ_DEFINE(long, wait_for_completion_timeout, (struct completion * completion)) {
  cq_yield("wait_for_completion_timeout");
  may_sleep();
  if (take_one(&completion->done)) {
    return 1;
  }
  cq_note("times out");
  return 0;
}
CQ_ALIAS(wait_for_completion_interruptible_timeout,
         wait_for_completion_timeout);

CQ_DEFINE(bool, try_wait_for_completion, (struct completion * completion)) {
  cq_yield("try_wait_for_completion");
  return take_one(&completion->done);
}

CQ_DEFINE(bool, completion_done, (struct completion * completion)) {
  cq_yield("completion_done");
  cq_touch(&completion->done);
  return completion->done != 0;
}

CQ_DEFINE(void, complete, (struct completion * completion)) {
  add_one("complete", &completion->done);
}

CQ_DEFINE(void, complete_all, (struct completion * completion)) {
  add_one("complete_all", &completion->done);
  completion->done = UINT_MAX;
}

CQ_IGNORE(__init_swait_queue_head);

// On the queue's own list, which waitqueue_active() reads.
struct sleeper {
  struct list_head link;
  unsigned state;
  bool exclusive;
};

static struct sleeper sleepers[CQ_MAX_THREADS + 1];

static bool is_awake(void* sleeper) {
  return ((struct sleeper*)sleeper)->link.next == NULL;
}

static void wake(struct sleeper* sleeper) {
  if (!is_awake(sleeper)) {
    list_del(&sleeper->link);
    memset(sleeper, 0, sizeof(*sleeper));
  }
}

CQ_DEFINE(void, __init_waitqueue_head, (struct wait_queue_head * queue)) {
  cq_touch(queue);
  memset(queue, 0, sizeof(*queue));
  INIT_LIST_HEAD(&queue->head);
}

CQ_DEFINE(void, init_wait_entry, (struct wait_queue_entry * entry, int flags)) {
  entry->flags = flags;
}

CQ_DEFINE(long, prepare_to_wait_event,
          (struct wait_queue_head * queue, struct wait_queue_entry* entry,
           unsigned state)) {
  cq_yield("prepare_to_wait");
  cq_touch(queue);
  struct sleeper* sleeper = &sleepers[cq_self()];
  sleeper->state = state;
  if (is_awake(sleeper)) {
    sleeper->exclusive = entry->flags & WQ_FLAG_EXCLUSIVE;
    list_add_tail(&sleeper->link, &queue->head);
  }
  return 0;
}
CQ_ALIAS(prepare_to_wait, prepare_to_wait_event);

CQ_DEFINE(void, finish_wait, (void)) { wake(&sleepers[cq_self()]); }

CQ_DEFINE(int, __wake_up,
          (struct wait_queue_head * queue, unsigned mode, int most_exclusive)) {
  struct sleeper* sleeper;
  struct sleeper* next;
  int exclusive = 0;
  cq_yield("wake_up");
  cq_touch(queue);
  list_for_each_entry_safe(sleeper, next, &queue->head, link) {
    if ((sleeper->state & mode) != 0 &&
        (!sleeper->exclusive || most_exclusive == 0 ||
         exclusive++ < most_exclusive)) {
      wake(sleeper);
    }
  }
  return 0;
}

CQ_DEFINE(void, schedule, (void)) {
  may_sleep();
  cq_await("wakes up", is_awake, &sleepers[cq_self()]);
}

CQ_DEFINE(long, schedule_timeout, (long jiffies)) {
  const struct sleeper* sleeper = &sleepers[cq_self()];
  const bool waits = !is_awake((void*)sleeper);
  cq_yield("schedule_timeout");
  may_sleep();
  return waits && is_awake((void*)sleeper) ? jiffies : 0;
}

CQ_DEFINE(int, msleep, (void)) {
  cq_yield("sleeps");
  may_sleep();
  return 0;
}
CQ_ALIAS(usleep_range_state, msleep);
CQ_ALIAS(__cond_resched, msleep);

CQ_DEFINE(void, __const_udelay, (void)) { cq_yield("udelay"); }
CQ_ALIAS(__udelay, __const_udelay);

static bool has_ended(void* thread) { return ((struct thread*)thread)->ended; }

static long thread_bit(void* thread) {
  return BIT((struct thread*)thread - threads);
}

CQ_DEFINE(int, kthread_stop, (struct thread * thread)) {
  cq_yield("kthread_stop");
  may_sleep();
  thread->stopping = true;
  wake(&sleepers[thread - threads]);
  CQ_TRAP(WAIT, "kthread_stop", has_ended, thread, thread_bit);
  return 0;
}
