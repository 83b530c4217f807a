// Wait queues, and the scheduler's calls.

#include <linux/list.h>
#include <linux/wait.h>

#include "kernel/guest/primitives/stand_in.h"

// A sleeper is linked on the queue's own list, which waitqueue_active() reads.
// The caller's entry is not used, since a search pays for each stack that
// threads share.
struct sleeper {
  struct list_head link;
  bool exclusive;
};

static struct sleeper sleepers[CQ_MAX_THREADS + 1];

static bool is_queued(const struct sleeper* sleeper) {
  return sleeper->link.next != NULL;
}

static void dequeue(struct sleeper* sleeper) {
  if (is_queued(sleeper)) {
    cq_touch(sleeper->link.next);
    cq_touch(sleeper->link.prev);
    list_del(&sleeper->link);
    memset(sleeper, 0, sizeof(*sleeper));
  }
}

STAND_IN(void, __init_waitqueue_head,
         (struct wait_queue_head * queue, const char* name,
          struct lock_class_key* key)) {
  cq_touch(queue);
  memset(queue, 0, sizeof(*queue));
  INIT_LIST_HEAD(&queue->head);
}

STAND_IN(void, init_wait_entry, (struct wait_queue_entry * entry, int flags)) {
  entry->flags = flags;
}

static void join_sleepers(struct wait_queue_head* queue, int state,
                          bool exclusive) {
  struct sleeper* sleeper = &sleepers[cq_self()];
  cq_yield("prepare_to_wait");
  cq_touch(queue);
  current->__state = state;
  if (!is_queued(sleeper)) {
    sleeper->exclusive = exclusive;
    list_add_tail(&sleeper->link, &queue->head);
  }
}

STAND_IN(void, prepare_to_wait,
         (struct wait_queue_head * queue, struct wait_queue_entry* entry,
          int state)) {
  join_sleepers(queue, state, false);
}

// A flag of an entry that is itself on a queue.
#define IS_ADDED BIT(15)

static void unlink_entry(struct wait_queue_entry* entry) {
  cq_touch(entry->entry.next);
  cq_touch(entry->entry.prev);
  list_del_init(&entry->entry);
  entry->flags &= ~IS_ADDED;
}

static noinline void remove_entry(struct wait_queue_head* queue,
                                  struct wait_queue_entry* entry) {
  const unsigned long flags =
      cq_defined__raw_spin_lock_irqsave(&queue->lock.rlock);
  cq_touch(entry);
  if (entry->flags & IS_ADDED) {
    unlink_entry(entry);
  } else if (!is_queued(&sleepers[cq_self()])) {
    cq_touch(entry->entry.next);
  }
  dequeue(&sleepers[cq_self()]);
  cq_defined__raw_spin_unlock_irqrestore(&queue->lock.rlock, flags);
}

STAND_IN(void, finish_wait,
         (struct wait_queue_head * queue, struct wait_queue_entry* entry)) {
  current->__state = TASK_RUNNING;
  dequeue(&sleepers[cq_self()]);
  if (entry->flags & IS_ADDED) {
    remove_entry(queue, entry);
  }
}

STAND_IN(long, prepare_to_wait_event,
         (struct wait_queue_head * queue, struct wait_queue_entry* entry,
          int state)) {
  join_sleepers(queue, state, entry->flags & WQ_FLAG_EXCLUSIVE);
  if (is_interrupted(state)) {
    cq_defined_finish_wait(queue, entry);
    return -ERESTARTSYS;
  }
  return 0;
}

// ---- Entries that have a function, and that callers add and remove. ----

static bool is_sleeper(const struct list_head* link) {
  return (unsigned long)((char*)link - (char*)sleepers) < sizeof(sleepers);
}

// The first entry at or after `link` that is no sleeper, or null.
static struct wait_queue_entry* next_entry(struct wait_queue_head* queue,
                                           struct list_head* link) {
  while (is_sleeper(link)) {
    link = link->next;
  }
  return link != &queue->head ? list_entry(link, struct wait_queue_entry, entry)
                              : NULL;
}

static void add_entry(struct wait_queue_head* queue,
                      struct wait_queue_entry* entry, bool exclusive) {
  const unsigned long flags =
      cq_defined__raw_spin_lock_irqsave(&queue->lock.rlock);
  cq_touch(entry);
  cq_touch(queue->head.next);
  cq_touch(queue->head.prev);
  entry->flags = (entry->flags & ~WQ_FLAG_EXCLUSIVE) | IS_ADDED |
                 (exclusive ? WQ_FLAG_EXCLUSIVE : 0);
  list_add(&entry->entry, exclusive ? queue->head.prev : &queue->head);
  cq_defined__raw_spin_unlock_irqrestore(&queue->lock.rlock, flags);
}

STAND_IN(void, add_wait_queue,
         (struct wait_queue_head * queue, struct wait_queue_entry* entry)) {
  add_entry(queue, entry, false);
}

STAND_IN(void, add_wait_queue_exclusive,
         (struct wait_queue_head * queue, struct wait_queue_entry* entry)) {
  add_entry(queue, entry, true);
}

STAND_IN(void, remove_wait_queue,
         (struct wait_queue_head * queue, struct wait_queue_entry* entry)) {
  remove_entry(queue, entry);
}

STAND_IN(int, default_wake_function,
         (struct wait_queue_entry * entry, unsigned states, int flags,
          void* key)) {
  return wake_thread(number_of(entry->private), states);
}

STAND_IN(int, autoremove_wake_function,
         (struct wait_queue_entry * entry, unsigned states, int flags,
          void* key)) {
  const int woke = cq_defined_default_wake_function(entry, states, flags, key);
  if (woke) {
    unlink_entry(entry);
  }
  return woke;
}

STAND_IN(int, woken_wake_function,
         (struct wait_queue_entry * entry, unsigned states, int flags,
          void* key)) {
  entry->flags |= WQ_FLAG_WOKEN;
  return cq_defined_default_wake_function(entry, states, flags, key);
}

// Returns how many exclusive ones woke. With `most` below 1 there is no limit.
static noinline int call_entries(struct wait_queue_head* queue, unsigned states,
                                 int most, void* key) {
  const unsigned long flags =
      cq_defined__raw_spin_lock_irqsave(&queue->lock.rlock);
  int exclusive = 0;
  for (struct wait_queue_entry* next = next_entry(queue, queue->head.next);
       next != NULL;) {
    struct wait_queue_entry* entry = next;
    cq_touch(entry);
    const bool is_exclusive = entry->flags & WQ_FLAG_EXCLUSIVE;
    next = next_entry(queue, entry->entry.next);
    const int result = entry->func(entry, states, 0, key);
    if (result < 0 || (result > 0 && is_exclusive && ++exclusive == most)) {
      break;
    }
  }
  cq_defined__raw_spin_unlock_irqrestore(&queue->lock.rlock, flags);
  return exclusive;
}

// ---- Waking and sleeping. ----

STAND_IN(int, __wake_up,
         (struct wait_queue_head * queue, unsigned states, int most_exclusive,
          void* key)) {
  struct sleeper* sleeper;
  struct sleeper* next;
  int exclusive = 0;
  cq_yield("wake_up");
  cq_touch(queue);
  if (next_entry(queue, queue->head.next) != NULL) {
    exclusive = call_entries(queue, states, most_exclusive, key);
  }
  list_for_each_entry_safe(sleeper, next, &queue->head, link) {
    if (is_sleeper(&sleeper->link) &&
        (!sleeper->exclusive || most_exclusive == 0 ||
         exclusive < most_exclusive) &&
        wake_thread(sleeper - sleepers, states)) {
      exclusive += sleeper->exclusive;
      dequeue(sleeper);
    }
  }
  return exclusive;
}

static bool is_awake(void* unused) {
  const unsigned state = current->__state;
  return state == TASK_RUNNING || is_interrupted(state);
}

STAND_IN(long, schedule_timeout, (long timeout)) {
  may_sleep();
  wait_at_most(
      timeout == MAX_SCHEDULE_TIMEOUT ? "wakes up" : "schedule_timeout",
      is_awake, NULL, timeout);
  const long left = is_awake(NULL) ? timeout : 0;
  current->__state = TASK_RUNNING;
  return left;
}

STAND_IN(void, schedule, (void)) {
  cq_defined_schedule_timeout(MAX_SCHEDULE_TIMEOUT);
}

STAND_IN(long, schedule_timeout_interruptible, (long timeout)) {
  current->__state = TASK_INTERRUPTIBLE;
  return cq_defined_schedule_timeout(timeout);
}

STAND_IN(long, schedule_timeout_uninterruptible, (long timeout)) {
  current->__state = TASK_UNINTERRUPTIBLE;
  return cq_defined_schedule_timeout(timeout);
}

STAND_IN(long, wait_woken,
         (struct wait_queue_entry * entry, unsigned state, long timeout)) {
  cq_yield("wait_woken");
  current->__state = state;
  if (!(entry->flags & WQ_FLAG_WOKEN) && !threads[cq_self()].stopping) {
    timeout = cq_defined_schedule_timeout(timeout);
  }
  current->__state = TASK_RUNNING;
  entry->flags &= ~WQ_FLAG_WOKEN;
  return timeout;
}
